"""Draws a game of `spread`."""

from itertools import cycle
from typing import TYPE_CHECKING

from PIL import Image

from teamlens.core.drawing import Artwork, Stamp
from teamlens.core.sketch import Sketch
from teamlens.envs.spread.observation import FIELD
from teamlens.envs.spread.rules import RADIUS

if TYPE_CHECKING:
    from teamlens.envs.spread.env import Spread

_SIDE = 540
_UNIT = _SIDE / FIELD
_COLOURS = ("#4aaef0", "#f5a623", "#5fd38d", "#b48cf2", "#e8603c", "#e9d24a")
_GROUND, _LINES, _LANDMARK, _BUMP = "#1b2029", "#262d3a", "#e8eaf0", "#ff4d5e"


class SpreadArtist:
    def __init__(self, env: "Spread", lane: int) -> None:
        self._env, self._lane = env, lane
        self._colours = dict(zip(env.spec.names, cycle(_COLOURS)))
        sprites = {colour: _disc(RADIUS, colour) for colour in _COLOURS}
        sprites |= {"landmark": _disc(0.045, _LANDMARK), "bump": _disc(1.15 * RADIUS, _BUMP)}
        self.artwork = Artwork(_ground(), sprites, 8, self._colours)

    def stamps(self) -> list[Stamp]:
        worlds, lane = self._env.worlds, self._lane
        places, bumped = worlds.places[lane], self._env.batch.events[lane, :, 0] > 0
        layers = (
            zip(cycle(["bump"]), places[bumped]),
            zip(self._colours.values(), places, strict=True),
            zip(cycle(["landmark"]), worlds.landmarks[lane]),
        )
        return [
            Stamp(sprite, _SIDE / 2 + _UNIT * x, _SIDE / 2 - _UNIT * y)
            for layer in layers
            for sprite, (x, y) in layer
        ]


def _disc(radius: float, colour: str) -> Image.Image:
    side = round(2 * radius * _UNIT) + 4
    sketch = Sketch(side, side)
    sketch.disc((0, 0), radius * _UNIT, colour)
    return sketch.finish()


def _ground() -> Image.Image:
    sketch = Sketch(_SIDE, _SIDE, (0, 0), detail=1)
    sketch.box((0, 0), (_SIDE, _SIDE), _GROUND)
    for offset in range(0, _SIDE, round(_UNIT / 2)):
        sketch.line([(offset, 0), (offset, _SIDE)], 1, _LINES)
        sketch.line([(0, offset), (_SIDE, offset)], 1, _LINES)
    return sketch.finish()
