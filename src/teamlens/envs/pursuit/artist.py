"""Draws a pursuit: the figures, each with a fading trail."""

from collections import deque
from collections.abc import Callable, Sequence

from PIL import Image

from teamlens.core.drawing import Artwork, Stamp
from teamlens.core.env import Env
from teamlens.core.sketch import Point
from teamlens.envs.pursuit import sprites
from teamlens.envs.pursuit.game import CAPTOR

_TRAIL = 7

SIDE, SMALLEST_FIGURE = 580, 12
"""In pixels."""


class PursuitArtist:
    def __init__(
        self,
        env: Env,
        lane: int,
        places: Callable[[], Sequence[Point]],
        backdrop: Callable[[], Image.Image],
        figure_side: int,
    ) -> None:
        """`places` gives pixels: the Assassins', then the Samurai's. `backdrop` is called once the
        episode has begun."""
        self._env, self._lane, self._places = env, lane, places
        self._draw_backdrop, self._side = backdrop, figure_side
        self._backdrop: Image.Image | None = None
        self._past: deque[Sequence[Point]] = deque(maxlen=_TRAIL)
        self._colours = sprites.assassin_colours(len(env.spec.teams["assassins"]))

    @property
    def artwork(self) -> Artwork:
        colours = sprites.agent_colours(self._env.spec.names, len(self._colours))
        backdrop = self._backdrop or self._draw_backdrop()
        return Artwork(backdrop, sprites.figures(self._side), 5, colours)

    def stamps(self) -> list[Stamp]:
        self._backdrop = self._backdrop or self._draw_backdrop()
        *assassins, samurai = places = self._places()
        stamps = [
            Stamp(f"trail {colour}", *place, opacity=round(0.7 * (1 - age / _TRAIL), 2))
            for age, then in enumerate(self._past)
            for colour, place in zip((*self._colours, sprites.SAMURAI), then, strict=True)
        ]
        stamps += [Stamp(own, *place) for own, place in zip(self._colours, assassins, strict=True)]
        stamps.append(Stamp("samurai", *samurai))
        if self._env.batch.events[self._lane, :, CAPTOR].any():
            stamps.append(Stamp("clash", *samurai))
        self._past.appendleft(places)
        return stamps
