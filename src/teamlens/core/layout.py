"""Where an observation describes the agent itself, its teammates and other entities."""

from typing import Literal

from teamlens.core.plain import PlainData


class Rows(PlainData):
    """`count` consecutive rows of `width` numbers, from index `start` of the flat observation."""

    name: str
    start: int
    width: int
    count: int = 1
    position: tuple[int, int] | None = None
    """The columns of x and y. Other entities' positions are relative to the observer."""
    heading: tuple[int, int] | None = None
    """The columns of a unit vector, in the world's axes."""
    distance: tuple[int, float] | None = None
    """A column that holds the length of the position, and the factor on that length."""
    values: tuple[int, ...] = ()
    """Further columns that matter, such as health."""
    present: Literal["always", "nonzero"] = "always"
    """With `nonzero`, a row of zeros means that no entity is there."""
    ranked: bool = False
    """The order of the rows carries meaning, such as oldest first."""
    all_kept: bool = False
    """A learner attends to every row, however many there are."""
    agents: tuple[str, ...] = ()
    """The agents that the rows describe, in order. Without a row for the observer, one more name
    than rows."""
    about_teammates: bool = False
    """The rows describe teammates, but no fixed ones: the nearest, say, or a summary of all."""


class Layout(PlainData):
    own: Rows
    others: tuple[Rows, ...] = ()
    scale: tuple[float, float] = (1.0, 1.0)
    """Factors for x and y that give both one unit, in which the world is about 1 across."""

    @classmethod
    def flat(cls, size: int) -> "Layout":
        """The layout of an observation about which nothing is known."""
        return cls(own=Rows(name="observation", start=0, width=size, values=tuple(range(size))))
