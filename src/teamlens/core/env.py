"""The Env contract, and the optional capabilities that an environment may add to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, runtime_checkable

from teamlens.core.arrays import Array, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.errors import TeamlensError
from teamlens.core.files import Input
from teamlens.core.game import Game
from teamlens.core.kernels import kernel
from teamlens.core.model import Model
from teamlens.core.policy import Policy, RandomPolicy
from teamlens.core.routines import Call
from teamlens.core.spec import Spec
from teamlens.core.threads import ONE_THREAD, LaneThreads

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist

Split = Literal["train", "test", "outside"]
"""`outside` is for users' own loops, which may train or test, and so shares with neither."""
_ALL_LEGAL = -1


@dataclass(frozen=True)
class Episodes:
    """Episodes `first` to `stop - 1`. Episode k depends on the seed, the split and k alone."""

    seed: int
    split: Split
    first: int = 0
    stop: int = 2**62
    period: int = -1
    """For training on a `History`: the index of the cutoff."""

    def __len__(self) -> int:
        return self.stop - self.first

    def part(self, skip: int, count: int) -> "Episodes":
        """`count` episodes, from `skip` after the first. They may reach past `stop`."""
        return replace(self, first=self.first + skip, stop=self.first + skip + count)


class Env(ABC):
    """Steps all its lanes at once, and gives a lane another episode when its own ends."""

    keeps_episodes: bool = True
    """Whether `restore` carries on the episodes under way. If not, it starts the next ones."""
    threads: LaneThreads = ONE_THREAD
    """Lent by a learner that leaves cores idle. Using them must not change any result."""

    def __init__(self, spec: Spec, batch: Batch) -> None:
        self.spec, self.batch, self.lanes = spec, batch, len(batch.tick)

    @abstractmethod
    def reset(self, episodes: Episodes) -> None:
        """Start on `episodes`, handing them to the lanes in order."""

    @abstractmethod
    def step(self, decision: Decision) -> None:
        """Play the acting seats' actions and update `batch` in place."""

    @abstractmethod
    def snapshot(self) -> Tree:
        """A copy of what the future depends on."""

    @abstractmethod
    def restore(self, snapshot: Tree) -> None: ...

    def limit_observations(self, columns: int) -> None:  # noqa: B027 (only a saving)
        """Before the first `reset`: nobody will read past an observation's first `columns`."""

    @property
    def unwrapped(self) -> "Env":
        """The environment to ask for optional capabilities."""
        return self

    def close(self) -> None:  # noqa: B027 (most have nothing to release)
        """Release processes and files."""


def check_legal(spec: Spec, batch: Batch, actions: Array, edges: Array) -> None:
    """Kernels do not check bounds, and a foreign environment may punish in silence."""
    expected = (*batch.acting.shape, len(edges) - 1)
    if actions.shape != expected:
        raise TeamlensError(f"Actions must have the shape {expected}, not {actions.shape}.")
    seat = _first_illegal_seat(batch, actions, edges)
    if seat != _ALL_LEGAL:
        lane, agent = divmod(seat, len(spec.agents))
        raise TeamlensError(
            f"{spec.names[agent]} cannot play {actions[lane, agent].squeeze().tolist()} "
            f"at step {batch.tick[lane]}: it is not one of its legal actions."
        )


@kernel
def _first_illegal_seat(batch: Batch, actions: Array, edges: Array) -> int:
    lanes, agents = batch.acting.shape
    for head in range(len(edges) - 1):
        start, stop = edges[head], edges[head + 1]
        for lane in range(lanes):
            for agent in range(agents):
                if batch.acting[lane, agent]:
                    index = start + actions[lane, agent, head]
                    if not (start <= index < stop and batch.legal[lane, agent, index]):
                        return int(lane * agents + agent)
    return _ALL_LEGAL


PolicyMaker: TypeAlias = Callable[[Env], Policy]


@dataclass(frozen=True)
class Blueprint:
    """An environment with its settings: what is known of it before any lane exists."""

    spec: Spec
    build: Callable[[int], Env]
    """From a number of lanes."""
    build_drawable: Callable[[], Env] | None
    scripts: Mapping[str, PolicyMaker]
    default_learner: str
    default_budget: Mapping[str, float]
    """`steps` or `seconds`."""
    tuned: Mapping[str, Mapping[str, Any]]
    """Settings that suit it, by learner. Those under `*` are for any learner that has them, and
    give way to its own `defaults` for the job."""
    workers: int = 0
    """The processes that share its lanes."""
    most_test_lanes: int | None = None
    """Set where more lanes would only play the same episodes again."""
    model: Callable[[], Model] | None = None
    game: Callable[[], Game] | None = None
    """Either writes the game out for an exact solver, or says why it cannot."""
    one_at_a_time: bool = False
    """Opened for a policy whose state we cannot see, which so plays one episode after another."""
    api: str = "compiled"
    lane_bytes: int = 0
    """The memory that a lane takes outside the batch."""
    remarks: tuple[str, ...] = ()
    """What its user should know of how it is understood."""
    inputs: Mapping[str, Input] = field(default_factory=dict)
    """By setting: the files that it reads, which a run keeps."""
    untrainable: str | None = None
    """Why these settings serve only to evaluate."""

    @property
    def baselines(self) -> Mapping[str, PolicyMaker]:
        return {"random": lambda env: RandomPolicy(env.spec), **self.scripts}


@runtime_checkable
class Bound(Protocol):
    """An environment that trains without Python, and for many seeds at once."""

    def reset_apart(self, streams: Sequence[Episodes]) -> None:
        """Like `reset`, with an equal run of lanes for each of `streams`."""

    def stepping(self, decision: Decision) -> list[Call]:
        """The calls that make up `step`, for decisions that are known to be legal."""


@runtime_checkable
class Drawable(Protocol):
    def artist(self, lane: int) -> "Artist":
        """An artist that follows one lane through one episode."""


@runtime_checkable
class HasGlobalState(Protocol):
    def global_state(self) -> Array:
        """The whole world of every lane, as float32 within the observations' bounds."""


@runtime_checkable
class HasInfos(Protocol):
    def infos(self, lane: int, agent: int) -> dict[str, Any]:
        """What a user's own loop may want to know besides the observation."""


@runtime_checkable
class HasFeatures(Protocol):
    def features(self, features: Array, contexts: Array) -> None:
        """For every living seat, write the spec's features, and a small whole number for the kind
        of situation within which one of its actions has much the same effect on others."""
