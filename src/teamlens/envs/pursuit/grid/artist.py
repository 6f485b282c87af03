"""Draws a game of `pursuit`."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageColor

from teamlens.core.sketch import Point
from teamlens.envs.pursuit import sprites
from teamlens.envs.pursuit.artist import SIDE, SMALLEST_FIGURE, PursuitArtist

if TYPE_CHECKING:
    from teamlens.envs.pursuit.grid.env import Pursuit

_LARGEST_CELL, _LEAST_CELL_WITH_LINES = 60, 10


def grid_artist(env: "Pursuit", lane: int) -> PursuitArtist:
    pixels = min(_LARGEST_CELL, max(1, SIDE // (max(env.settings.shape) + 2)))

    def places() -> list[Point]:
        return [((x + 1.5) * pixels, (y + 1.5) * pixels) for x, y in env.places(lane)]

    def backdrop() -> Image.Image:
        is_open, is_exit = (np.pad(each, 1) for each in env.terrain(lane))
        kinds = (is_open.astype(np.uint8) + is_exit).repeat(pixels, 0).repeat(pixels, 1)
        if pixels >= _LEAST_CELL_WITH_LINES:
            for lines in (kinds[::pixels], kinds[:, ::pixels]):
                lines[lines == 1] = 3
        colours = (sprites.WALL, sprites.GROUND, sprites.EXIT, sprites.LINES)
        return Image.fromarray(np.array([*map(ImageColor.getrgb, colours)], np.uint8)[kinds])

    return PursuitArtist(env, lane, places, backdrop, max(pixels, SMALLEST_FIGURE))
