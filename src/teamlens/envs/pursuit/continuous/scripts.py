"""The scripted Assassins. A Samurai seat follows its field."""

from typing import TYPE_CHECKING

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import kernel
from teamlens.core.policy import Policy, commit_amounts
from teamlens.envs.pursuit.continuous.samurai import follow_field
from teamlens.envs.pursuit.continuous.world import Rules, World, gap, world_in

if TYPE_CHECKING:
    from teamlens.envs.pursuit.continuous.env import ContinuousPursuit


class Greedy(Policy):
    """Runs straight at the Samurai, and slides round what is in the way."""

    def __init__(self, env: "ContinuousPursuit") -> None:
        self._worlds, self._rules, self._spans = env.worlds, env.rules, env.spec.spans
        self._pushes = np.zeros((*env.batch.alive.shape, 2), np.float32)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        _aim(self._worlds, self._rules, seats, self._pushes)
        commit_amounts(decision, seats, self._pushes[seats], self._spans[np.nonzero(seats)[1]])


@kernel
def _aim(worlds: World, rules: Rules, seats: Mask, pushes: Array) -> None:
    for lane, agent in np.ndindex(seats.shape):
        world, push = world_in(worlds, lane), pushes[lane, agent]
        if seats[lane, agent] and agent == len(world.places) - 1:
            push[0], push[1] = follow_field(world, rules)
        elif seats[lane, agent]:
            here, samurai = world.places[agent], world.places[-1]
            for axis in range(2):
                push[axis] = (samurai[axis] - here[axis]) / gap(here, samurai)
