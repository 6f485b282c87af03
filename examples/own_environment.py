"""A PettingZoo environment that knows nothing of teamlens: two movers carry a sofa down a hall."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

WAIT, LEFT, RIGHT = range(3)


class Movers(ParallelEnv):
    """The sofa moves only when both pull the same way. Reaching the door pays 1."""

    def __init__(self, length=8, max_cycles=20):
        self.metadata = {"name": "movers"}
        self.possible_agents = ["front", "back"]
        self.length, self.max_cycles = length, max_cycles

    def observation_space(self, agent):
        return Box(0, self.length, (2,))

    def action_space(self, agent):
        return Discrete(3)

    def reset(self, seed=None, options=None):
        self.sofa, self.door = np.random.default_rng(seed).choice(self.length, 2, replace=False)
        self.agents, self.steps = list(self.possible_agents), 0
        return self._for_all(np.float32([self.sofa, self.door])), self._for_all({})

    def step(self, actions):
        if actions["front"] == actions["back"] != WAIT:
            moved = self.sofa + (1 if actions["front"] == RIGHT else -1)
            self.sofa = min(max(moved, 0), self.length - 1)
        self.steps += 1
        delivered, late = bool(self.sofa == self.door), self.steps == self.max_cycles
        if delivered or late:
            self.agents = []
        seen = np.float32([self.sofa, self.door])
        info = {"outcome": "delivered"} if delivered else {}
        return tuple(map(self._for_all, (seen, float(delivered), delivered, late, info)))

    def _for_all(self, value):
        return dict.fromkeys(self.possible_agents, value)
