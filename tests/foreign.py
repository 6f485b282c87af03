"""Small PettingZoo and Gymnasium environments, as users write them."""

import os
import time

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from pettingzoo import AECEnv, ParallelEnv


class Simple(ParallelEnv):
    """Agents see the step count and earn their action. `lives` gives each its first and last."""

    metadata = {"name": "simple"}  # noqa: RUF012
    lives = {"a": (0, 99), "b": (0, 99)}  # noqa: RUF012

    def __init__(self, limit=3):
        self.possible_agents, self.limit = list(self.lives), limit

    def observation_space(self, agent):
        return Box(0, 100, (1,))

    def action_space(self, agent):
        return Discrete(2)

    def observe(self, agent):
        return np.array([self.steps], np.float32)

    def info(self, agent):
        return {}

    def reward(self, agent, action):
        return action

    def reset(self, seed=None, options=None):
        self.steps, self.generator = 0, np.random.default_rng(seed)
        self.agents = [agent for agent, (first, _) in self.lives.items() if first == 0]
        return {a: self.observe(a) for a in self.agents}, {a: self.info(a) for a in self.agents}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        assert all(self.action_space(agent).contains(actions[agent]) for agent in actions)
        rewards = {agent: self.reward(agent, action) for agent, action in actions.items()}
        self.steps += 1
        there = self.agents + [a for a, (first, _) in self.lives.items() if first == self.steps]
        ended = {agent: self.lives[agent][1] == self.steps for agent in there}
        cut = dict.fromkeys(there, self.steps == self.limit)
        self.agents = [agent for agent in there if not (ended[agent] or cut[agent])]
        seen, infos = ({agent: ask(agent) for agent in there} for ask in (self.observe, self.info))
        return seen, rewards, ended, cut, infos


class Mortal(Simple):
    """b ends at step 2 and vanishes from every dictionary at once. c joins at step 3."""

    lives = {"a": (0, 99), "b": (0, 2), "c": (3, 99)}  # noqa: RUF012

    def info(self, agent):
        return {"action_mask": np.array([0, 1], np.int8)}

    def step(self, actions):
        seen, rewards, *rest = super().step(actions)
        seen, *rest = (
            {a: v for a, v in each.items() if a != "b" or self.steps < 2} for each in (seen, *rest)
        )
        return seen, rewards, *rest


class Masked(Simple):
    """The best action is forbidden at odd steps, and the final mask allows nothing."""

    def __init__(self, place="observation", blank_at=4):
        super().__init__(limit=4)
        self.place, self.blank_at = place, blank_at

    def action_space(self, agent):
        return Discrete(3)

    def mask(self):
        return np.array([1, 1, self.steps % 2 == 0], np.int8) * (self.steps != self.blank_at)

    def observation_space(self, agent):
        plain = Box(0, 1, (1,))
        both = Dict(observation=plain, action_mask=MultiBinary(3))
        return both if self.place == "observation" else plain

    def observe(self, agent):
        plain = np.ones(1, np.float32)
        return (
            {"observation": plain, "action_mask": self.mask()}
            if self.place == "observation"
            else plain
        )

    def info(self, agent):
        return {"action_mask": self.mask()} if self.place == "info" else {}

    def reward(self, agent, action):
        assert self.mask()[action]
        return action


class Uneven(Simple):
    """Each agent is paid for naming a cue, and no two have the same spaces."""

    lives = dict.fromkeys(("small", "large", "nested"), (0, 1))
    state_space = Box(0, 3, (1,))

    def __init__(self, backwards=False):
        super().__init__()
        self.order = -1 if backwards else 1

    def observation_space(self, agent):
        parts = [
            ("level", Box(0, 9, ())),
            ("pair", Tuple([Discrete(3, start=-1), Box(-1, 1, (2,))])),
            ("dice", MultiDiscrete([2, 6])),
            ("action_mask", MultiBinary(5)),
        ]
        boxes = {"small": Box(0, 1, (3,)), "large": Box(999, 1002, (11,), np.float64)}
        return boxes.get(agent) or Dict(parts[:: self.order])

    def action_space(self, agent):
        return {"small": Discrete(3), "large": Discrete(5, start=2)}.get(
            agent, MultiDiscrete([3, 2])
        )

    def observe(self, agent):
        if agent == "small":
            self.cue = int(self.generator.integers(3))
            return np.eye(3, dtype=np.float32)[self.cue]
        if agent == "large":
            return 1000 + np.eye(11)[self.cue]
        parts = [
            ("level", np.float32(4)),
            ("pair", (self.cue - 1, np.zeros(2, np.float32))),
            ("dice", np.array([1, 5])),
            ("action_mask", np.ones(5, np.int8)),
        ]
        return dict(parts[:: self.order])

    def state(self):
        return np.array([self.cue], np.float32)

    def reward(self, agent, action):
        return float(np.ravel(action)[0] - 2 * (agent == "large") == self.cue)


class Dicey(Simple):
    """Pays at random, from its own generator or from the global one."""

    def __init__(self, is_sloppy=False):
        super().__init__()
        self.is_sloppy = is_sloppy

    def reward(self, agent, action):
        return (np.random if self.is_sloppy else self.generator).random()


class Strangers(Simple):
    """Every episode has new agents, and none is declared."""

    def __init__(self):
        self.limit, self.count = 2, 0

    def reset(self, seed=None, options=None):
        self.count += 2
        self.lives = {f"guest_{self.count + index}": (0, 99) for index in range(2)}
        return super().reset(seed)


class Matching(Simple):
    """Zero-sum: a wins when the two actions match."""

    def step(self, actions):
        seen, _, *rest = super().step(actions)
        won = 1 if actions["a"] == actions["b"] else -1
        return seen, {"a": won, "b": -won}, *rest


class Judged(Simple):
    def info(self, agent):
        return {"outcome": "home"} if self.steps == self.limit else {}


class Camera(Simple):
    """A large colour picture with a small red mark."""

    def observation_space(self, agent):
        return Box(0, 255, (200, 300, 3), np.uint8)

    def observe(self, agent):
        picture = np.zeros((200, 300, 3), np.uint8)
        picture[8:10, 20:24, 0] = 200
        return picture


class Faulty(Simple):
    """Goes wrong at step 5: at once, or when the file `armed` exists."""

    def __init__(self, fault, armed=None):
        super().__init__(limit=8)
        self.fault, self.armed = fault, armed
        while fault == "constructor":
            time.sleep(1)

    def strikes(self, fault):
        return (self.fault, self.steps) == (fault, 5) and os.path.exists(self.armed or ".")  # noqa: PTH110

    def observe(self, agent):
        print("chatter")
        wrong = {"nan": [np.nan], "shape": [1.0, 2.0], "bounds": [250.0]}
        found = [value for fault, value in wrong.items() if agent == "b" and self.strikes(fault)]
        return np.array(found[0]) if found else super().observe(agent)

    def reward(self, agent, action):
        if self.strikes("raise"):
            raise RuntimeError("the lift is stuck")
        if self.strikes("exit"):
            if os.fork() == 0:  # a helper that outlives it
                time.sleep(600)
            os._exit(7)
        while self.strikes("hang"):
            pass
        return np.inf if self.strikes("reward") and agent == "b" else action


class Queue(AECEnv):
    """Agents take turns, and each ends after its number of moves."""

    metadata = {"name": "queue"}  # noqa: RUF012
    moves = {"a": 2, "b": 2, "c": 4, "d": 4}  # noqa: RUF012
    possible_agents = list(moves)  # noqa: RUF012

    def observation_space(self, agent):
        return Discrete(5)

    def action_space(self, agent):
        return Discrete(2)

    def observe(self, agent):
        return self.made[agent]

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.moves), "a"
        self.made, self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.moves, 0) for _ in range(5)
        )
        self.infos = {agent: {} for agent in self.moves}

    def step(self, action):
        agent = self.agent_selection
        assert (action is None) == bool(self.terminations[agent])
        if action is None:
            self._was_dead_step(action)
            return
        self.made[agent] += 1
        self.rewards = {each: float(each == agent) for each in self.agents}
        self.terminations[agent] = self.made[agent] == self.moves[agent]
        self.agent_selection = self.agents[(self.agents.index(agent) + 1) % len(self.agents)]
        self._deads_step_first()


class Tuples(gymnasium.Env):
    """Like rware, it reports its time limit as a termination."""

    observation_space = Tuple([Box(0, 9, (1,))] * 2)
    action_space = Tuple([Discrete(2), Box(-2, 2, (2,))])
    max_steps = 3

    def reset(self, seed=None, options=None):
        self.steps = 0
        return ([0.0], [0.0]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        return ([self.steps],) * 2, [action[0], action[1].sum()], self.steps == 3, False, {}


class SelfSeeded(Simple):
    def __init__(self):
        super().__init__()
        self.own = np.random.default_rng(0)

    def reset(self, seed=None, options=None):
        self.prize = self.own.normal()
        return super().reset()

    def reward(self, agent, action):
        return self.prize


class Awkward(Simple):
    """Integer names, far-off and pinned amounts, a mask in parts, a count that overshoots its space
    at the end, and a state and a `close` that fail."""

    lives = {0: (0, 99), 1: (0, 99)}  # noqa: RUF012
    state_space = Box(0, 9, (2,))

    def observation_space(self, agent):
        return Dict(count=Discrete(3), action_mask=Tuple([MultiBinary(3), MultiBinary(2)]))

    def action_space(self, agent):
        return Tuple([MultiDiscrete([3, 2]), Box(np.float32([2e6, 1]), np.float32([3e6, 1]))])

    def observe(self, agent):
        return {"count": self.steps, "action_mask": (np.int8([0, 0, 1]), np.int8([0, 1]))}

    def reward(self, agent, action):
        return action[0].sum()

    def state(self):
        return np.concatenate([[self.steps] for _ in self.agents])

    def close(self):
        raise RuntimeError


class Relief(Strangers):
    """Each step one guest leaves and another takes its place."""

    def reset(self, seed=None, options=None):
        self.limit, self.lives = 4, {f"guest_{step}": (step, step + 1) for step in range(4)}
        return Simple.reset(self, seed)

    def step(self, actions):
        seen, rewards, *rest = super().step(actions)
        return seen, dict.fromkeys(seen, 0) | rewards, *rest
