"""Hu and Wellman's two grid games (2003). Both players start in the bottom corners."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from teamlens.core.game import Game
from teamlens.core.settings import Settings
from teamlens.envs.games.board import MOVES, BoardEnv, Cell, cells_in, is_inside, moved
from teamlens.envs.games.writing import Result, State, stochastic_game

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist

SHAPE, STARTS = (3, 3), ((2, 0), (2, 2))
OUTCOMES = ("timeout", "A arrives", "B arrives", "both arrive")
_NORTH, _PRIZE, _BUMP = 0, 100, -1


class GridGameSettings(Settings):
    time_limit: int = Field(50, ge=1, le=10**6, description="Steps in an episode.")


class GridGame(BoardEnv):
    settings_type = GridGameSettings
    default_learner = "nash-q"
    default_steps = 200_000
    goals: ClassVar[tuple[Cell, Cell]]
    barrier: ClassVar[float]
    """The chance that a move north from a start fails."""

    @classmethod
    def shape(cls, settings: GridGameSettings) -> Cell:
        return SHAPE

    @classmethod
    def write(cls, settings: GridGameSettings) -> Game:
        start: dict[State, float] = {(*STARTS[0], *STARTS[1]): 1.0}
        moves = tuple(MOVES)[:4]
        return stochastic_game(("A", "B"), moves, start, cls._step, 0.99, OUTCOMES, _stays_inside)

    def artist(self, lane: int) -> "Artist":
        from teamlens.envs.games.artists import GridGameArtist

        return GridGameArtist(self, lane)

    @classmethod
    def _step(cls, state: State, actions: tuple[int, ...]) -> Iterator[Result]:
        cells = cells_in(state)
        for (first, a), (second, b) in product(*map(cls._tries, cells, actions)):
            arrived = (first == cls.goals[0], second == cls.goals[1])
            if any(arrived):
                prizes = tuple(_PRIZE * each for each in arrived)
                yield Result(a * b, None, prizes, arrived[0] + 2 * arrived[1])
            elif first == second:
                yield Result(a * b, state, (_BUMP, _BUMP))
            else:
                yield Result(a * b, (*first, *second), (0, 0))

    @classmethod
    def _tries(cls, cell: Cell, action: int) -> list[tuple[Cell, float]]:
        if cls.barrier and cell in STARTS and action == _NORTH:
            return [(moved(cell, action), 1 - cls.barrier), (cell, cls.barrier)]
        return [(moved(cell, action) if is_inside(moved(cell, action), SHAPE) else cell, 1)]


class GridGame1(GridGame):
    """Two players cross a 3 × 3 grid to opposite corners without colliding (Hu and Wellman)."""

    goals, barrier = ((0, 2), (0, 0)), 0


class GridGame2(GridGame):
    """Two players race to one goal, by the middle or past a barrier (Hu and Wellman)."""

    goals, barrier = ((0, 1), (0, 1)), 0.5


def _stays_inside(state: State, player: int, action: int) -> bool:
    return is_inside(moved(cells_in(state)[player], action), SHAPE)
