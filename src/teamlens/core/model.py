"""A whole game written out, state by state, for exact solvers."""

from dataclasses import dataclass
from typing import Any

from teamlens.core.arrays import Array, Mask


@dataclass(frozen=True)
class Model:
    """A team picks one joint choice at each state, to raise the chance of reaching `goal`."""

    goal: str
    """The outcome."""
    transitions: Any
    """A sparse matrix from a state and choice (the choice varies fastest) to the next state."""
    wins: Array
    """By state and choice: the chance that this very step reaches the goal."""
    opposed: Mask
    """By state: an opponent picks here, to lower the chance."""
    start: Array
    """By state: the chance that an episode starts there."""
    openings: Array
    """If starts are chosen: the state, by the team's choice and then the opponent's; -1 if the
    two cannot go together."""
    time_limit: int
    steps_per_round: int = 1
