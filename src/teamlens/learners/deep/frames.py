"""Keeps images as bytes, cut into patches, with each plane of a frame stack stored once."""

from functools import partial
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from teamlens.core.arrays import Array, Mask, aligned_zeros
from teamlens.core.kernels import inlined, kernel
from teamlens.core.threads import LaneThreads

BLANK = 0
"""The number of the plane that stands for an absent agent's image."""
_NEW = -1
_LANES_TO_STORE = 16
"""The fewest that are worth a thread."""


class Patching(NamedTuple):
    channels: int
    rows: int
    columns: int
    height: int
    width: int

    @classmethod
    def of(cls, image_shape: tuple[int, ...], across: int) -> Self:
        channels, *sides = image_shape
        height, width = (max(1, ceil(side / across)) for side in sides)
        return cls(channels, ceil(sides[0] / height), ceil(sides[1] / width), height, width)

    @property
    def plane_shape(self) -> tuple[int, int]:
        return self.rows * self.columns, self.height * self.width


class Frames:
    """A list of planes. An image is the numbers of its planes in that list."""

    def __init__(self, patching: Patching, images: int, threads: LaneThreads) -> None:
        self._patching, self._threads = patching, threads
        shape = (1 + images * patching.channels, *patching.plane_shape)
        self.planes = aligned_zeros(shape, np.uint8)
        self.used = 1
        self._recent: tuple[Array, Array] | None = None

    def clear(self) -> None:
        self.used, self._recent = 1, None

    def add(self, images: Array, seats: Mask, agents: Array, numbers: Array) -> None:
        """Store the images of `seats`, and write their `numbers` by lane and member."""
        blank = np.zeros_like(numbers)
        self._add(images, seats, agents, numbers, images[:0].copy(), blank)

    def add_next(self, images: Array, seats: Mask, agents: Array, numbers: Array) -> None:
        """Like `add`. Where a stack has only moved on by a frame, the older planes are reused."""
        if self._recent is None:
            self._recent = np.zeros_like(images), np.zeros_like(numbers)
        self._add(images, seats, agents, numbers, *self._recent)

    def adopt(self, planes: Array) -> Array:
        """Store planes from another list, in any shape, and return their numbers here."""
        count = planes[..., 0, 0].size
        first, self.used = self.used, self.used + count
        self.planes[first : self.used] = planes.reshape(count, *self.planes.shape[1:])
        return np.arange(first, self.used).reshape(planes.shape[:-2])

    def _add(
        self,
        images: Array,
        seats: Mask,
        agents: Array,
        numbers: Array,
        recent: Array,
        recent_numbers: Array,
    ) -> None:
        share, first = partial(self._threads.share, least=_LANES_TO_STORE), self.used
        share(partial(_recognise, agents), images, seats, numbers, recent, recent_numbers)
        self.used = _number(agents, seats, numbers, recent_numbers, first)
        share(partial(_store, self._patching, self.planes, first, agents), images, numbers)


@kernel
def _recognise(
    agents: Array, images: Array, seats: Mask, numbers: Array, recent: Array, recent_numbers: Array
) -> None:
    """Give each plane the number that it already has, or _NEW."""
    remembers, channels = len(recent) > 0, numbers.shape[2]
    for lane in range(len(seats)):
        for member, agent in enumerate(agents):
            for channel in range(channels):
                plane, older = images[lane, agent, channel], channel + 1
                if not seats[lane, agent]:
                    number = BLANK
                elif remembers and older < channels and _equal(plane, recent[lane, agent, older]):
                    number = recent_numbers[lane, member, older]
                else:
                    number = _NEW
                numbers[lane, member, channel] = number
                if remembers and seats[lane, agent]:
                    _copy(plane, recent[lane, agent, channel])


@kernel
def _number(agents: Array, seats: Mask, numbers: Array, recent_numbers: Array, used: int) -> int:
    """The one part that threads cannot share, since new planes are numbered in order."""
    for here in np.ndindex(numbers.shape):
        if numbers[here] == _NEW:
            numbers[here], used = used, used + 1
        if seats[here[0], agents[here[1]]]:
            recent_numbers[here] = numbers[here]
    return used


@kernel
def _store(
    patching: Patching, planes: Array, first_new: int, agents: Array, images: Array, numbers: Array
) -> None:
    for lane, member, channel in np.ndindex(numbers.shape):
        number = numbers[lane, member, channel]
        if number >= first_new:
            _cut(patching, images[lane, agents[member], channel], planes[number])


@inlined
def _equal(first: Array, second: Array) -> bool:
    differences = np.uint8(0)
    for index in range(first.size):
        differences = np.uint8(differences | (first.flat[index] ^ second.flat[index]))
    return bool(differences == 0)


@inlined
def _copy(source: Array, target: Array) -> None:
    for index in range(source.size):
        target.flat[index] = source.flat[index]


@inlined
def _cut(patching: Patching, plane: Array, patches: Array) -> None:
    """Patches that reach past the image keep the zeros that the list began with."""
    height, width = plane.shape
    for y in range(height):
        row, inner = divmod(y, patching.height)
        for column in range(patching.columns):
            patch, left = patches[row * patching.columns + column], column * patching.width
            for x in range(min(patching.width, width - left)):
                patch[np.uint64(inner * patching.width + x)] = plane[y, np.uint64(left + x)]
