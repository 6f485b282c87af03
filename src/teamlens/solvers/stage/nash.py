"""One Nash equilibrium of a stage game."""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.game import TOLERANCE
from teamlens.core.kernels import called, inlined
from teamlens.core.streams import Key
from teamlens.solvers.stage.game import Stage, extent, play_apart, play_only
from teamlens.solvers.stage.pivoting import (
    FIRST_COLUMN,
    FIRST_ROW,
    LABEL,
    NO_ROW,
    begin,
    leaving_row,
    pivot,
    read_mixture,
)

SELECTIONS = ("best", "first", "second")
BEST, FIRST, SECOND = range(3)
NONE = -1
_MOST_WORK = 4_000_000_000
"""Entries pivoted, after which a large game is given up."""


class Nash(NamedTuple):
    """For two players. BEST is the pure equilibrium of highest total payoff, if there is one.
    FIRST and SECOND count the different ones that Lemke and Howson's paths end in."""

    selection: int = BEST
    order: Array = np.arange(2)

    def program_size(self, sizes: tuple[int, ...]) -> tuple[int, int]:
        return sizes[1], sizes[0]


def nash(method: Nash, stage: Stage, count: int, player: int, luck: Key) -> bool:
    rows, columns, selection = stage.sizes[0], stage.sizes[1], method.selection
    pure = best_pure(stage, rows * columns) if selection == BEST else NONE
    if pure != NONE:
        play_only(stage, rows * columns, pure)
        return True
    is_found = False
    for label in range(
        min(rows + columns, 1 + _MOST_WORK // (count * _longest_path(rows, columns)))
    ):
        if _lemke_howson(stage, rows, columns, label) and _is_stable(stage, rows, columns):
            is_another = is_found and _is_new(stage, rows, columns)
            play_apart(stage, rows, columns)
            if selection != SECOND or is_another:
                return True
            is_found = True
    return is_found


@called
def best_pure(stage: Stage, count: int) -> int:
    """The first pure equilibrium of highest total payoff, or NONE."""
    chosen, most = NONE, -np.inf
    for cell in range(count):
        total = total_payoff(stage, cell)
        if total > most and _is_pure_equilibrium(stage, count, cell):
            chosen, most = cell, total
    return chosen


@inlined
def total_payoff(stage: Stage, cell: int) -> float:
    total = 0.0
    for player in range(len(stage.sizes)):
        total += stage.payoffs[player, cell]
    return total


@inlined
def _is_pure_equilibrium(stage: Stage, count: int, cell: int) -> bool:
    stride = count
    for player, size in enumerate(stage.sizes):
        stride //= size
        first = cell - cell // stride % size * stride
        for action in range(size):
            if stage.payoffs[player, first + action * stride] > stage.payoffs[player, cell]:
                return False
    return True


@inlined
def _longest_path(rows: int, columns: int) -> int:
    """Paths differ widely in length, so trying another beats following a long one."""
    return 200 + 4 * (rows + columns)


@called
def _lemke_howson(stage: Stage, rows: int, columns: int, missing: int) -> bool:
    """Tableau 0 holds the row player's strategy, and tableau 1 the column player's."""
    tableaus, sizes = stage.tableaus, (rows, columns)
    begin(tableaus[0], columns, rows, rows, 0)
    begin(tableaus[1], rows, columns, 0, rows)
    for side in range(2):
        payoffs = stage.payoffs[1 - side, : rows * columns]
        low, span = extent(payoffs)
        for row, column in np.ndindex(rows, columns):
            theirs, own = (row, column) if side else (column, row)
            scaled = 1 + (payoffs[row * columns + column] - low) / span
            tableaus[side][FIRST_ROW + theirs, FIRST_COLUMN + own] = scaled
    side, entering = int(missing >= rows), missing
    for _ in range(_longest_path(rows, columns)):
        tableau, column = tableaus[side], FIRST_COLUMN
        while column < FIRST_COLUMN + sizes[side] - 1 and tableau[LABEL, column] != entering:
            column += 1
        row = leaving_row(tableau, sizes[1 - side], column)
        if row == NO_ROW:
            return False
        entering = int(tableau[row, LABEL])
        pivot(tableau, sizes[1 - side], sizes[side], row, column)
        side = 1 - side
        if entering == missing:
            read_mixture(tableaus[0], columns, 0, stage.mixtures[0, :rows])
            read_mixture(tableaus[1], rows, rows, stage.mixtures[1, :columns])
            return True
    return False


@called
def _is_stable(stage: Stage, rows: int, columns: int) -> bool:
    sizes, strides = (rows, columns), (columns, 1)
    for side in range(2):
        payoffs, best, mean = stage.payoffs[side, : rows * columns], -np.inf, 0.0
        for own in range(sizes[side]):
            earned = 0.0
            for theirs in range(sizes[1 - side]):
                cell = own * strides[side] + theirs * strides[1 - side]
                earned += stage.mixtures[1 - side, theirs] * payoffs[cell]
            best, mean = max(best, earned), mean + stage.mixtures[side, own] * earned
        if not best - mean <= TOLERANCE * extent(payoffs)[1] + 1e-14 * abs(mean):
            return False
    return True


@inlined
def _is_new(stage: Stage, rows: int, columns: int) -> bool:
    change = 0.0
    for row, column in np.ndindex(rows, columns):
        chance = stage.mixtures[0, row] * stage.mixtures[1, column]
        change += abs(chance - stage.chances[row * columns + column])
    return change > TOLERANCE
