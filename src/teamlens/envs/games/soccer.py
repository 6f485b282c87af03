"""Grid soccer, on Littman's pitch (1994) or Greenwald and Hall's (2003).

A state is each player's row and column, and who has the ball. A attacks the left goal.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from teamlens.core.game import Game
from teamlens.core.settings import Settings
from teamlens.envs.games.board import MOVES, BoardEnv, Cell, cells_in, is_inside, moved
from teamlens.envs.games.writing import Result, State, stochastic_game

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist

OUTCOMES = ("timeout", "A scores", "B scores", "draw")
DRAW = 3
_BY_SOLVING = {"lr": 0.8, "lr_schedule": "geometric", "epsilon_end": 0.5}
_BY_CLIMBING = {"delta": 0.1, "epsilon_end": 0.1}


class Pitch(NamedTuple):
    shape: Cell
    goals: tuple[tuple[Cell, ...], ...]
    """Where the ball scores for A, and for B."""
    start: Mapping[State, float]
    prize: float


PITCHES = {
    "littman": Pitch(
        (4, 5),
        (((1, -1), (2, -1)), ((1, 5), (2, 5))),
        {(1, 3, 2, 1, 0): 0.5, (1, 3, 2, 1, 1): 0.5},
        1,
    ),
    "greenwald": Pitch((2, 4), (((0, 0), (1, 0)), ((0, 3), (1, 3))), {(0, 2, 0, 1, 1): 1}, 100),
}


class SoccerSettings(Settings):
    pitch: Literal["littman", "greenwald"] = Field(
        "littman", description="4 × 5 with a goal beyond each end, or 2 × 4 with one at each end."
    )
    draws: float = Field(
        0, ge=0, lt=1, description="The chance that a step ends in a draw. Littman tests at 0.1."
    )
    time_limit: int = Field(100, ge=1, le=10**6, description="Steps in an episode.")


class Soccer(BoardEnv):
    """Two players and a ball on a grid, where any deterministic attack can be blocked."""

    settings_type = SoccerSettings
    default_learner = "minimax-q"
    default_steps = 1_000_000
    noop = (list(MOVES).index("stand"),)
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        **dict.fromkeys(("minimax-q", "nash-q", "correlated-q", "friend-or-foe-q"), _BY_SOLVING),
        **dict.fromkeys(("phc", "wolf-phc"), _BY_CLIMBING),
    }

    @classmethod
    def shape(cls, settings: SoccerSettings) -> Cell:
        return PITCHES[settings.pitch].shape

    @classmethod
    def write(cls, settings: SoccerSettings) -> Game:
        pitch = PITCHES[settings.pitch]
        step = partial(_step, pitch, settings.draws)
        outcomes = OUTCOMES if settings.draws else OUTCOMES[:DRAW]
        return stochastic_game(("A", "B"), tuple(MOVES), pitch.start, step, 0.9, outcomes)

    def artist(self, lane: int) -> "Artist":
        from teamlens.envs.games.artists import SoccerArtist

        return SoccerArtist(self, lane)


def _step(pitch: Pitch, draws: float, state: State, actions: tuple[int, ...]) -> Iterator[Result]:
    for order in ((0, 1), (1, 0)):
        yield _play(pitch, state, actions, order, (1 - draws) / 2)
    yield Result(draws, None, (0, 0), DRAW)


def _play(
    pitch: Pitch, state: State, actions: tuple[int, ...], order: tuple[int, int], chance: float
) -> Result:
    cells, holder = cells_in(state), state[4]
    for player in order:
        target = moved(cells[player], actions[player])
        is_shot = player == holder and target in pitch.goals[0] + pitch.goals[1]
        if target == cells[1 - player]:
            holder = 1 - player
        elif is_shot or is_inside(target, pitch.shape):
            cells[player] = target
        for scorer, prize in enumerate((pitch.prize, -pitch.prize)):
            if cells[holder] in pitch.goals[scorer]:
                return Result(chance, None, (prize, -prize), 1 + scorer)
    return Result(chance, (*cells[0], *cells[1], holder), (0, 0))
