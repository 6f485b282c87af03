"""The best chance of reaching a goal in time, by backward induction on the joint state."""

from collections.abc import Callable, Iterator

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.model import Model
from teamlens.core.plain import PlainData

_ROUNDING = 1e-12


class Solution(PlainData):
    goal: str
    """The outcome that the team wants."""
    states: int
    time_limit: int
    best_rate: float
    """The highest share of episodes that can end in the goal, from the usual random starts."""
    forced_in: int | None
    """If the team picks its start, and the opponent then its own: the rounds within which the team
    is sure of the goal. None if it cannot be sure within the time limit."""


def solve_model(model: Model) -> Solution:
    values, forced_in = np.zeros(len(model.start)), None
    for steps, values in enumerate(chances_by_steps_left(model, _best(model)), 1):
        at_openings = np.where(model.openings < 0, 1, values[model.openings])
        if forced_in is None and at_openings.min(axis=1).max() > 1 - _ROUNDING:
            forced_in = -(-steps // model.steps_per_round)
    return Solution(
        goal=model.goal,
        states=len(values),
        time_limit=model.time_limit,
        best_rate=min(1.0, float(model.start @ values)),
        forced_in=forced_in,
    )


def chances_by_steps_left(model: Model, choose: Callable[[Array], Array]) -> Iterator[Array]:
    """Each state's chance of the goal with 1, 2, ... steps left, until more steps change nothing.

    `choose` turns the chances by state and choice into those by state.
    """
    values = np.zeros(len(model.start))
    for _ in range(model.time_limit):
        before = values
        values = choose(model.wins + (model.transitions @ values).reshape(model.wins.shape))
        yield values
        if np.array_equal(values, before):
            return


def _best(model: Model) -> Callable[[Array], Array]:
    if not model.opposed.any():
        return lambda chances: chances.max(axis=1)
    return lambda chances: np.where(model.opposed, chances.min(axis=1), chances.max(axis=1))
