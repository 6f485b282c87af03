"""The solution of a game, with every answer checked by what a player could gain by leaving it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.game import TOLERANCE, Game, Stakes, matrix_game
from teamlens.core.plain import PlainData
from teamlens.solvers import matrix
from teamlens.solvers.appraisal import (
    best_response_values,
    independent_play,
    strategies_in,
    values_of,
)
from teamlens.solvers.stochastic import equilibrium_play
from teamlens.solvers.vertices import extreme_equilibria

MOST_LISTED = 1_000


class Correlated(PlainData):
    chances: list[float]
    """By joint action, with the last player's action varying fastest."""
    payoffs: list[float]
    gap: float


class Opening(PlainData):
    state: list[float]
    """As the first player observes it."""
    chance: float
    values: list[float]
    strategies: list[list[float]]


class GameSolution(PlainData):
    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    stakes: Stakes
    states: int
    gamma: float
    equilibria: list[list[list[float]]]
    """Nash equilibria, each a strategy per player, the highest total payoff first. For a
    stochastic game: one, as it is played at the first opening."""
    payoffs: list[list[float]]
    gaps: list[float]
    """By equilibrium: the most that any player could gain by leaving it."""
    coverage: str
    """Which equilibria are listed."""
    value: float | None
    """To the first player, in a zero-sum or common-payoff game."""
    correlated: Correlated | None = None
    """The one of highest total payoff, unless the game is too large."""
    openings: list[Opening] = []  # noqa: RUF012 (Pydantic copies it)


class Targets(NamedTuple):
    """The known equilibria of a game, one to a row."""

    values: Array
    """By player."""
    strategies: Array
    """Of a matrix game: every player's, side by side."""

    def undominated_floor(self, player: int) -> float | None:
        """Its least value in an equilibrium that no other improves on for everyone."""
        gaps = self.values[:, None] - self.values
        noise = 1e-9 * np.abs(self.values).max(initial=0)
        is_beaten = ((gaps >= -noise).all(axis=2) & (gaps > noise).any(axis=2)).any(axis=0)
        return float(self.values[~is_beaten, player].min()) if len(self.values) else None


@lru_cache(4)
def targets_in(game: Game) -> Targets:
    players = len(game.players)
    if game.is_static:
        found = nash_equilibria(game.payoffs)[0]
        values = np.reshape([_payoffs_at(game.payoffs, each) for each in found], (-1, players))
        return Targets(values, np.reshape([*map(np.hstack, found)], (-1, sum(game.sizes))))
    values = values_of(game, one_equilibrium(game)[None])
    # Value iteration finds one equilibrium, and a general-sum game may have others of other values.
    return Targets(values[: game.stakes != "general-sum"], np.zeros((0, 0)))


def solve_game(game: Game) -> GameSolution:
    return _solve_matrix(game) if game.is_static else _solve_stochastic(game)


def nash_equilibria(payoffs: Array) -> tuple[list[list[Array]], str]:
    """Of a matrix game, the highest total payoff first; and which ones those are."""
    sizes, coverage = payoffs.shape[1:], "all the extreme ones"
    found = extreme_equilibria(*payoffs) if len(payoffs) == 2 else None
    if found is None:
        pure = matrix.pure_equilibria(payoffs)[: MOST_LISTED + 1]
        found, coverage = [matrix.as_strategies(each, sizes) for each in pure], "the pure ones"
        if not found and len(payoffs) == 2:
            found = [
                strategies_in(
                    equilibrium_play(matrix_game([[""] * size for size in sizes], payoffs))[0],
                    sizes,
                )
            ]
            coverage = "one, as the game is too large to find all"
    if len(found) > MOST_LISTED:
        coverage = f"the best {MOST_LISTED:,} of {coverage}"
    found = sorted(found, key=lambda each: -round(sum(_payoffs_at(payoffs, each)), 9))[:MOST_LISTED]
    return [each for each in found if matrix.is_equilibrium(payoffs, each)], coverage


def best_equilibrium(payoffs: Array) -> list[Array]:
    """The first of those, or for more than two players a mixed one where there is no other."""
    return next(iter(nash_equilibria(payoffs)[0]), None) or matrix.searched_equilibrium(payoffs)


@lru_cache(4)
def one_equilibrium(game: Game) -> Array:
    """By state: the chance of each joint action, which the players draw independently."""
    if game.is_static:
        return independent_play(best_equilibrium(game.payoffs))[None]
    play = equilibrium_play(game)
    reach = np.abs(game.branches.rewards).max() / (1 - game.gamma)
    if not _gap(game, play) <= TOLERANCE * reach:
        raise TeamlensError("Value iteration does not settle on an equilibrium of this game.")
    return play


def _solve_matrix(game: Game) -> GameSolution:
    (found, coverage), correlated = nash_equilibria(game.payoffs), None
    if (chances := matrix.best_correlated(game.payoffs)) is not None:
        earned = game.payoffs.reshape(len(game.players), -1) @ chances
        gap = _gap(game, chances[None])
        correlated = Correlated(chances=chances.tolist(), payoffs=earned.tolist(), gap=gap)
    gaps = [matrix.gains_from_deviating(game.payoffs, each).max() for each in found]
    payoffs = [_payoffs_at(game.payoffs, each) for each in found]
    solution = _solution(game, found, payoffs, gaps, coverage)
    return solution.model_copy(update={"correlated": correlated})


def _solve_stochastic(game: Game) -> GameSolution:
    play, openings = one_equilibrium(game), []
    for state in np.flatnonzero(game.start).tolist():
        opening = Opening(
            state=game.observations[state, 0].tolist(),
            chance=game.start[state],
            values=values_of(game.starting_at(state), play[None])[0].tolist(),
            strategies=[each.tolist() for each in strategies_in(play[state], game.sizes)],
        )
        openings.append(opening)
    first, payoffs = [*map(np.array, openings[0].strategies)], values_of(game, play[None]).tolist()
    solution = _solution(game, [first], payoffs, [_gap(game, play)], "one")
    return solution.model_copy(update={"openings": openings})


def _solution(
    game: Game,
    found: list[list[Array]],
    payoffs: list[list[float]],
    gaps: list[float],
    coverage: str,
) -> GameSolution:
    return GameSolution(
        players=game.players,
        actions=game.actions,
        stakes=game.stakes,
        states=len(game.start),
        gamma=game.gamma,
        equilibria=[[own.tolist() for own in each] for each in found],
        payoffs=payoffs,
        gaps=gaps,
        coverage=coverage,
        value=payoffs[0][0] if payoffs and game.stakes != "general-sum" else None,
    )


def _payoffs_at(payoffs: Array, strategies: list[Array]) -> list[float]:
    return [
        float(own @ matrix.action_values(payoffs, strategies, player))
        for player, own in enumerate(strategies)
    ]


def _gap(game: Game, play: Array) -> float:
    gains = best_response_values(game, play[None]) - values_of(game, play[None])
    return max(float(gains.max()), 0.0)
