"""The bookkeeping that all compiled environments share, so that each states only its rules."""

from abc import abstractmethod
from typing import Any

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree, copy_tree, fill_tree
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.env import Env, Episodes
from teamlens.core.errors import TeamlensError
from teamlens.core.kernels import inlined, kernel
from teamlens.core.streams import branch, root_key

_QUEUE = np.dtype([("key", np.uint64), ("next", np.int64), ("stop", np.int64)])
_ALL_LEGAL = -1


class CompiledEnv(Env):
    """Keeps its whole state in arrays, and handles action checks, time limits and resets."""

    def __init__(self, settings: Any, lanes: int) -> None:
        super().__init__(settings, lanes)
        self._edges = np.array(self.spec.head_edges)
        self._queue = np.zeros(1, _QUEUE)
        self._leaving = np.zeros_like(self.batch.alive)
        self._starting = np.zeros(lanes, bool)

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
        set `batch.terminated`, and `batch.outcome` when that ends the last agent."""

    @abstractmethod
    def observe(self, seats: Mask, observations: Array) -> None:
        """Write what `seats` see."""

    def reset(self, episodes: Episodes) -> None:
        self._queue[0] = (root_key(episodes.seed, episodes.split), episodes.first, episodes.stop)
        _deal_first_episodes(self.batch, self._queue, self._starting)
        self.start(self._starting)
        self.observe(self.batch.alive, self.batch.observations)

    def step(self, actions: Array) -> None:
        batch = self.batch
        self._check(actions)
        _clear_results(batch)
        self.play(actions)
        if _settle(batch, self.spec.time_limit, self._queue, self._leaving, self._starting):
            self.observe(self._leaving, batch.final_observations)
            self.start(self._starting)
        self.observe(batch.alive, batch.observations)

    def snapshot(self) -> Tree:
        return copy_tree(self._state())

    def restore(self, snapshot: Tree) -> None:
        fill_tree(self._state(), snapshot)

    def _state(self) -> Tree:
        return {"batch": self.batch._asdict(), "queue": self._queue, "world": self.world_arrays()}

    def _check(self, actions: Array) -> None:
        # Kernels do not check bounds.
        expected = (*self.batch.acting.shape, len(self._edges) - 1)
        if actions.shape != expected:
            raise TeamlensError(f"Actions must have the shape {expected}, not {actions.shape}.")
        seat = _first_illegal_seat(self.batch, actions, self._edges)
        if seat != _ALL_LEGAL:
            lane, agent = divmod(seat, len(self.spec.agents))
            raise TeamlensError(
                f"{self.spec.names[agent]} cannot play {actions[lane, agent].squeeze().tolist()} "
                f"at step {self.batch.tick[lane]}: it is not one of its legal actions."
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
def _deal_first_episodes(batch: Batch, queue: Array, starting: Mask) -> None:
    _clear_results(batch)
    for lane in range(len(starting)):
        batch.finished[lane] = NO_EPISODE
        starting[lane] = _deal_episode(batch, lane, queue)


@kernel
def _settle(batch: Batch, time_limit: int, queue: Array, leaving: Mask, starting: Mask) -> bool:
    """Apply the time limit, unseat those who left and deal new episodes. True if anyone left."""
    anyone_left = False
    for lane in range(len(starting)):
        playing = batch.episode[lane] != NO_EPISODE
        batch.tick[lane] += playing
        out_of_time = batch.tick[lane] >= time_limit
        remaining = 0
        for agent in range(leaving.shape[1]):
            survived = batch.alive[lane, agent] and not batch.terminated[lane, agent]
            batch.truncated[lane, agent] = survived and out_of_time
            leaves = batch.terminated[lane, agent] or batch.truncated[lane, agent]
            leaving[lane, agent] = leaves
            if leaves:
                batch.alive[lane, agent] = batch.acting[lane, agent] = False
                anyone_left = True
            remaining += batch.alive[lane, agent]
        ended = playing and remaining == 0
        batch.finished[lane] = batch.episode[lane] if ended else NO_EPISODE
        starting[lane] = ended and _deal_episode(batch, lane, queue)
    return anyone_left


@inlined
def _deal_episode(batch: Batch, lane: int, queues: Array) -> bool:
    queue = queues[0]
    dealt: bool = queue.next < queue.stop
    batch.episode[lane] = queue.next if dealt else NO_EPISODE
    batch.key[lane] = branch(queue.key, queue.next)
    batch.tick[lane] = 0
    for agent in range(batch.alive.shape[1]):
        batch.alive[lane, agent] = batch.acting[lane, agent] = dealt
    queue.next += dealt
    return dealt
