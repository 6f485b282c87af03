"""The Learner contract."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import Field

from teamlens.core.arrays import Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.machine import usable_cores
from teamlens.core.policy import Policy
from teamlens.core.settings import Settings
from teamlens.core.spec import Spec
from teamlens.core.views import View

_BATCH_SECONDS = 0.032


class Learner(Policy):
    """A policy that trains one team's seats. The loop calls `act`, steps, then calls `learn`."""

    settings_type: ClassVar[type[Settings]] = Settings

    period: int = 32
    """Steps between the points at which the learner may be saved or stopped."""

    @abstractmethod
    def __init__(
        self, spec: Spec, agents: Sequence[int], settings: Any, lanes: int, seed: int
    ) -> None: ...

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: Any) -> dict[str, Any]:
        """Settings that suit this job better than the usual ones. Those `given` still win."""
        return {}

    @classmethod
    def uses_state(cls, given: Any) -> bool:
        """Whether an environment should go to the trouble of reporting its global state."""
        return False

    @classmethod
    def views(cls, spec: Spec, agents: Sequence[int], settings: Any) -> Sequence[View] | None:
        """The discrete view of each of `agents`, if that is all that it reads of an observation."""
        return None

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        """The lanes to train in. Raises `TeamlensError` if the learner cannot take on this job."""
        return usual_lanes(spec)

    @classmethod
    @abstractmethod
    def frozen(cls, spec: Spec, agents: Sequence[int], settings: Any, weights: Tree) -> Policy:
        """The policy that saved `weights` describe."""

    @abstractmethod
    def learn(self, batch: Batch, decision: Decision, remaining: float) -> None:
        """Take in one step. `remaining` is the share of the budget left, from 1 down to 0."""

    def figures(self) -> dict[str, float]:
        """The latest figures for the learning curve, always under the same names."""
        return {}

    @abstractmethod
    def weights(self) -> Tree:
        """A copy of what `frozen` needs, with all learning so far in it."""

    def snapshot(self) -> Tree:
        """All state beyond `weights`. Taking it must not change what the learner does next."""
        return {}

    @abstractmethod
    def restore(self, weights: Tree, snapshot: Tree) -> None: ...

    def close(self) -> None:
        """Release threads and devices."""


class SelfPlaySettings(Settings):
    """A learner whose settings derive from these also trains against past opponents."""

    past_share: float = Field(
        0.5,
        ge=0,
        le=1,
        description="Where teams compete: the share of episodes in which one side is a past one.",
    )
    pool: int = Field(8, ge=1, le=256, description="Past versions of a team kept as opponents.")


class HintSettings(Settings):
    """A learner whose settings derive from these can be paid for the spec's `hint`."""

    hint: float = Field(
        0.0,
        ge=0,
        description="Where an environment names an event as a hint: a bonus for it in training, "
        "which falls to 0 halfway through the budget.",
    )


def usual_lanes(spec: Spec) -> int:
    """Enough that a batch of steps outweighs the cost of a call, and no more: with a slow
    environment, each further lane means fewer finished episodes and updates."""
    if spec.step_cost == 0:
        return 256
    return max(usable_cores(), int(min(64, max(8, _BATCH_SECONDS / spec.step_cost))))
