"""The mixture that guarantees most, against opponents who all want it to earn least."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import inlined, unsigned
from teamlens.core.streams import Key
from teamlens.solvers.stage.game import Stage, extent, play_apart
from teamlens.solvers.stage.pivoting import (
    FIRST_COLUMN,
    FIRST_ROW,
    GAIN,
    LABEL,
    begin,
    maximise,
    normalise,
    read_mixture,
)


class Maximin(NamedTuple):
    order: Array
    friends: int
    """So many come first in the order, and choose together."""

    def program_size(self, sizes: tuple[int, ...]) -> tuple[int, int]:
        rows = prod(sizes[player] for player in self.order[: self.friends])
        return rows, prod(sizes) // rows


def friends_first(players: int, friends: Sequence[int]) -> Maximin:
    foes = (each for each in range(players) if each not in friends)
    return Maximin(np.array([*sorted(friends), *foes]), len(friends))


def maximin(method: Maximin, stage: Stage, count: int, player: int, luck: Key) -> bool:
    rows = 1
    for place in range(method.friends):
        rows *= stage.sizes[place]
    columns = count // rows
    matrix = stage.payoffs[0, : rows * columns]
    ours, theirs = stage.mixtures[0, :rows], stage.mixtures[1, :columns]
    if not _find_saddle(matrix, ours, theirs):
        tableau, (low, span) = stage.tableaus[0], extent(matrix)
        begin(tableau, rows, columns, 0, rows)
        for row in range(unsigned(rows)):
            for column in range(unsigned(columns)):
                scaled = 1 + (matrix[unsigned(row * columns + column)] - low) * (1 / span)
                tableau[FIRST_ROW + row, FIRST_COLUMN + column] = scaled
        if not maximise(tableau, rows, columns):
            return False
        read_mixture(tableau, rows, rows, theirs)
        ours[:] = 0
        for column in range(FIRST_COLUMN, FIRST_COLUMN + columns):  # the dual solution
            if tableau[LABEL, column] < rows:
                ours[int(tableau[LABEL, column])] = max(0.0, -tableau[GAIN, column])
    normalise(ours)
    normalise(theirs)
    play_apart(stage, rows, columns)
    return True


@inlined
def _find_saddle(matrix: Array, ours: Array, theirs: Array) -> bool:
    """If pure strategies will do, mark every one of them."""
    floor, ceiling = -np.inf, np.inf
    theirs[:] = -np.inf
    for row in range(len(ours)):
        least = np.inf
        for column in range(len(theirs)):
            payoff = matrix[unsigned(row * len(theirs) + column)]
            least, theirs[column] = min(least, payoff), max(theirs[column], payoff)
        ours[row], floor = least, max(floor, least)
    for most in theirs:
        ceiling = min(ceiling, most)
    for row in range(len(ours)):
        ours[row] = ours[row] == floor
    for column in range(len(theirs)):
        theirs[column] = theirs[column] == ceiling
    return floor == ceiling
