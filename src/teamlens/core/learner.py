"""The Learner contract."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.machine import usable_cores
from teamlens.core.policy import Policy
from teamlens.core.profile import Profile
from teamlens.core.routines import Call, Rebinding
from teamlens.core.settings import Settings
from teamlens.core.spec import Spec
from teamlens.core.threads import ONE_THREAD, LaneThreads
from teamlens.core.views import View

_BATCH_SECONDS = 0.032


class Learner(Policy):
    """A policy that trains some agents' seats. The loop calls `act`, steps, then calls `learn`."""

    settings_type: ClassVar[type[Settings]] = Settings

    profile: ClassVar[Profile] = Profile()
    usual: ClassVar[Mapping[str, Any]] = {}
    """Its own defaults, where they are not those of the settings that it shares with others."""
    least_steps: ClassVar[int] = 200_000
    """An environment's default budget is raised to this, where steps are as cheap as a game's."""

    period: int = 32
    """Steps between the points at which the learner may be saved or stopped."""
    threads: LaneThreads = ONE_THREAD
    """What it acts with. The environment may use them for its step."""

    @abstractmethod
    def __init__(
        self, spec: Spec, agents: Sequence[int], settings: Any, lanes: int, seed: int
    ) -> None: ...

    @classmethod
    def misfit(cls, spec: Spec, agents: Sequence[int]) -> str | None:
        """Why it is not for this game, whatever its settings, in words that follow its name."""
        return cls.profile.misfit(spec)

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: Any) -> dict[str, Any]:
        """Settings that suit this job better than the usual ones. Those `given` still win."""
        return {**cls.usual}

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
    def bytes_needed(cls, spec: Spec, agents: Sequence[int], settings: Any, lanes: int) -> float:
        """Roughly, for one seed. It limits how many train at once."""
        return 0.0

    @classmethod
    @abstractmethod
    def frozen(cls, spec: Spec, agents: Sequence[int], settings: Any, weights: Tree) -> Policy:
        """The policy that saved `weights` describe."""

    @abstractmethod
    def learn(self, batch: Batch, decision: Decision, remaining: float) -> None:
        """Take in one step. `remaining` is the share of the budget left, from 1 down to 0."""

    def figures(self) -> Mapping[str, float | Array]:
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


class BoundLearner(Learner):
    """A learner of nothing but kernels, which so trains without Python and many seeds at once.

    Each seed has `lanes` lanes, one run after another. With several seeds, every array of
    `weights` has the seed as its first axis, and a figure may be an array by seed.
    """

    def __init__(
        self,
        spec: Spec,
        agents: Sequence[int],
        settings: Any,
        lanes: int,
        seed: int,
        seeds: int = 1,
    ) -> None:
        self._seats, self._remaining = np.zeros((lanes * seeds, len(spec.agents)), bool), np.ones(1)
        self._act, self._learn = Rebinding(self.acting), Rebinding(self.learning)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        self._seats[:] = seats
        self._act(batch, self._seats, decision)

    def learn(self, batch: Batch, decision: Decision, remaining: float) -> None:
        self._remaining[0] = remaining
        self._learn(batch, decision, self._remaining)

    def close(self) -> None:
        # They point back at the learner, and would keep its tables until a garbage collection.
        del self._act, self._learn

    @abstractmethod
    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call]: ...

    @classmethod
    @abstractmethod
    def most_seeds(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        """How many are best trained at once."""

    @abstractmethod
    def learning(self, batch: Batch, decision: Decision, remaining: Array) -> list[Call]:
        """The calls that make up `learn`. `remaining` holds one number, which the caller keeps."""


class SpiritSettings(Settings):
    team_spirit: float = Field(
        1.0,
        ge=0,
        le=1,
        description="What an agent learns from: its own reward (0), the team's mean (1) or a mix.",
    )


class TeacherSettings(Settings):
    """A learner whose settings derive from these can learn from actions that it did not choose."""

    teacher: str = Field(
        "", description="A script or a run folder that plays in the learner's place at first."
    )
    teaching: float = Field(
        0.25,
        gt=0,
        le=1,
        description="The share of the budget over which its episodes fall from all to none.",
    )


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
        le=1e6,
        description="Where an environment names an event as a hint: a bonus for it in training, "
        "which falls to 0 halfway through the budget.",
    )


def usual_lanes(spec: Spec) -> int:
    """Enough that a batch of steps outweighs the cost of a call, and no more: with a slow
    environment, each further lane means fewer finished episodes and updates."""
    if spec.step_cost == 0:
        return 256
    return max(usable_cores(), int(min(64, max(8, _BATCH_SECONDS / spec.step_cost))))
