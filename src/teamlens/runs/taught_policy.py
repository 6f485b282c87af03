"""Learning from a teacher's play: in a falling share of episodes, it overrules the learner."""

from functools import partial

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import kernel
from teamlens.core.policy import Policy
from teamlens.core.routines import Call, joined
from teamlens.core.streams import shared_key, uniform


class Taught(Policy):
    """All taught agents have their lessons in the same episodes, and so see whole joint actions."""

    def __init__(self, learner: Policy, teacher: Policy, share: float, remaining: Array) -> None:
        self._policies = {"learner": learner, "teacher": teacher}
        self._pick = partial(_pick_seats, float(share), remaining)

    def memory(self, lanes: int) -> Tree:
        return {name: policy.memory(lanes) for name, policy in self._policies.items()}

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        taught = np.zeros_like(seats)
        self._pick(batch, seats, taught)
        self._policies["learner"].act(batch, seats, memory["learner"], decision)
        if taught.any():
            self._policies["teacher"].act(batch, taught, memory["teacher"], decision)

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call] | None:
        (learner, teacher), taught = self._policies.values(), np.zeros_like(seats)
        picking = [partial(self._pick, batch, seats, taught)]
        return joined(
            [
                learner.acting(batch, seats, decision),
                picking,
                teacher.acting(batch, taught, decision),
            ]
        )


@kernel
def _pick_seats(share: float, remaining: Array, batch: Batch, seats: Mask, taught: Mask) -> None:
    chance = 1 - (1 - remaining[0]) / share
    for lane in range(len(seats)):
        is_taught = chance > 0 and uniform(shared_key(batch.key[lane], 0), 0) < chance
        for agent in range(seats.shape[1]):
            taught[lane, agent] = is_taught and seats[lane, agent]
