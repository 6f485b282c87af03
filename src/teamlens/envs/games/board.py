"""What the two-player games on a board share. A state begins with each player's row and column."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from teamlens.core.arrays import Array
from teamlens.core.spec import Spec
from teamlens.envs.games.env import GameEnv

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist

MOVES = {"north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1), "stand": (0, 0)}
STEPS = tuple(MOVES.values())
Cell = tuple[int, int]


def moved(cell: Cell, action: int) -> Cell:
    return cell[0] + STEPS[action][0], cell[1] + STEPS[action][1]


def is_inside(cell: Cell, shape: Cell) -> bool:
    return 0 <= cell[0] < shape[0] and 0 <= cell[1] < shape[1]


def cells_in(state: Any) -> list[Cell]:
    return [(state[0], state[1]), (state[2], state[3])]


class BoardEnv(GameEnv):
    @classmethod
    @abstractmethod
    def shape(cls, settings: Any) -> Cell: ...

    @abstractmethod
    def artist(self, lane: int) -> "Artist": ...

    @classmethod
    def declare(cls, settings: Any) -> Spec:
        places = {"features": ("x", "y"), "extent": cls.shape(settings)[::-1], "is_grid": True}
        return super().declare(settings).model_copy(update=places)

    def state_in(self, lane: int) -> list[int]:
        return [int(each) for each in self.game.observations[self.states[lane], 0, 1:]]

    def features(self, features: Array, contexts: Array) -> None:
        cells = self.game.observations[self.states, 0, 1:5].reshape(-1, 2, 2)
        features[..., 0] = cells[..., 1] + 0.5
        features[..., 1] = self.shape(self.settings)[0] - cells[..., 0] - 0.5
