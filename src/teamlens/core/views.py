"""Discrete views: how an observation becomes one of a finite number of states, for tables."""

from math import prod
from typing import Self

from pydantic import Field, model_validator

from teamlens.core.plain import PlainData


class Factor(PlainData):
    """One part of a discrete state. A value outside its range counts as the nearest end."""

    name: str
    column: int = Field(ge=0)
    """In the flat observation."""
    size: int = Field(ge=1)
    low: float = 0.0
    high: float | None = None
    """The range from `low` is cut into `size` equal bins. By default each is 1 wide."""
    hots: int = Field(default=0, ge=0)
    """If set, this many columns hold a one-hot, and a further value stands for none."""

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if (self.high is not None and self.high <= self.low) or 0 < self.hots < self.size - 1:
            raise ValueError(f"the factor {self.name!r} has more values than its range or columns")
        return self


class View(PlainData):
    name: str
    factors: tuple[Factor, ...]
    complexity: int | None = Field(default=None, ge=0)
    """A column that tells how hard the present world is, from 0 to 1."""

    @property
    def states(self) -> int:
        return prod(factor.size for factor in self.factors)

    @property
    def reach(self) -> int:
        """It reads no column from this one on."""
        ends = (factor.column + max(factor.hots, 1) for factor in self.factors)
        return max((*ends, 1 + (self.complexity or 0)))
