"""The replay buffer that a team's agents share. A row is one lane at one step."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array, aligned_zeros
from teamlens.core.transitions import NO_DECISION
from teamlens.learners.deep.frames import BLANK
from teamlens.learners.deep.inputs import Inputs, Senses
from teamlens.learners.deep.mirror import Mirror
from teamlens.learners.deep.window import Timeouts, Window, as_samples
from teamlens.learners.dqn.returns import Returns

_WINDOWS_AT_LEAST = 2


class Experience(NamedTuple):
    """By row and member. Under a mixer, the returns are the team's, in every member's place."""

    actions: Any
    present: Any
    reward: Any
    discount: Any
    ahead: Any
    counts: Any


class _Marks(NamedTuple):
    """How much has ever been written to each ring."""

    rows: int = 0
    planes: int = 0
    starts: int = 0


class Replay:
    """Three rings: of rows, of image planes, and of the rows at which a transition starts. A window
    leaves all three as soon as one of them needs its room."""

    def __init__(self, senses: Senses, decisions: int, window: Window, gpu: Any) -> None:
        slots, lanes, members, heads = window.choices.actions.shape
        rows = max(decisions // members, _WINDOWS_AT_LEAST * 2 * slots * lanes)
        planes = max(decisions, len(window.frames.planes)) if window.frames.planes[0].size else 0
        self.inputs = senses.empty(rows)
        self.planes = aligned_zeros((1 + planes, *window.frames.planes.shape[1:]), np.uint8)
        self.experience = Experience(
            aligned_zeros((rows, members, heads), np.int32),
            *(aligned_zeros((rows, members), kind) for kind in "?ffi?"),
        )
        self._row_mirror = Mirror((self.inputs, self.experience), gpu, (slots + 1) * lanes)
        self._plane_mirror = Mirror(self.planes, gpu, 4 * lanes * members)
        self._starts = np.zeros(rows, np.int32)
        self._sizes, self._written = _Marks(rows, planes, rows), _Marks()
        self._windows = deque[_Marks]()

    def __len__(self) -> int:
        return self._written.starts - self._windows[0].starts if self._windows else 0

    def add(self, window: Window, timeouts: Timeouts, returns: Returns) -> None:
        """The window's rows come first, then those of its final observations."""
        before, sizes = self._written, self._sizes
        own, finals = window.samples.present(), timeouts.inputs.present()
        first_final = before.rows + len(own["legal"])
        planes = window.frames.planes[1 : window.frames.used]
        if "frames" in own:
            _write(self.planes[1:], before.planes, planes)
            for part in (own, finals):
                moved = 1 + (before.planes + part["frames"].astype(np.int64) - 1) % sizes.planes
                part["frames"] = np.where(part["frames"] == BLANK, BLANK, moved)
        for name, ring in self.inputs.present().items():
            _write(ring, before.rows, own[name])
            _write(ring, first_final, finals[name])
        columns = (window.choices.actions, window.decides, *returns)
        for ring, column in zip(self.experience, columns, strict=True):
            _write(ring, before.rows, as_samples(column))
        _write(self.experience.present, first_final, timeouts.slots != NO_DECISION)
        starts = before.rows + np.flatnonzero(returns.counts.any(axis=-1))
        _write(self._starts, before.starts, starts % sizes.rows)
        self._written = _Marks(
            first_final + len(timeouts.lanes),
            before.planes + len(planes),
            before.starts + len(starts),
        )
        _refresh(self._row_mirror, before.rows, self._written.rows, sizes.rows)
        if len(planes):
            _refresh(self._plane_mirror, before.planes, self._written.planes, sizes.planes, skip=1)
        self._windows.append(before)
        while (np.subtract(self._written, self._windows[0]) > sizes).any():
            self._windows.popleft()

    def contents(self) -> tuple[Inputs, Any, Experience]:
        """The inputs, planes and experience where the network can read them, until `add`."""
        inputs, experience = self._row_mirror.arrays
        return inputs, self._plane_mirror.arrays, experience

    def sample(self, shape: tuple[int, ...], generator: np.random.Generator) -> Array:
        drawn = generator.integers(self._windows[0].starts, self._written.starts, shape)
        return self._starts[drawn % self._sizes.starts]


def _refresh(mirror: Mirror, before: int, written: int, size: int, skip: int = 0) -> None:
    """For a ring of `size` rows that lies after the first `skip`."""
    start = before % size
    stop = start + written - before
    mirror.refresh(skip + start, skip + min(stop, size))
    mirror.refresh(skip, skip + stop - size)


def _write(ring: Array, written: int, values: Array) -> None:
    start = written % len(ring)
    fitting = min(len(values), len(ring) - start)
    ring[start : start + fitting] = values[:fitting]
    ring[: len(values) - fitting] = values[fitting:]
