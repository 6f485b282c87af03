"""The solution of a game, with every answer checked by what a player could gain by leaving it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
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
    state_values,
    strategies_in,
    values_of,
)
from teamlens.solvers.stochastic import equilibrium_play
from teamlens.solvers.vertices import exact_minimax, extreme_equilibria

MOST_LISTED, _MOST_CHECKED, _MOST_EXACT_PAYOFFS = 1_000, 50_000_000, 2_500
ALL, PURE = "all the extreme ones", "the pure ones"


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
    """The one of highest total payoff, unless the game is too large or too ill-scaled."""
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
    return _nash_equilibria(payoffs.astype(float).tobytes(), payoffs.shape)


@lru_cache(4)
def _nash_equilibria(content: bytes, shape: tuple[int, ...]) -> tuple[list[list[Array]], str]:
    payoffs, coverage = np.frombuffer(content).reshape(shape), ALL
    limits = matrix.tolerances(payoffs)

    def passes(strategies: list[Array]) -> bool:
        return bool((matrix.gains_from_deviating(payoffs, strategies) <= limits).all())

    found = extreme_equilibria(*payoffs) if len(payoffs) == 2 else None
    if found is None:
        pure = matrix.pure_equilibria(payoffs)[
            : min(MOST_LISTED, _MOST_CHECKED // payoffs.size) + 1
        ]
        found, coverage = [matrix.as_strategies(each, shape[1:]) for each in pure], PURE
        if not found and len(payoffs) == 2:
            found = list(islice(filter(passes, _candidates(payoffs)), 1))
            coverage = f"{'one' if found else 'none'} found; the game is too large to find all"
    if len(found) > (most := min(MOST_LISTED, _MOST_CHECKED // payoffs.size)):
        coverage = f"the best {most:,} of {coverage}"
    found = sorted(found, key=lambda each: -round(sum(_payoffs_at(payoffs, each)), 9))[:most]
    return [*filter(passes, found)], coverage


def _candidates(payoffs: Array) -> Iterator[list[Array]]:
    game = matrix_game([[""] * size for size in payoffs.shape[1:]], payoffs)
    if (play := equilibrium_play(game)[0]).any():
        yield strategies_in(play, game.sizes)
    if game.stakes == "zero-sum":
        yield matrix.minimax_by_highs(payoffs)
        if payoffs[0].size <= _MOST_EXACT_PAYOFFS:
            yield exact_minimax(payoffs[0])


def best_equilibrium(payoffs: Array) -> list[Array]:
    """The first of those, or for more than two players a mixed one where there is no other."""
    if found := nash_equilibria(payoffs)[0]:
        return found[0]
    if len(payoffs) == 2:
        raise TeamlensError("No equilibrium of this game was found: it is too large.")
    return matrix.searched_equilibrium(payoffs)


@lru_cache(4)
def one_equilibrium(game: Game) -> Array:
    """By state: the chance of each joint action, which the players draw independently."""
    if game.is_static:
        return independent_play(best_equilibrium(game.payoffs))[None]
    play = equilibrium_play(game)
    reach = np.abs(game.branches.rewards).max() / (1 - game.gamma)
    if not _gains(game, play).max() <= TOLERANCE * reach:
        raise TeamlensError("Value iteration does not settle on an equilibrium of this game.")
    return play


def _solve_matrix(game: Game) -> GameSolution:
    (found, coverage), correlated = nash_equilibria(game.payoffs), None
    # Where the total is constant, no correlation can improve on a Nash equilibrium.
    is_constant = game.stakes == "zero-sum" and found
    chances = independent_play(found[0]) if is_constant else matrix.best_correlated(game.payoffs)
    if chances is not None:
        earned, gains = game.rewards_by_player @ chances, _gains(game, chances[None])
        if (gains <= 10 * matrix.tolerances(game.payoffs)).all():
            correlated = Correlated(
                chances=chances.tolist(), payoffs=earned.tolist(), gap=gains.max()
            )
    gaps = [matrix.gains_from_deviating(game.payoffs, each).max() for each in found]
    payoffs = [_payoffs_at(game.payoffs, each) for each in found]
    solution = _solution(game, found, payoffs, gaps, coverage)
    return solution.model_copy(update={"correlated": correlated})


def _solve_stochastic(game: Game) -> GameSolution:
    play, openings = one_equilibrium(game), []
    values = state_values(game, play[None])[0]
    for state in np.flatnonzero(game.start).tolist():
        opening = Opening(
            state=game.observations[state, 0].tolist(),
            chance=game.start[state],
            values=values[:, state].tolist(),
            strategies=[each.tolist() for each in strategies_in(play[state], game.sizes)],
        )
        openings.append(opening)
    first, payoffs = [*map(np.array, openings[0].strategies)], values_of(game, play[None]).tolist()
    solution = _solution(game, [first], payoffs, [_gains(game, play).max()], "one")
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


def _gains(game: Game, play: Array) -> Array:
    gains: Array = best_response_values(game, play[None]) - values_of(game, play[None])
    return gains.ravel().clip(0)
