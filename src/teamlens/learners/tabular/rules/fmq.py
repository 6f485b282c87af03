"""The frequency maximum Q-value heuristic."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any, ClassVar

from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.kernels import kernel
from teamlens.core.profile import Profile
from teamlens.core.spec import Spec
from teamlens.learners.tabular.learner import ACTIONS, TableLearner
from teamlens.learners.tabular.lessons import Lesson, noted
from teamlens.learners.tabular.settings import ChoiceSettings, SharingSettings, UpdateSettings


@kernel
def _fmq(
    lesson: Lesson, weight: float, zero: float, q: Array, best: Array, hits: Array, appeal: Array
) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        cell = step.row, step.action
        q[cell] += step.lr * noted(step.reward - q[cell], step, lesson)
        if hits[cell] == 0 or step.reward > best[cell]:
            best[cell], hits[cell] = step.reward, 0
        hits[cell] += step.reward == best[cell]
        appeal[cell] = q[cell] + weight * hits[cell] / lesson.visits[cell] * (best[cell] - zero)


class FmqSettings(SharingSettings, ChoiceSettings, UpdateSettings):
    weight: float = Field(
        10.0,
        ge=0,
        le=1e15,
        description="Of an action's best reward × the share of its plays that gave it.",
    )
    zero: float = Field(
        0.0,
        ge=-1e15,
        le=1e15,
        description="The reward from which the best one counts, which the rule needs it to exceed. "
        "In a matrix game the default is the median payoff.",
    )


class Fmq(TableLearner):
    """Favours actions whose best reward is high and comes often."""

    profile = Profile(task="cooperative", is_static=True, paper="Kapetanakis and Kudenko, 2002")
    settings_type = FmqSettings
    usual: ClassVar[Mapping[str, Any]] = {
        "lr": 0.9,
        "lr_schedule": "constant",
        "explore": "boltzmann",
    }
    tables: ClassVar = dict.fromkeys(("q", "best", "hits", "appeal"), ACTIONS)
    rule, acts_on, starts_at_initial = _fmq, "appeal", ("q", "appeal")

    def constants(self) -> tuple[Any, ...]:
        return float(self.settings.weight), float(self.settings.zero)

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: Any) -> dict[str, Any]:
        return {**cls.usual, **dict.fromkeys(("zero", "initial"), median(spec.payoffs or [0.0]))}
