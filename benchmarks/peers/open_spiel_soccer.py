"""OpenSpiel's tabular learners in self-play on its own soccer. Prints their steps per second."""

import json
import sys
import time

from open_spiel.python import rl_environment
from open_spiel.python.algorithms import tabular_multiagent_qlearner, tabular_qlearner, wolf_phc

ACTIONS = 5


def agent(name, seat):
    if name == "nash-q":
        solver = tabular_multiagent_qlearner.TwoPlayerNashSolver()
        return tabular_multiagent_qlearner.MultiagentQLearner(seat, 2, [ACTIONS] * 2, solver)
    return {"q": tabular_qlearner.QLearner, "wolf-phc": wolf_phc.WoLFPHC}[name](seat, ACTIONS)


def steps_per_second(name, seconds):
    env, agents = rl_environment.Environment("markov_soccer"), [agent(name, n) for n in range(2)]
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        now, actions = env.reset(), [None, None]
        while time.perf_counter() - start < seconds:
            seen = (now, actions) if name == "nash-q" else (now,)
            outputs = [each.step(*seen) for each in agents]
            if now.last():
                break
            actions = [each.action for each in outputs]
            now, steps = env.step(actions), steps + 1
    return steps / (time.perf_counter() - start)


if __name__ == "__main__":
    print(json.dumps({"rate": steps_per_second(sys.argv[1], float(sys.argv[2]))}))
