"""The Learner contract."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from teamlens.core.arrays import Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.policy import Policy
from teamlens.core.settings import Settings
from teamlens.core.spec import Spec


class Learner(Policy):
    """A policy that trains one team's seats. The loop calls `act`, steps, then calls `learn`."""

    settings_type: ClassVar[type[Settings]]

    period: int
    """Steps between the points at which the learner may be saved or stopped."""

    @abstractmethod
    def __init__(
        self, spec: Spec, agents: Sequence[int], settings: Any, lanes: int, seed: int
    ) -> None: ...

    @classmethod
    @abstractmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        """The lanes to train in. Raises `TeamlensError` if the learner cannot take on this job."""

    @classmethod
    @abstractmethod
    def frozen(cls, spec: Spec, agents: Sequence[int], settings: Any, weights: Tree) -> Policy:
        """The policy that saved `weights` describe."""

    @abstractmethod
    def learn(self, batch: Batch, decision: Decision, remaining: float) -> None:
        """Take in one step. `remaining` is the share of the budget left, from 1 down to 0."""

    @abstractmethod
    def figures(self) -> dict[str, float]:
        """The latest figures for the learning curve, always under the same names."""

    @abstractmethod
    def weights(self) -> Tree:
        """What `frozen` needs, with all learning so far in it."""

    @abstractmethod
    def snapshot(self) -> Tree:
        """All state beyond `weights`. Taking it must not change what the learner does next."""

    @abstractmethod
    def restore(self, weights: Tree, snapshot: Tree) -> None: ...

    def close(self) -> None:
        """Release threads and devices."""
