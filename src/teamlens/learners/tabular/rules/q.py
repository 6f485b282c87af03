"""Independent Q-learning, and two optimistic forms of it for teams."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.kernels import kernel
from teamlens.core.learner import HintSettings, SelfPlaySettings
from teamlens.core.profile import Profile
from teamlens.core.spec import Spec
from teamlens.learners.tabular.acting import MIXED
from teamlens.learners.tabular.learner import ACTIONS, TableLearner
from teamlens.learners.tabular.lessons import Lesson, q_error
from teamlens.learners.tabular.settings import (
    ChoiceSettings,
    CreditSettings,
    SharingSettings,
    UpdateSettings,
)


@kernel
def _q_learning(lesson: Lesson, adjust: float, q: Array) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        share = min(1.0, adjust / step.chance) if adjust else 1.0
        q[step.row, step.action] += share * step.lr * q_error(q, step, lesson)


class QSettings(HintSettings, SelfPlaySettings, SharingSettings, ChoiceSettings, UpdateSettings):
    adapt: float = Field(
        1.0,
        ge=0,
        le=100,
        description="Where a world tells its complexity c, from 0 to 1: epsilon is multiplied by "
        "1 + adapt × c, and the learning rate divided by it.",
    )
    adjust: float = Field(
        0.0,
        ge=0,
        le=1,
        description="If above 0, an update is scaled by adjust / the action's chance, up to 1. "
        "Boltzmann Q then follows the replicator model.",
    )


class QLearner(TableLearner):
    """Q-learning that treats the other agents as part of the world."""

    profile = Profile(paper="Watkins and Dayan, 1992")
    settings_type = QSettings
    tables: ClassVar = {"q": ACTIONS}
    rule, acts_on, starts_at_initial = _q_learning, "q", ("q",)

    def constants(self) -> tuple[Any, ...]:
        return (float(self.settings.adjust),)


@kernel
def _hysteretic(lesson: Lesson, decrease: float, q: Array) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        error = q_error(q, step, lesson)
        q[step.row, step.action] += step.lr * error * (1.0 if error >= 0 else decrease)


class HystereticSettings(SharingSettings, ChoiceSettings, UpdateSettings):
    decrease: float = Field(
        0.1, ge=0, le=1, description="The share of the learning rate that bad news gets."
    )


class HystereticQ(TableLearner):
    """Q-learning that is slow to lower a value, since a teammate may only have been exploring."""

    profile = Profile(task="cooperative", paper="Matignon, Laurent and Le Fort-Piat, 2007")
    settings_type = HystereticSettings
    usual: ClassVar[Mapping[str, Any]] = {"lr_schedule": "constant", "explore": "boltzmann"}
    tables: ClassVar = {"q": ACTIONS}
    rule, acts_on, starts_at_initial = _hysteretic, "q", ("q",)

    def constants(self) -> tuple[Any, ...]:
        return (float(self.settings.decrease),)


@kernel
def _distributed(lesson: Lesson, q: Array, best: Array, policy: Array) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        q[step.row, step.action] += max(0.0, q_error(q, step, lesson))
        # All agents see the same record fall at once, so all keep their parts of one joint action.
        value = q[step.row, step.action]
        if value > best[step.row, 0] + 1e-9 * abs(value):
            best[step.row, 0] = value
            for action in range(step.actions):
                policy[step.row, action] = action == step.action


class DistributedQ(TableLearner):
    """Keeps the best that each action ever led to, which is optimal in a deterministic world."""

    profile = Profile(task="cooperative", is_homogeneous=True, paper="Lauer and Riedmiller, 2000")
    settings_type = CreditSettings
    # The paper starts at 0 and needs positive rewards. Any start below the true values will do.
    usual: ClassVar[Mapping[str, Any]] = {"initial": -1e6, "exploration": 0.75}
    tables: ClassVar = {"q": ACTIONS, "best": 1, "policy": ACTIONS}
    rule, acts_on, manner, starts_at_initial = _distributed, "policy", MIXED, ("q", "best")

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: Any) -> dict[str, Any]:
        return {**cls.usual, "initial": min(cls.usual["initial"], 2 * min(spec.payoffs, default=0))}
