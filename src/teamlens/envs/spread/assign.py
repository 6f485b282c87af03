"""The scripted baseline of `spread`."""

from typing import TYPE_CHECKING

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import inlined, kernel
from teamlens.core.policy import Policy, commit_action, commit_amounts
from teamlens.envs.spread.rules import (
    DAMPING,
    LEFT,
    STEP_SECONDS,
    THRUST,
    WAIT,
    World,
    distance,
    world_in,
)

if TYPE_CHECKING:
    from teamlens.envs.spread.env import Spread

_COASTING = STEP_SECONDS / DAMPING
"""How far a unit of velocity carries an agent that stops pushing."""
_ONE_PUSH = THRUST * STEP_SECONDS * _COASTING


class Assign(Policy):
    """Pairs agents with landmarks, and steers each so that it would coast to rest on its own."""

    def __init__(self, env: "Spread") -> None:
        self._worlds, self._is_continuous = env.worlds, env.settings.continuous_actions
        self._spans = env.spec.spans[0]
        self._goals = np.zeros(env.settings.N, np.int64)
        self._misses = np.zeros_like(env.worlds.places)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        _find_misses(self._worlds, self._goals, self._misses)
        if not self._is_continuous:
            _push_one_way(self._misses, seats, decision)
            return
        pushes = (self._misses[seats] / _ONE_PUSH)[..., None] * (-1, 1)
        amounts = np.pad(pushes.reshape(-1, 4), ((0, 0), (1, 0))).clip(0, 1)
        commit_amounts(decision, seats, amounts, self._spans)


@kernel
def _find_misses(worlds: World, goals: Array, misses: Array) -> None:
    for lane in range(len(misses)):
        world = world_in(worlds, lane)
        _pair(world, goals)
        for agent in range(len(goals)):
            for axis in range(2):
                rest = world.places[agent, axis] + _COASTING * world.velocities[agent, axis]
                misses[lane, agent, axis] = world.landmarks[goals[agent], axis] - rest


@inlined
def _pair(world: World, goals: Array) -> None:
    """Two agents trade landmarks for as long as that lowers the sum of squared distances."""
    for agent in range(len(goals)):
        goals[agent] = agent
    improved = True
    while improved:
        improved = False
        for one in range(len(goals)):
            for two in range(one):
                kept = _cost(world, one, goals[one]) + _cost(world, two, goals[two])
                if _cost(world, one, goals[two]) + _cost(world, two, goals[one]) < kept - 1e-12:
                    goals[one], goals[two], improved = goals[two], goals[one], True


@inlined
def _cost(world: World, agent: int, landmark: int) -> float:
    return distance(world.places[agent], world.landmarks[landmark]) ** 2


@kernel
def _push_one_way(misses: Array, seats: Mask, decision: Decision) -> None:
    for lane, agent in np.ndindex(seats.shape):
        if seats[lane, agent]:
            miss = misses[lane, agent]
            axis = int(abs(miss[1]) > abs(miss[0]))
            action = LEFT + 2 * axis + (miss[axis] > 0)
            commit_action(
                decision, lane, agent, action if abs(miss[axis]) > _ONE_PUSH / 2 else WAIT
            )
