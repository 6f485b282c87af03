"""How an agent's own observation and action, which may be nested, map onto a batch's arrays."""

from math import prod
from typing import Literal, Self, TypeAlias

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.plain import PlainData

Limits: TypeAlias = tuple[float | None, float | None]
"""None stands for no limit on that side."""

RANGES = ("lowest", "low", "middle", "high", "highest")


def range_of(amounts: Array, spans: Array) -> Array:
    """The index into RANGES of each amount. The last axis of `spans` holds a low and a high."""
    lows, highs = spans[..., 0], spans[..., 1]
    shares = (amounts - lows) / np.where(highs > lows, highs - lows, 1)
    ranges: Array = (len(RANGES) * shares).clip(0, len(RANGES) - 1).astype(np.int32)
    return ranges


class Head(PlainData):
    """One part of an action: a choice, or with `limits` an amount.

    An amount's choices are equal ranges of its `span`, so all that reads choices reads it too.
    """

    name: str
    choices: tuple[str, ...]
    limits: Limits | None = None

    @classmethod
    def counted(cls, name: str, size: int, start: int = 0) -> Self:
        return cls(name=name, choices=tuple(map(str, range(start, start + size))))

    @classmethod
    def continuous(cls, name: str, low: float | None, high: float | None) -> Self:
        return cls(name=name, choices=RANGES, limits=(low, high))

    @property
    def span(self) -> tuple[float, float]:
        """The limits, with an open side taken to lie 2 from the other. (0, 0) for a choice."""
        match self.limits:
            case None:
                return 0.0, 0.0
            case (float(low), float(high)):
                return (low, high) if low < high else (low - 1, high + 1)
            case (float(low), None):
                return low, low + 2
            case (None, float(high)):
                return high - 2, high
        return -1.0, 1.0


class Field(PlainData):
    """One array within an observation or an action."""

    kind: Literal["numbers", "choices", "image", "mask"]
    path: tuple[str | int, ...] = ()
    """The keys of dictionaries and the places in tuples that lead to it."""
    shape: tuple[int, ...] = ()
    dtype: str = "float32"
    at: int = 0
    """Its first number in the flat observation, its first image channel, or its first head."""
    limits: Limits = (None, None)
    sizes: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()
    """For each of its choices: how many values there are, and the first. Observed as one-hots."""
    channel_axis: int | None = None
    """Of an image. None if it is a single plane."""

    @property
    def count(self) -> int:
        return prod(self.shape)

    @property
    def channels(self) -> int:
        return 1 if self.channel_axis is None else self.shape[self.channel_axis]

    @property
    def picture_size(self) -> tuple[int, int]:
        height, width = (side for axis, side in enumerate(self.shape) if axis != self.channel_axis)
        return height, width
