"""The simplex method's parts, on a condensed tableau, for use inside kernels.

A tableau stands for `A x ≤ b` and `x ≥ 0` with `b ≥ 0`. Beside the bounds it carries a column of
arbitrary numbers, which settles ties in the ratio test, so degenerate games cannot make it cycle.
Library solvers allocate and take seconds to import, where learners solve a million tiny games.
"""

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import called, inlined, signed, unsigned
from teamlens.core.streams import Key, uniform

LABEL = 0
"""This row and this column tell which variable each column and each row stands for."""
GAIN, FIRST_ROW = 1, 2
BOUND, TIE_BREAK, FIRST_COLUMN = 1, 2, 3
NO_ROW = -1
_LEAST_PIVOT, _LEAST_GAIN, _TIE = 1e-9, 1e-11, 1e-11


def empty_tableau(rows: int, columns: int) -> Array:
    return np.zeros((FIRST_ROW + rows, FIRST_COLUMN + columns))


@inlined
def begin(tableau: Array, rows: int, columns: int, row_label: int, column_label: int) -> None:
    """Number the variables from the two labels on, with every bound and every gain at 1."""
    tableau[GAIN, BOUND] = tableau[GAIN, TIE_BREAK] = 0
    for row in range(rows):
        line = tableau[unsigned(FIRST_ROW + row)]
        line[LABEL], line[BOUND], line[TIE_BREAK] = row_label + row, 1, 1 + uniform(Key(0), row)
    for column in range(columns):
        place = unsigned(FIRST_COLUMN + column)
        tableau[LABEL, place], tableau[GAIN, place] = column_label + column, 1


@inlined
def leaving_row(tableau: Array, rows: int, column: int) -> int:
    chosen, least, least_tie_break = NO_ROW, np.inf, np.inf
    for row in range(unsigned(FIRST_ROW), unsigned(FIRST_ROW + rows)):
        entry = tableau[row, unsigned(column)]
        if entry > _LEAST_PIVOT:
            ratio, tie_break = max(tableau[row, BOUND], 0) / entry, tableau[row, TIE_BREAK] / entry
            if ratio < least - _TIE or (ratio <= least + _TIE and tie_break < least_tie_break):
                chosen, least, least_tie_break = signed(row), ratio, tie_break
    return chosen


@called
def pivot(tableau: Array, rows: int, columns: int, row: int, column: int) -> None:
    """Exchange the variables of `row` and `column`."""
    row, column = unsigned(row), unsigned(column)
    leaving, width = tableau[row], unsigned(FIRST_COLUMN + columns)
    inverse, leaving[column] = 1 / leaving[column], 1
    for place in range(unsigned(BOUND), width):
        leaving[place] *= inverse
    for other in range(unsigned(GAIN), unsigned(FIRST_ROW + rows)):
        line, factor = tableau[other], tableau[other, column]
        if other != row and factor != 0:
            line[column] = 0
            for place in range(unsigned(BOUND), width):
                line[place] -= factor * leaving[place]
    leaving[LABEL], tableau[LABEL, column] = tableau[LABEL, column], leaving[LABEL]


@called
def maximise(tableau: Array, rows: int, columns: int) -> bool:
    """False if rounding has led it astray."""
    for _ in range(50 * (rows + columns)):
        column, most = 0, _LEAST_GAIN
        for place in range(unsigned(FIRST_COLUMN), unsigned(FIRST_COLUMN + columns)):
            if tableau[GAIN, place] > most:
                column, most = signed(place), tableau[GAIN, place]
        if column == 0:
            return True
        row = leaving_row(tableau, rows, column)
        if row == NO_ROW:
            return False
        pivot(tableau, rows, columns, row, column)
    return False


@inlined
def read_mixture(tableau: Array, rows: int, first_label: int, mixture: Array) -> None:
    """The variables from `first_label` on, scaled to add up to 1."""
    mixture[:] = 0
    for row in range(unsigned(FIRST_ROW), unsigned(FIRST_ROW + rows)):
        place = int(tableau[row, LABEL]) - first_label
        if 0 <= place < len(mixture) and tableau[row, BOUND] > _TIE:
            mixture[place] = tableau[row, BOUND]
    normalise(mixture)


@inlined
def normalise(weights: Array) -> None:
    total = 0.0
    for weight in weights:
        total += weight
    scale = 1 / total
    for place in range(len(weights)):
        weights[place] *= scale
