"""The script that plays an exact equilibrium."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import kernel
from teamlens.core.policy import Policy, draw_action
from teamlens.core.routines import Call, run

if TYPE_CHECKING:
    from teamlens.envs.games.env import GameEnv


class Equilibrium(Policy):
    """The first that `teamlens solve` gives."""

    def __init__(self, env: "GameEnv") -> None:
        from teamlens.solvers.appraisal import strategies_in
        from teamlens.solvers.equilibria import one_equilibrium

        self._strategies = np.zeros(env.game.legal.shape, np.float32)
        for player, own in enumerate(strategies_in(one_equilibrium(env.game), env.game.sizes)):
            self._strategies[:, player, : own.shape[1]] = own
        self._edges = np.array(env.spec.head_edges)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        run(self.acting(batch, seats, decision))

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call]:
        return [partial(_act, self._strategies, self._edges, batch, seats, decision)]


@kernel
def _act(strategies: Array, edges: Array, batch: Batch, seats: Mask, decision: Decision) -> None:
    for lane, player in np.ndindex(seats.shape):
        if seats[lane, player] and batch.acting[lane, player]:
            for action, chance in enumerate(
                strategies[int(batch.observations[lane, player, 0]), player]
            ):
                decision.probabilities[lane, player, action] = chance
            draw_action(batch, lane, player, edges, decision)
