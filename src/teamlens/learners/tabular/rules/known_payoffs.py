"""What the learners that know a matrix game's payoffs share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.game import Joint, joint_actions
from teamlens.core.kernels import Record, inlined, unsigned
from teamlens.core.spec import Spec
from teamlens.learners.tabular.acting import MIXED
from teamlens.learners.tabular.learner import TableLearner


class Matrix(NamedTuple):
    payoffs: Array
    """By player and joint action."""
    joint: Joint


def payoff_range(spec: Spec, agents: Sequence[int]) -> float:
    """The widest among those of `agents`."""
    payoffs = np.reshape(spec.payoffs, (len(spec.agents), -1))
    return float(np.ptp(payoffs[list(agents)], axis=1).max()) or 1.0


def equilibrium_of(spec: Spec) -> Array:
    """By player and action: the one that every learner works out alike."""
    from teamlens.solvers.equilibria import best_equilibrium

    strategies = np.zeros(spec.possible.shape)
    payoffs = np.reshape(spec.payoffs, (-1, *spec.sizes))
    strategies[spec.possible] = np.concatenate(best_equilibrium(payoffs))
    return strategies


@inlined
def expected_values(
    payoffs: Array, joint: Joint, player: int, chances: Array, values: Array
) -> None:
    """What each action of `player` earns, if the others draw from their rows of `chances`."""
    for action in range(joint.sizes[player]):
        values[unsigned(action)] = 0
    for action, parts in enumerate(joint.parts):
        earned = payoffs[action]
        for other, part in enumerate(parts):
            earned *= 1.0 if other == player else chances[other, part]
        values[parts[player]] += earned


@inlined
def payoff_instead(game: Matrix, step: Record, action: int) -> float:
    """What the agent would have earned with `action`."""
    shift = (np.int64(action) - np.int64(step.action)) * game.joint.strides[step.agent]
    payoff: float = game.payoffs[step.agent, unsigned(step.joint + shift)]
    return payoff


class MatrixLearner(TableLearner):
    """Its rule's first constant is the `Matrix`."""

    acts_on, manner = "policy", MIXED

    def constants(self) -> tuple[Any, ...]:
        payoffs = np.reshape(self.spec.payoffs, (len(self.spec.agents), -1))
        return (Matrix(payoffs, joint_actions(self.spec.sizes)),)

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        if cls.profile.knows == "the game":
            equilibrium_of(spec)
        return super().plan_lanes(spec, agents, settings)
