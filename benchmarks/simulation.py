"""Random play in `kaz` and in PettingZoo's game, in turns."""

import json
import time
from statistics import median

import teamlens
from benchmarks.pettingzoo_kaz import RandomTeam, original_game
from benchmarks.processes import timed
from benchmarks.results import Result

_ROUNDS = 3
_EPISODES = 200_000


def _parallel_api_rate(game, steps):
    team = RandomTeam(0)
    everyone = dict.fromkeys(game.possible_agents)
    actions = [team.act(everyone) for _ in range(steps)]
    game.reset(seed=0)
    game.step(actions[0])
    start = time.perf_counter()
    for action in actions:
        if not game.agents:
            game.reset()
        game.step(action)
    return steps / (time.perf_counter() - start)


def _command_rate(episodes):
    seconds, output = timed("evaluate", "random", "--env", "kaz", "--episodes", episodes, "--json")
    return json.loads(output)["steps"] / seconds


def run():
    _command_rate(1)
    rounds = [
        (
            _parallel_api_rate(original_game(), 6_000),
            _command_rate(_EPISODES),
            _parallel_api_rate(teamlens.parallel_env("kaz"), 40_000),
        )
        for _ in range(_ROUNDS)
    ]
    peer, batched, single = map(median, zip(*rounds, strict=True))
    yield Result("PettingZoo's `parallel_env`, one process", f"{peer:,.0f} steps/s")
    yield Result(
        f"`evaluate random --env kaz --episodes {_EPISODES}`, start-up included",
        f"{batched:,.0f} steps/s, {batched / peer:,.0f}×",
        "2,000×",
        batched / peer >= 2000,
    )
    yield Result('`teamlens.parallel_env("kaz")`', f"{single:,.0f} steps/s, {single / peer:.0f}×")
