"""Policy hill-climbing, plain and with "win or learn fast"."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import inlined, kernel
from teamlens.core.profile import Profile
from teamlens.core.spec import Spec
from teamlens.core.streams import uniform
from teamlens.learners.tabular.acting import MIXED
from teamlens.learners.tabular.learner import ACTIONS, TableLearner
from teamlens.learners.tabular.lessons import Lesson, own_luck, q_error
from teamlens.learners.tabular.settings import SharingSettings, StartSettings, UpdateSettings


@kernel
def _climb(
    lesson: Lesson, delta: float, losing: float, q: Array, policy: Array, mean: Array, seen: Array
) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        q[step.row, step.action] += step.lr * q_error(q, step, lesson)
        legal = lesson.offered[step.lane, step.agent, step.first : step.first + step.actions]
        values, chances, means = q[step.row], policy[step.row], mean[step.row]
        seen[step.row, 0] += 1
        choices, greedy = _greedy_action(values, chances, legal, uniform(own_luck(step), 0))
        lead, share = 0.0, 1 / seen[step.row, 0]
        for action in range(len(legal)):
            means[action] += (chances[action] - means[action]) * share
            lead += (chances[action] - means[action]) * values[action]
        each = (1.0 if lead > 0 else losing) / (
            (1 / delta + seen[step.row, 0]) * max(choices - 1, 1)
        )
        gained = 0.0
        for action in range(len(legal)):
            moved = min(chances[action], each)
            chances[action], gained = chances[action] - moved, gained + moved
        chances[greedy] += gained


@inlined
def _greedy_action(values: Array, chances: Array, legal: Mask, draw: float) -> tuple[int, int]:
    """The number of legal actions, and a best one. A strategy that is still blank is made even."""
    choices, ties, best, total = 0, 0, -np.inf, 0.0
    for action in range(len(legal)):
        value = values[action] if legal[action] else -np.inf
        ties = 1 if value > best else ties + (value == best)
        choices, best, total = choices + legal[action], max(best, value), total + chances[action]
    greedy, skipped = 0, int(draw * ties)
    for action in range(len(legal)):
        is_best = legal[action] & (values[action] == best)
        greedy, skipped = action if is_best & (skipped == 0) else greedy, skipped - is_best
        if total == 0:
            chances[action] = legal[action] / choices
    return choices, greedy


class PhcSettings(StartSettings, SharingSettings, UpdateSettings):
    delta: float = Field(
        0.01, gt=0, le=1, description="A strategy's step is 1 / (1 / delta + the state's visits)."
    )


class WolfSettings(PhcSettings):
    losing: float = Field(
        2.0,
        ge=1,
        description="How many times larger the step is while it is doing worse than usual.",
    )


class Phc(TableLearner):
    """Q-learning with a mixed strategy, which takes small steps towards the best action."""

    profile = Profile(paper="Bowling and Veloso, 2002")
    settings_type: ClassVar[type[PhcSettings]] = PhcSettings
    least_steps = 400_000
    tables: ClassVar = {"q": ACTIONS, "policy": ACTIONS, "mean": ACTIONS, "seen": 1}
    rule, acts_on, manner = _climb, "policy", MIXED
    starts_at_initial, needs_offered = ("q",), True

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: Any) -> dict[str, Any]:
        steady = {"epsilon_start": 0.05, "epsilon_end": 0.05, "lr_schedule": "constant"}
        return steady | {"lr": 0.01, "delta": 1 / 20_000} if spec.payoffs else {}

    def constants(self) -> tuple[Any, ...]:
        return float(self.settings.delta), float(getattr(self.settings, "losing", 1))

    def prepare(self) -> None:
        self.start_strategies("policy", is_drawn=bool(self.spec.payoffs))


class WolfPhc(Phc):
    """PHC that hurries when losing and dawdles when winning, and so settles where PHC cycles."""

    profile = Profile(awareness="aware", paper="Bowling and Veloso, 2002")
    settings_type = WolfSettings
