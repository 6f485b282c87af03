"""Every extreme Nash equilibrium of a two-player game, degenerate or not, from the vertices of
the two best-response polytopes (Mangasarian, 1964).

Small games, and those whose payoffs differ hugely in size, are worked out in fractions.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.game import typical_spread

MOST_ACTIONS, _ALWAYS_EXACT = 40, 10
"""Of both players together."""
_MOST_ENTRIES, _MOST_EXACT_ENTRIES = 14_000_000, 300_000
"""In all the tableaus of one polytope."""
_WIDEST_INEXACT_RANGE, _ZERO, _PAIRS_AT_A_TIME = 1e3, 1e-10, 4_000_000


class _Bases(NamedTuple):
    tableaus: Array
    """By basis and row: the bound, a number that settles ties, and the free variables' slopes."""
    basic: Array
    free: Array


def extreme_equilibria(row_payoffs: Array, column_payoffs: Array) -> list[list[Array]] | None:
    """None if there are too many vertices to walk through."""
    rows, columns = row_payoffs.shape
    if rows + columns > MOST_ACTIONS:
        return None
    if (first := _vertices(column_payoffs.T)) is None or (second := _vertices(row_payoffs)) is None:
        return None
    # By the row player's actions and then the column player's: played, or no best response.
    ours, theirs = _bits(first > 0), _bits(np.roll(second, rows, axis=1) > 0)
    pairs, step = [], max(1, _PAIRS_AT_A_TIME // len(theirs))
    for start in range(0, len(ours), step):
        complete = np.argwhere(ours[start : start + step, None] & theirs == 0)
        pairs += [(first[start + x, :rows], second[y, :columns]) for x, y in complete.tolist()]
    return [[(own / own.sum()).astype(float) for own in pair] for pair in pairs if pair[0].any()]


def exact_minimax(payoffs: Array) -> list[Array]:
    """One equilibrium of a zero-sum game, from the row player's payoffs: a walk to the best vertex.
    Beside a huge penalty, it may need chances that floats take for rounding."""
    rows, columns = payoffs.shape
    table = _first_tableau(payoffs, is_exact=True)
    gains = np.array([0, 0, *[Fraction(-1)] * columns])
    bases = _first_basis(np.vstack([table, gains]), rows)
    while (gains := bases.tableaus[0, -1, 2:]).min() < 0:
        column = gains.argmin(0, keepdims=True)
        _pivoted(bases, _leaving_rows(bases.tableaus[:, :-1], 0)[0, column], column)
    weights = np.zeros((2, columns + rows), object)
    weights[0, bases.free[0]], weights[1, bases.basic[0]] = gains, bases.tableaus[0, :-1, 0]
    return [(own / own.sum()).astype(float) for own in (weights[0, columns:], weights[1, :columns])]


def _first_tableau(payoffs: Array, is_exact: bool) -> Array:
    rows = len(payoffs)
    table = np.column_stack(
        [np.ones(rows), np.random.default_rng(0).integers(10**8, 10**9, rows), payoffs]
    )
    table = np.frompyfunc(_as_meant, 1, 1)(table) if is_exact else table
    table[:, 2:] = 1 + (table[:, 2:] - table[:, 2:].min()) / (np.ptp(table[:, 2:]) or 1)
    return table


def _first_basis(table: Array, rows: int) -> _Bases:
    columns = table.shape[1] - 2
    return _Bases(table[None], np.arange(columns, columns + rows)[None], np.arange(columns)[None])


def _vertices(payoffs: Array) -> Array | None:
    """Of `payoffs @ x ≤ 1` and `x ≥ 0`, with the payoffs made positive: x, then the slacks."""
    rows, columns = payoffs.shape
    is_wide = np.ptp(payoffs) > _WIDEST_INEXACT_RANGE * typical_spread(payoffs)
    is_exact = is_wide or rows + columns <= _ALWAYS_EXACT
    zero, most = (0.0, _MOST_EXACT_ENTRIES) if is_exact else (_ZERO, _MOST_ENTRIES)
    table = _first_tableau(payoffs, is_exact)
    bases = _first_basis(table, rows)
    seen, points = (1 << bases.basic).sum(axis=1), []
    while len(bases.basic):
        bounds = bases.tableaus[..., 0]
        points.append(np.zeros((len(bounds), columns + rows), table.dtype))
        np.put_along_axis(points[-1], bases.basic, np.where(bounds > zero, bounds, 0), axis=1)
        leaving = _leaving_rows(bases.tableaus, zero)
        swapped = 1 << np.take_along_axis(bases.basic, leaving, axis=1) | 1 << bases.free
        neighbours, ways = np.unique(
            (1 << bases.basic).sum(axis=1)[:, None] ^ swapped, return_index=True
        )
        is_new = ~np.isin(neighbours, seen)
        if len(seen := np.append(seen, neighbours[is_new])) * payoffs.size > most:
            return None
        source, column = np.divmod(ways[is_new], columns)
        bases = _pivoted(_Bases(*(each[source] for each in bases)), leaving[source, column], column)
    every = np.concatenate(points)
    distinct: Array = every[np.unique(_bits(every > 0), return_index=True)[1]]
    return distinct


def _as_meant(number: float) -> Fraction:
    """The fraction or the decimal that was rounded to this."""
    simple = Fraction(number).limit_denominator(10**4)
    return simple if abs(simple - number) <= 4e-16 * abs(number) else Fraction(f"{number:.15g}")


def _leaving_rows(tableaus: Array, zero: float) -> Array:
    """By basis and entering variable."""
    rises = tableaus[..., 2:] > zero
    slopes = np.where(rises, tableaus[..., 2:], 1)
    ratios = np.where(rises, tableaus[..., :1] / slopes, np.inf)
    is_tied = ratios - ratios.min(axis=1, keepdims=True) <= zero
    rows: Array = np.where(is_tied, tableaus[..., 1:2] / slopes, np.inf).argmin(axis=1)
    return rows


def _pivoted(bases: _Bases, row: Array, column: Array) -> _Bases:
    """In place, with a row and a free variable for each basis."""
    (tableaus, basic, free), each = bases, np.arange(len(row))
    slopes = tableaus[each, :, 2 + column]
    tableaus[each, :, 2 + column] = 0
    tableaus[each, row, 2 + column] = 1
    leaving = tableaus[each, row] / slopes[each, row, None]
    tableaus -= slopes[..., None] * leaving[:, None]
    tableaus[each, row] = leaving
    basic[each, row], free[each, column] = free[each, column], basic[each, row]
    return bases


def _bits(flags: Array) -> Array:
    bits: Array = flags @ (1 << np.arange(flags.shape[1]))
    return bits
