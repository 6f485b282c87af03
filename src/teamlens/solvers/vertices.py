"""Every extreme Nash equilibrium of a two-player game, degenerate or not, from the vertices of
the two best-response polytopes (Mangasarian, 1964)."""

import numpy as np

from teamlens.core.arrays import Array

MOST_ACTIONS, MOST_BASES = 40, 60_000
"""Of both players together, and in one polytope."""
_ZERO = 1e-10
_PAIRS_AT_A_TIME, _BASES_AT_A_TIME = 4_000_000, 2_000


def extreme_equilibria(row_payoffs: Array, column_payoffs: Array) -> list[list[Array]] | None:
    """None if there are too many vertices to walk through."""
    rows, columns = row_payoffs.shape
    if rows + columns > MOST_ACTIONS:
        return None
    if (first := _vertices(column_payoffs.T)) is None or (second := _vertices(row_payoffs)) is None:
        return None
    # By the row player's actions and then the column player's: played, or no best response.
    ours, theirs = _bits(first > _ZERO), _bits(np.roll(second, rows, axis=1) > _ZERO)
    pairs, step = [], max(1, _PAIRS_AT_A_TIME // len(theirs))
    for start in range(0, len(ours), step):
        pairs += (
            np.argwhere(ours[start : start + step, None] & theirs == 0) + np.array([start, 0])
        ).tolist()
    strategies = ([first[x, :rows], second[y, :columns]] for x, y in pairs)
    return [[each / each.sum() for each in pair] for pair in strategies if pair[0].any()]


def _vertices(payoffs: Array) -> Array | None:
    """Of `payoffs @ x ≤ 1` and `x ≥ 0`, with the payoffs made positive: x, then the slacks."""
    rows, columns = payoffs.shape
    system = np.hstack([1 + (payoffs - payoffs.min()) / (np.ptp(payoffs) or 1), np.eye(rows)])
    # The second right-hand side settles ties, so that each basis has one neighbour per variable.
    bounds = np.column_stack([np.ones(rows), np.random.default_rng(0).uniform(1, 2, rows)])
    seen = waiting = _bits(np.arange(columns + rows)[None] >= columns)
    points = []
    while len(waiting):
        now, waiting = waiting[:_BASES_AT_A_TIME], waiting[_BASES_AT_A_TIME:]
        is_basic = now[:, None] >> np.arange(columns + rows) & 1 == 1
        basic, free = (np.nonzero(each)[1].reshape(len(now), -1) for each in (is_basic, ~is_basic))
        sides = np.concatenate([np.tile(bounds, (len(now), 1, 1)), system.T[free].mT], axis=2)
        solved = np.linalg.solve(system.T[basic].mT, sides)
        points.append(np.zeros(is_basic.shape))
        points[-1][is_basic] = np.where(solved[..., 0] > _ZERO, solved[..., 0], 0).ravel()
        leaving = np.take_along_axis(basic, _leaving_rows(solved), axis=1)
        fresh = np.setdiff1d(now[:, None] ^ 1 << leaving ^ 1 << free, seen)
        seen, waiting = np.append(seen, fresh), np.append(waiting, fresh)
        if len(seen) > MOST_BASES:
            return None
    every = np.concatenate(points)
    distinct: Array = every[np.unique(_bits(every > 0), return_index=True)[1]]
    return distinct


def _leaving_rows(solved: Array) -> Array:
    """By basis and entering variable."""
    slopes = np.where(solved[..., 2:] > _ZERO, solved[..., 2:], np.nan)
    ratios = solved[..., :1].clip(0) / slopes
    is_tied = ratios <= np.nanmin(ratios, axis=1, keepdims=True) + _ZERO
    rows: Array = np.where(is_tied, solved[..., 1:2] / slopes, np.inf).argmin(axis=1)
    return rows


def _bits(flags: Array) -> Array:
    bits: Array = flags @ (1 << np.arange(flags.shape[1]))
    return bits
