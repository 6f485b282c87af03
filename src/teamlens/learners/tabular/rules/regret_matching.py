"""Regret matching, in its two forms."""

from typing import Any, ClassVar

from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.kernels import kernel
from teamlens.core.profile import Profile
from teamlens.core.spec import Spec
from teamlens.learners.tabular.acting import MIXED
from teamlens.learners.tabular.learner import ACTIONS
from teamlens.learners.tabular.lessons import Lesson, row_visits
from teamlens.learners.tabular.rules.known_payoffs import (
    Matrix,
    MatrixLearner,
    payoff_instead,
    payoff_range,
)
from teamlens.learners.tabular.settings import TableSettings


@kernel
def _match(lesson: Lesson, game: Matrix, inertia: float, regrets: Array, policy: Array) -> None:
    """With `inertia`, regrets are kept apart by the action that was played."""
    for step in lesson.steps[: lesson.filled[0]]:
        own = regrets[step.row, step.action * step.actions if inertia else 0 :]
        earned, total = payoff_instead(game, step, step.action), 0.0
        for action in range(step.actions):
            own[action] += payoff_instead(game, step, action) - earned
            policy[step.row, action] = max(own[action], 0.0)
            total += policy[step.row, action]
        if inertia:
            policy[step.row, step.action] = inertia * row_visits(step, lesson) - total


class RegretSettings(TableSettings):
    conditional: bool = Field(
        False,
        description="Regret each action for each other one. Play then approaches correlated "
        "equilibria, and not just coarse ones.",
    )


class RegretMatching(MatrixLearner):
    """Plays an action as often as it regrets not having played it. It ends on its mean strategy."""

    profile = Profile(
        is_static=True,
        awareness="tracking",
        knows="own payoffs",
        observes=("actions",),
        ends_on_average=True,
        paper="Hart and Mas-Colell, 2000",
    )
    settings_type, least_steps = RegretSettings, 50_000
    tables: ClassVar = {"regrets": ACTIONS, "policy": ACTIONS}
    rule, ends_on = _match, ("visits", MIXED)

    @classmethod
    def widths(cls, spec: Spec, settings: Any) -> dict[str, int]:
        return super().widths(spec, settings) | {
            "regrets": max(spec.sizes) ** (1 + settings.conditional)
        }

    def constants(self) -> tuple[Any, ...]:
        inertia = (
            max(self.spec.sizes)
            * payoff_range(self.spec, self.index.members["agent"].tolist())
            * self.settings.conditional
        )
        return (*super().constants(), float(inertia))
