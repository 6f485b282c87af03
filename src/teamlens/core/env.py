"""The Env contract, and the optional capabilities that an environment may add to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, runtime_checkable

from teamlens.core.arrays import Array, Tree
from teamlens.core.batch import Batch, empty_batch
from teamlens.core.policy import Policy, RandomPolicy
from teamlens.core.settings import Settings
from teamlens.core.spec import Spec

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist

Split = Literal["train", "test"]


@dataclass(frozen=True)
class Episodes:
    """Episodes `first` to `stop - 1`. Episode k depends on the seed, the split and k alone."""

    seed: int
    split: Split
    first: int = 0
    stop: int = 2**62

    def __len__(self) -> int:
        return self.stop - self.first

    def part(self, skip: int, count: int) -> "Episodes":
        """`count` episodes, from `skip` after the first. They may reach past `stop`."""
        return Episodes(self.seed, self.split, self.first + skip, self.first + skip + count)


class Env(ABC):
    """Steps all its lanes at once, and gives a lane the next episode when its own ends."""

    settings_type: ClassVar[type[Settings]]
    default_learner: ClassVar[str]
    default_steps: ClassVar[int]
    scripts: ClassVar[Mapping[str, Callable[[Any], Policy]]] = {}
    """Scripted policies, each built from the environment that it will play in."""

    def __init__(self, settings: Any, lanes: int) -> None:
        self.settings = settings
        self.lanes = lanes
        self.spec = self.declare(settings)
        self.batch: Batch = empty_batch(self.spec, lanes)

    @classmethod
    @abstractmethod
    def declare(cls, settings: Any) -> Spec: ...

    @abstractmethod
    def reset(self, episodes: Episodes) -> None:
        """Start on `episodes`, handing them to the lanes in order."""

    @abstractmethod
    def step(self, actions: Array) -> None:
        """Play the acting seats' actions and update `batch` in place."""

    @abstractmethod
    def snapshot(self) -> Tree:
        """A copy of everything that the future depends on."""

    @abstractmethod
    def restore(self, snapshot: Tree) -> None: ...

    @classmethod
    def baselines(cls) -> Mapping[str, Callable[[Any], Policy]]:
        return {"random": lambda env: RandomPolicy(env.spec), **cls.scripts}


@runtime_checkable
class Drawable(Protocol):
    def artist(self, lane: int) -> "Artist":
        """An artist that follows one lane through one episode."""


@runtime_checkable
class HasGlobalState(Protocol):
    def global_state(self) -> Array:
        """The whole world of every lane, as float32 within the observations' bounds."""


@runtime_checkable
class HasFeatures(Protocol):
    def features(self, features: Array, contexts: Array) -> None:
        """For every living seat, write the spec's features, and a small whole number for the kind
        of situation within which one of its actions has much the same effect on others."""
