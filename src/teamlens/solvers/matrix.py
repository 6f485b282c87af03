"""Equilibria of a matrix game, given as payoffs by player and then by each player's action."""

from math import prod

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.game import TOLERANCE, typical_spread

MOST_INCENTIVE_TERMS = 150_000
_SEARCHED_PAYOFFS = 200_000
_IN_TIME = {"time_limit": 10.0}
"""Payoffs that differ hugely in size can keep HiGHS going for hours."""


def action_values(payoffs: Array, strategies: list[Array], player: int) -> Array:
    """What each action of `player` earns against the others' strategies."""
    values: Array = np.moveaxis(payoffs[player], player, 0)
    for other in reversed(range(len(strategies))):
        values = values if other == player else values @ strategies[other]
    return values


def gains_from_deviating(payoffs: Array, strategies: list[Array]) -> Array:
    values = (action_values(payoffs, strategies, player) for player in range(len(payoffs)))
    return np.array([max(0, v.max() - v @ own) for v, own in zip(values, strategies, strict=True)])


def tolerances(payoffs: Array) -> Array:
    """By player: the largest gain that may be put down to rounding."""
    return np.array([TOLERANCE * typical_spread(own) + 1e-15 * abs(own).max() for own in payoffs])


def pure_equilibria(payoffs: Array) -> Array:
    """By equilibrium and player: the action. The highest total payoff comes first."""
    is_best = [own >= own.max(axis=player, keepdims=True) for player, own in enumerate(payoffs)]
    is_stable = np.all(is_best, axis=0)
    return np.argwhere(is_stable)[np.argsort(-payoffs.sum(axis=0)[is_stable], kind="stable")]


def as_strategies(actions: Array, sizes: tuple[int, ...]) -> list[Array]:
    return [1.0 * (np.arange(size) == own) for own, size in zip(actions, sizes, strict=True)]


def searched_equilibrium(payoffs: Array) -> list[Array]:
    """For any number of players, by least squares from seeded starts: each action must be unused
    or a best response, which is Fischer and Burmeister's equation."""
    from scipy.optimize import least_squares

    unit, sizes, rng = _standardised(payoffs), payoffs.shape[1:], np.random.default_rng(0)

    def residuals(point: Array) -> Array:
        *strategies, values = np.split(point, np.cumsum(sizes))
        losses = [value - action_values(unit, strategies, n) for n, value in enumerate(values)]
        unused, lost = np.concatenate(strategies), np.concatenate(losses)
        sums = [own.sum() - 1 for own in strategies]
        return np.append(np.hypot(unused, lost) - unused - lost, sums)

    for _ in range(np.clip(_SEARCHED_PAYOFFS // payoffs.size, 3, 200)):
        start = np.concatenate([*(rng.dirichlet(np.ones(n)) for n in sizes), np.ones(len(sizes))])
        point = least_squares(residuals, start, method="lm", xtol=1e-14, ftol=1e-14).x.clip(1e-300)
        strategies = [own / own.sum() for own in np.split(point, np.cumsum(sizes))[:-1]]
        if (gains_from_deviating(payoffs, strategies) <= tolerances(payoffs)).all():
            return strategies
    raise TeamlensError("No equilibrium of this game was found.")


def minimax_by_highs(payoffs: Array) -> list[Array]:
    """Of a zero-sum game. Slower than our own simplex, and surer where payoffs differ hugely."""
    from scipy.optimize import linprog

    own, (rows, columns) = _standardised(payoffs)[0], payoffs.shape[1:]
    limits, bounds = (
        np.column_stack([-own.T, np.ones(columns)]),
        [(0, None)] * rows + [(None, None)],
    )
    solved = linprog(
        [0] * rows + [-1],
        limits,
        np.zeros(columns),
        [[1] * rows + [0]],
        [1],
        bounds,
        options=_IN_TIME,
    )
    mixtures = (
        (solved.x[:-1], -solved.ineqlin.marginals) if solved.success else map(np.ones, own.shape)
    )
    return [each.clip(0) / each.clip(0).sum() for each in mixtures]


def best_correlated(payoffs: Array) -> Array | None:
    """The correlated equilibrium of highest total payoff, by joint action. None if not found."""
    from scipy import sparse
    from scipy.optimize import linprog

    sizes, total = payoffs.shape[1:], payoffs.sum(axis=0).ravel()
    if len(pure := pure_equilibria(payoffs)):
        best = np.ravel_multi_index(pure[0], sizes)
        if total[best] == total.max():
            return as_strategies(np.array([best]), (len(total),))[0]
    if prod(sizes) * sum(sizes) > MOST_INCENTIVE_TERMS:
        return None
    blocks = []
    for player, own in enumerate(_standardised(payoffs)):
        cells = np.moveaxis(np.arange(len(total)).reshape(sizes), player, 0).reshape(
            sizes[player], -1
        )
        earned = own.ravel()[cells]
        gains = sparse.block_diag([earned - advised for advised in earned], "csc")
        blocks.append(gains[:, np.argsort(cells.ravel())])
    incentives, weights = sparse.vstack(blocks), _standardised(total[None])[0]
    limits = np.zeros(incentives.shape[0])
    solved = linprog(-weights, incentives, limits, np.ones((1, len(total))), [1], options=_IN_TIME)
    return solved.x.clip(0) / solved.x.clip(0).sum() if solved.success else None


def _standardised(payoffs: Array) -> Array:
    return np.array([(own - np.median(own)) / typical_spread(own) for own in payoffs])
