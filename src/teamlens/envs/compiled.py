"""The bookkeeping that all compiled environments share, so that each states only its rules."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree, copy_tree, fill_tree
from teamlens.core.batch import NO_EPISODE, Batch, Decision, empty_batch
from teamlens.core.env import Blueprint, Drawable, Env, Episodes, check_legal
from teamlens.core.errors import TeamlensError
from teamlens.core.kernels import Record, inlined, kernel
from teamlens.core.policy import Policy
from teamlens.core.routines import Call
from teamlens.core.settings import Settings
from teamlens.core.spec import Spec
from teamlens.core.streams import branch, root_key

_QUEUE = np.dtype([("key", np.uint64), ("next", np.int64), ("stop", np.int64)])


class CompiledEnv(Env):
    """Keeps its whole state in arrays, and handles action checks, time limits and resets."""

    settings_type: ClassVar[type[Settings]] = Settings
    default_learner: ClassVar[str] = "ppo"
    default_steps: ClassVar[int] = 1_000_000
    scripts: ClassVar[Mapping[str, Callable[[Any], Policy]]] = {}
    """Scripted policies, each built from the environment that it will play in."""
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """See `Blueprint.tuned`."""
    checks_for_nan: ClassVar[bool] = True
    """After every step. Rules that tests hold to be sound can save that time."""
    enforces_masks: ClassVar[bool] = True
    """If not, the rules say what a masked action does."""
    brief_columns: ClassVar[int] = 0
    """If nobody reads past this many numbers, `observe` gets an array that is only this wide."""

    def __init__(self, settings: Any, lanes: int) -> None:
        spec = self.declare(settings)
        super().__init__(spec, empty_batch(spec, lanes))
        self.settings = settings
        self._is_amount, self._has_amounts = spec.is_amount, spec.is_amount.any()
        self._limits = spec.limits.astype(np.float32)
        self._edges = np.array(self.spec.head_edges)
        self._ended = self.batch.as_it_ended()
        self._allowed = self.batch._replace(legal=self.batch.legal.copy())
        self._queues, self._queue_of = np.zeros(1, _QUEUE), np.zeros(lanes, np.uint32)
        self._leaving = np.zeros_like(self.batch.alive)
        self._starting = np.zeros(lanes, bool)

    @classmethod
    @abstractmethod
    def declare(cls, settings: Any) -> Spec: ...

    @classmethod
    def blueprint(cls, settings: Any) -> Blueprint:
        return Blueprint(
            spec=cls.declare(settings),
            build=partial(cls, settings),
            build_drawable=partial(cls, settings, 1) if issubclass(cls, Drawable) else None,
            scripts=cls.scripts,
            default_learner=cls.default_learner,
            default_budget={"steps": cls.default_steps},
            tuned=cls.tuned,
        )

    @abstractmethod
    def world_arrays(self) -> Tree:
        """The arrays, not copies, that hold the state of every lane."""

    @abstractmethod
    def start(self, lanes: Mask) -> None:
        """Set up new worlds in `lanes`, from `batch.key`. Every agent is alive and acting unless
        this changes it."""

    @abstractmethod
    def play(self, actions: Array) -> None:
        """Advance the lanes that have an episode. Add to `batch.rewards` and `batch.events`, and
        set `batch.terminated`, and `batch.outcome` when that ends the last agent. Set
        `batch.truncated` to stop an episode before its time limit.

        `actions` is by lane, agent and head. If any head is continuous it is float32, with the
        amounts clipped to their limits."""

    @abstractmethod
    def observe(self, seats: Mask, observations: Array) -> None:
        """Write what `seats` see."""

    def paint(self, seats: Mask, images: Array) -> None:
        """Write the images that `seats` see, if the spec declares any."""

    def limit_observations(self, columns: int) -> None:
        if columns <= self.brief_columns:
            now, final = np.zeros((2, *self.batch.alive.shape, self.brief_columns), np.float32)
            self.batch = self.batch._replace(observations=now, final_observations=final)
            self._ended = self.batch.as_it_ended()

    def reset(self, episodes: Episodes) -> None:
        self._begin([episodes])

    def _begin(self, streams: Sequence[Episodes]) -> None:
        queues = [(root_key(each.seed, each.split), each.first, each.stop) for each in streams]
        self._queues = np.array(queues, _QUEUE)
        self._queue_of[:] = np.arange(self.lanes) * len(streams) // self.lanes
        _deal_first_episodes(self.batch, self._queues, self._queue_of, self._starting)
        self.start(self._starting)
        self._look(self.batch.alive, self.batch)

    def step(self, decision: Decision) -> None:
        batch, actions = self.batch, decision.actions
        check_legal(
            self.spec, batch if self.enforces_masks else self._allowed, actions, self._edges
        )
        if self._has_amounts:
            amounts = decision.amounts.clip(*self._limits)
            actions = np.where(self._is_amount, amounts, actions.astype(np.float32))
        _clear_results(batch)
        self.play(actions)
        if self._settling()():
            self._look(self._leaving, self._ended)
            self.start(self._starting)
        self._look(batch.alive, batch)
        if self.checks_for_nan:
            self._check_finite()

    def snapshot(self) -> Tree:
        return copy_tree(self._state())

    def restore(self, snapshot: Tree) -> None:
        fill_tree(self._state(), snapshot)

    def _settling(self) -> Call:
        dealer = self._queues, self._queue_of, self._leaving, self._starting
        return partial(_settle, self.batch, self.spec.time_limit, *dealer)

    def _look(self, seats: Mask, into: Batch) -> None:
        if into.observations.size:
            self.observe(seats, into.observations)
        if into.images.size:
            self.paint(seats, into.images)

    def _check_finite(self) -> None:
        batch = self.batch
        for what, values in (("reward", batch.rewards), ("observation", batch.observations)):
            if not np.isfinite(values).all():
                lane, agent, *_ = np.argwhere(~np.isfinite(values))[0]
                raise TeamlensError(
                    f"The {what} of {self.spec.names[agent]} holds NaN or infinity at step "
                    f"{batch.tick[lane]} of episode {batch.episode[lane]}."
                )

    def _state(self) -> Tree:
        return {"batch": self.batch._asdict(), "queue": self._queues, "world": self.world_arrays()}


class BoundEnv(CompiledEnv):
    """A compiled environment with discrete actions, whose rules are each one kernel call."""

    checks_for_nan = False

    @abstractmethod
    def starting(self, lanes: Mask) -> Call: ...

    @abstractmethod
    def playing(self, actions: Array) -> Call: ...

    @abstractmethod
    def observing(self, seats: Mask, observations: Array) -> Call: ...

    def start(self, lanes: Mask) -> None:
        self.starting(lanes)()

    def play(self, actions: Array) -> None:
        self.playing(actions)()

    def observe(self, seats: Mask, observations: Array) -> None:
        self.observing(seats, observations)()

    def reset_apart(self, streams: Sequence[Episodes]) -> None:
        self._begin(streams)

    def stepping(self, decision: Decision) -> list[Call]:
        return [
            partial(_clear_results, self.batch),
            self.playing(decision.actions),
            self._settling(),
            self.observing(self._leaving, self.batch.final_observations),
            self.starting(self._starting),
            self.observing(self.batch.alive, self.batch.observations),
        ]


@kernel
def _clear_results(batch: Batch) -> None:
    for results in (batch.terminated, batch.truncated):
        _clear(results)
    _clear(batch.rewards)
    _clear(batch.events)
    _clear(batch.outcome)


@inlined
def _clear(array: Array) -> None:
    for index in range(array.size):
        array.flat[index] = 0


@kernel
def _deal_first_episodes(batch: Batch, queues: Array, queue_of: Array, starting: Mask) -> None:
    _clear_results(batch)
    for lane in range(len(starting)):
        batch.finished[lane] = NO_EPISODE
        starting[lane] = _deal_episode(batch, lane, queues[queue_of[lane]])


@kernel
def _settle(
    batch: Batch, time_limit: int, queues: Array, queue_of: Array, leaving: Mask, starting: Mask
) -> bool:
    """Apply the time limit, unseat those who left and deal new episodes. True if anyone left."""
    anyone_left = False
    for lane in range(len(starting)):
        playing = batch.episode[lane] != NO_EPISODE
        batch.tick[lane] += playing
        out_of_time = batch.tick[lane] >= time_limit
        remaining = 0
        for agent in range(leaving.shape[1]):
            survived = batch.alive[lane, agent] and not batch.terminated[lane, agent]
            batch.truncated[lane, agent] = survived and (
                out_of_time or batch.truncated[lane, agent]
            )
            leaves = batch.terminated[lane, agent] or batch.truncated[lane, agent]
            leaving[lane, agent] = leaves
            if leaves:
                batch.alive[lane, agent] = batch.acting[lane, agent] = False
                anyone_left = True
            remaining += batch.alive[lane, agent]
        ended = playing and remaining == 0
        batch.finished[lane] = batch.episode[lane] if ended else NO_EPISODE
        starting[lane] = ended and _deal_episode(batch, lane, queues[queue_of[lane]])
    return anyone_left


@inlined
def _deal_episode(batch: Batch, lane: int, queue: Record) -> bool:
    dealt: bool = queue.next < queue.stop
    batch.episode[lane] = queue.next if dealt else NO_EPISODE
    batch.key[lane] = branch(queue.key, queue.next)
    batch.tick[lane] = 0
    for agent in range(batch.alive.shape[1]):
        batch.alive[lane, agent] = batch.acting[lane, agent] = dealt
    queue.next += dealt
    return dealt
