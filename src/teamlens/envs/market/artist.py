"""Draws a market as a scrolling chart: the price, and under it each trader's position."""

import math
from collections import deque
from itertools import cycle, pairwise
from typing import TYPE_CHECKING

from PIL import Image, ImageDraw

from teamlens.core.drawing import Artwork, Stamp
from teamlens.core.sketch import Sketch

if TYPE_CHECKING:
    from teamlens.envs.market.env import Market

_WIDTH, _CHART, _ROW, _MARGIN, _BARS, _MOST_ROWS = 800, 300, 22, 24, 64, 4
_LABELS = 72
_STEP = (_WIDTH - _LABELS - _MARGIN) / (_BARS - 1)
_GROUND, _LINES, _PRICE, _TEXT = "#1b2029", "#262d3a", "#e8eaf0", "#9aa3b2"
_POSITIONS = {1: ("long", "#4aaef0"), 0: ("cash", "#3a4354"), -1: ("short", "#f5a623")}
_COLOURS = ("#5fd38d", "#b48cf2", "#e8603c", "#e9d24a")
_LEAST_RANGE = 1e-4
_GRID = range(_MARGIN, _CHART, (_CHART - 2 * _MARGIN) // 4)
_GLYPHS, _GLYPH_WIDTH = "0123456789.-+:e", 7
"""Labels are stamped sign by sign, since all replays of a page share their sprites."""


class MarketArtist:
    def __init__(self, env: "Market", lane: int) -> None:
        self._env, self._lane, self._rows = env, lane, min(env.rules.traders, _MOST_ROWS)
        self._shown = deque[tuple[float, list[int]]](maxlen=_BARS)
        self._sprites = {name: _block(colour) for name, colour in _POSITIONS.values()}
        colours = dict(zip(env.spec.names, cycle(_COLOURS)))
        self.artwork = Artwork(_ground(env.spec.names[: self._rows]), self._sprites, 15, colours)
        self._sprites |= {str(length): _stroke(length) for length in range(2, _CHART + 16, 2)}
        self._sprites |= {f"sign {each}": _glyph(each) for each in _GLYPHS}
        self._first_price: float | None = None

    def stamps(self) -> list[Stamp]:
        worlds, lane = self._env.worlds, self._lane
        positions = worlds.accounts["position"][lane, : self._rows].tolist()
        self._shown.append((math.log(max(worlds.statuses["price"][lane], 1e-300)), positions))
        low, high = (extreme(price for price, _ in self._shown) for extreme in (min, max))
        scale = (_CHART - 2 * _MARGIN) / max(high - low, _LEAST_RANGE)
        points = [
            (_LABELS + _STEP * bar, _CHART / 2 - scale * (price - (low + high) / 2))
            for bar, (price, _) in enumerate(self._shown)
        ]
        stamps = [_segment(*pair) for pair in pairwise(points)]
        for (x, _), (_, held) in zip(points[1:], [*self._shown][1:], strict=True):
            stamps += [
                Stamp(_POSITIONS[own][0], x - _STEP / 2, _CHART + _ROW * (row + 0.5))
                for row, own in enumerate(held)
            ]
        return stamps + self._labels((low + high) / 2, scale)

    def _labels(self, middle: float, scale: float) -> list[Stamp]:
        """The price at every other line, and the date. A simulated price starts at 100."""
        record, bar = self._env.record, int(self._env.worlds.statuses["bar"][self._lane])
        self._first_price = self._first_price or (record.closes[bar] if record else 100)
        stamps = []
        for y in _GRID[::2]:
            price = self._first_price * math.exp(middle + (_CHART / 2 - y) / scale)
            digits = 5 if 1e-3 <= price < 1e5 else 3
            text = f"{price:.0f}" if 1e4 <= price < 1e8 else f"{price:#.{digits}g}"
            stamps += _written(text, _LABELS - 6, y)
        day = str(record.dates[bar])[:16] if record else ""
        return stamps + _written(day, _WIDTH - _MARGIN, _CHART + _ROW * (self._rows + 0.5) + 2)


def _written(text: str, right: float, y: float) -> list[Stamp]:
    return [
        Stamp(f"sign {each}", right - _GLYPH_WIDTH * (len(text) - place - 0.5), y)
        for place, each in enumerate(text)
        if each in _GLYPHS
    ]


def _glyph(sign: str) -> Image.Image:
    image = Image.new("RGBA", (_GLYPH_WIDTH + 2, 16), f"{_TEXT}00")
    ImageDraw.Draw(image).text((image.width / 2, 8), sign, _TEXT, anchor="mm", font_size=12)
    return image


def _segment(start: tuple[float, float], end: tuple[float, float]) -> Stamp:
    across, down = end[0] - start[0], end[1] - start[1]
    length, angle = 2 * round(math.hypot(across, down) / 2), math.degrees(math.atan2(down, across))
    return Stamp(str(length), start[0] + across / 2, start[1] + down / 2, angle)


def _stroke(length: int) -> Image.Image:
    sketch = Sketch(length + 4, 6)
    sketch.line([(-length / 2, 0), (length / 2, 0)], 2, _PRICE)
    return sketch.finish()


def _block(colour: str) -> Image.Image:
    return Image.new("RGBA", (math.ceil(_STEP) + 1, _ROW - 6), colour)


def _ground(traders: list[str]) -> Image.Image:
    bottom = _CHART + _ROW * len(traders)
    image = Image.new("RGBA", (_WIDTH, bottom + _ROW + 8), _GROUND)
    draw = ImageDraw.Draw(image)
    for y in _GRID:
        draw.line([(_LABELS, y), (_WIDTH - _MARGIN, y)], _LINES)
    rows = {name: _CHART + _ROW * (row + 0.5) for row, name in enumerate(traders)}
    for name, middle in {"price": _GRID[1], **rows}.items():
        draw.text((10, middle), name, _TEXT, anchor="lm", font_size=13)
    for place, (name, colour) in enumerate(_POSITIONS.values()):
        x, middle = _LABELS + 70 * place, bottom + _ROW / 2 + 2
        draw.rectangle([x, middle - 5, x + 10, middle + 5], colour)
        draw.text((x + 16, middle), name, _TEXT, anchor="lm", font_size=13)
    return image
