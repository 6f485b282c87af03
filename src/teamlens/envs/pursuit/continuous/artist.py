"""Draws a game of `pursuit-continuous`."""

from typing import TYPE_CHECKING

from PIL import Image

from teamlens.core.sketch import Point, Sketch
from teamlens.envs.pursuit import sprites
from teamlens.envs.pursuit.artist import SIDE, SMALLEST_FIGURE, PursuitArtist
from teamlens.envs.pursuit.continuous.world import BODY, EXIT_RADIUS

if TYPE_CHECKING:
    from teamlens.envs.pursuit.continuous.env import ContinuousPursuit


def plane_artist(env: "ContinuousPursuit", lane: int) -> PursuitArtist:
    unit = SIDE / env.rules.size

    def places() -> list[Point]:
        return [(unit * x, SIDE - unit * y) for x, y in env.worlds.places[lane].tolist()]

    def backdrop() -> Image.Image:
        sketch = Sketch(SIDE, SIDE, (0, 0), detail=2)
        sketch.box((0, 0), (SIDE, SIDE), sprites.GROUND)
        sketch.disc((SIDE, 0), unit * EXIT_RADIUS, sprites.EXIT)
        for x, y, radius in env.worlds.obstacles[lane].tolist():
            if radius:
                sketch.disc((unit * x, SIDE - unit * y), unit * radius, sprites.WALL)
        return sketch.finish()

    side = max(round(2.2 * BODY * unit), SMALLEST_FIGURE)
    return PursuitArtist(env, lane, places, backdrop, side)
