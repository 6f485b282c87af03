"""Keeps images as bytes, cut into patches, with each plane of a frame stack stored once."""

from math import ceil
from typing import NamedTuple, Self

import numpy as np

from teamlens.core.arrays import Array, Mask, aligned_zeros
from teamlens.core.kernels import inlined, kernel

BLANK = 0
"""The number of the plane that stands for an absent agent's image."""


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

    def __init__(self, patching: Patching, images: int) -> None:
        self._patching = patching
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

    def _add(self, images: Array, *arrays: Array) -> None:
        self.used = _store(self._patching, self.planes, self.used, images, *arrays)


@kernel
def _store(
    patching: Patching,
    planes: Array,
    used: int,
    images: Array,
    seats: Mask,
    agents: Array,
    numbers: Array,
    recent: Array,
    recent_numbers: Array,
) -> int:
    remembers = len(recent) > 0
    for lane in range(len(seats)):
        for member, agent in enumerate(agents):
            for channel in range(patching.channels):
                plane, older = images[lane, agent, channel], channel + 1
                if not seats[lane, agent]:
                    number = BLANK
                elif (
                    remembers
                    and older < patching.channels
                    and _equal(plane, recent[lane, agent, older])
                ):
                    number = recent_numbers[lane, member, older]
                else:
                    _cut(patching, plane, planes[used])
                    number, used = used, used + 1
                numbers[lane, member, channel] = number
                if remembers and seats[lane, agent]:
                    recent_numbers[lane, member, channel] = number
                    _copy(plane, recent[lane, agent, channel])
    return used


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
