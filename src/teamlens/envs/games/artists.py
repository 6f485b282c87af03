"""Draws the games on a board, and SysAdmin's ring."""

import math
from collections.abc import Iterable
from itertools import product
from typing import TYPE_CHECKING

from PIL import Image

from teamlens.core.batch import NO_EPISODE
from teamlens.core.drawing import Artwork, Stamp
from teamlens.core.sketch import Point, Sketch
from teamlens.envs.games.board import BoardEnv, Cell, cells_in
from teamlens.envs.games.grid_games import STARTS, GridGame
from teamlens.envs.games.soccer import PITCHES

if TYPE_CHECKING:
    from teamlens.envs.games.sysadmin import SysAdmin

_CELL, _RING_SIDE = 96, 480
_COLOURS = {"A": "#4aaef0", "B": "#f5a623"}
_SHADES = ("#27516e", "#6e5220")
_GROUND, _TILE, _GRASS, _WHITE = "#1b2029", "#2b3342", "#2f6b46", "#f2f4f8"
_STATUSES = ("#5fd38d", "#f5a623", "#e8603c")


class _BoardArtist:
    """The board has a margin of one cell to the left and the right."""

    def __init__(
        self, env: BoardEnv, lane: int, tile: str, goals: Iterable[Iterable[Cell]]
    ) -> None:
        self._env, self._lane = env, lane
        rows, columns = env.shape(env.settings)
        self._sketch = Sketch((columns + 2) * _CELL, (rows + 1) * _CELL, (0, 0), detail=2)
        self._sketch.box((0, 0), ((columns + 2) * _CELL, (rows + 1) * _CELL), _GROUND)
        for cell in product(range(rows), range(columns)):
            self._fill(cell, tile)
        for player, cells in enumerate(goals):
            for cell in cells:
                self._fill(cell, _SHADES[player], inset=3 + 14 * player * self.is_goal_shared)
        self.decorate(self._sketch)
        sprites = {name: _disc(30, colour) for name, colour in _COLOURS.items()}
        self.artwork = Artwork(
            self._sketch.finish(), sprites | {"ball": _disc(12, _WHITE)}, 3, _COLOURS
        )

    is_goal_shared = False

    def decorate(self, sketch: Sketch) -> None: ...

    def outcome(self) -> int:
        """0 while the game goes on."""
        batch = self._env.batch
        return 0 if batch.finished[self._lane] == NO_EPISODE else int(batch.outcome[self._lane])

    def _fill(self, cell: Cell, colour: str, inset: float = 2) -> None:
        (x, y), half = _centre(cell), _CELL / 2 - inset
        self._sketch.box((x - half, y - half), (x + half, y + half), colour, 8)


class SoccerArtist(_BoardArtist):
    def __init__(self, env: BoardEnv, lane: int) -> None:
        self._goals = PITCHES[env.settings.pitch].goals
        super().__init__(env, lane, _GRASS, self._goals)

    def stamps(self) -> list[Stamp]:
        state = self._env.state_in(self._lane)
        cells, holder = cells_in(state), state[4]
        x, y = _centre(cells[holder])
        ball = x + (26 if holder else -26), y + 22
        if self.outcome() in (1, 2):
            ball = min(map(_centre, self._goals[self.outcome() - 1]), key=lambda at: abs(at[1] - y))
        players = [Stamp(name, *_centre(cell)) for name, cell in zip(_COLOURS, cells, strict=True)]
        return [*players, Stamp("ball", *ball)]


class GridGameArtist(_BoardArtist):
    def __init__(self, env: GridGame, lane: int) -> None:
        self._game, self.is_goal_shared = env, env.goals[0] == env.goals[1]
        super().__init__(env, lane, _TILE, ([goal] for goal in env.goals))

    def decorate(self, sketch: Sketch) -> None:
        for x, y in map(_centre, STARTS if self._game.barrier else ()):
            sketch.line([(x - 36, y - _CELL / 2), (x + 36, y - _CELL / 2)], 6, _STATUSES[2])

    def stamps(self) -> list[Stamp]:
        stamps, cells = [], cells_in(self._env.state_in(self._lane))
        for player, name in enumerate(_COLOURS):
            has_arrived = self.outcome() >> player & 1
            x, y = _centre(self._game.goals[player] if has_arrived else cells[player])
            stamps.append(
                Stamp(name, x + has_arrived * self.is_goal_shared * (24 * player - 12), y)
            )
        return stamps


class RingArtist:
    """Colour is the status, from good to dead. A dot is a job: small while it runs, then large."""

    def __init__(self, env: "SysAdmin", lane: int) -> None:
        self._env, self._lane, count = env, lane, env.settings.machines
        reach, angles = 0.4 * _RING_SIDE, [2 * math.pi * n / count for n in range(count)]
        self._places = [
            (_RING_SIDE / 2 + reach * math.sin(angle), _RING_SIDE / 2 - reach * math.cos(angle))
            for angle in angles
        ]
        ground, size = (
            Sketch(_RING_SIDE, _RING_SIDE, (0, 0), detail=2),
            min(30, 2.6 * reach / count),
        )
        ground.box((0, 0), (_RING_SIDE, _RING_SIDE), _GROUND)
        ground.line([*self._places, self._places[0]], 3, _TILE)
        sprites = {f"status {n}": _disc(size, colour) for n, colour in enumerate(_STATUSES)}
        sprites |= {"load 1": _disc(0.25 * size, _GROUND), "load 2": _disc(0.55 * size, _WHITE)}
        colours = dict.fromkeys(env.spec.names, _STATUSES[0])
        self.artwork = Artwork(ground.finish(), sprites, 3, colours)

    def stamps(self) -> list[Stamp]:
        stamps = []
        for machine, place in zip(
            self._env.machines[self._lane].tolist(), self._places, strict=True
        ):
            status, load = divmod(machine, 3)
            stamps += [Stamp(f"status {status}", *place), Stamp(f"load {load}", *place)][
                : 1 + bool(load)
            ]
        return stamps


def _centre(cell: Cell) -> Point:
    return (cell[1] + 1.5) * _CELL, (cell[0] + 1) * _CELL


def _disc(radius: float, colour: str) -> Image.Image:
    sketch = Sketch(side := round(2 * radius) + 4, side)
    sketch.disc((0, 0), radius, colour)
    return sketch.finish()
