"""Figures seen from above, each facing up the picture."""

import math

from PIL import Image

from teamlens.core.sketch import Sketch

_OUTLINE, _STEEL, _WOOD, _SKIN = "#11141c", "#dfe5ee", "#c8955a", "#f1c9a0"
_ROT, _DARK_ROT, _RAGS = "#8fd16a", "#5c9c48", "#55466b"


def draw_archer(colour: str) -> Image.Image:
    sketch = Sketch(72, 72)
    sketch.line([(7, 10), (13, 22)], 7, "#7a5230")
    sketch.line([(-16, -14), (0, -8), (16, -14)], 1, _STEEL)
    sketch.arc((0, -8), 19, (198, 342), 3.5, _WOOD)
    sketch.line([(-11, -2), (-2, -24)], 5, _SKIN)
    _draw_shoulders(sketch, colour)
    sketch.disc((0, 0), 11.5, _OUTLINE)
    sketch.disc((0, -2), 8.5, _SKIN)
    sketch.disc((0, 2), 9, colour)
    sketch.polygon([(-7, 7), (7, 7), (0, 19)], colour)
    return sketch.finish()


def draw_knight(colour: str) -> Image.Image:
    sketch = Sketch(72, 72)
    sketch.polygon([(-15, 4), (15, 4), (18, 22), (0, 18), (-18, 22)], colour)
    _draw_shoulders(sketch, "#8d97a8")
    for radius, shade in ((10.5, _OUTLINE), (9, _STEEL), (7, colour), (2.5, _STEEL)):
        sketch.disc((-16, -10), radius, shade)
    sketch.disc((15, -9), 4.5, _STEEL)
    sketch.disc((0, 0), 11.5, _OUTLINE)
    sketch.disc((0, 0), 10, _STEEL)
    sketch.arc((0, 0), 8, (220, 320), 2.5, _OUTLINE)
    sketch.line([(0, -1), (0, 12)], 5, colour)
    return sketch.finish()


def _draw_shoulders(sketch: Sketch, colour: str) -> None:
    sketch.oval((0, 2), 20, 12.5, _OUTLINE)
    sketch.oval((0, 2), 18, 10.5, colour)


def draw_zombie() -> Image.Image:
    sketch = Sketch(64, 64)
    for side, reach in ((-1, -25), (1, -20)):
        sketch.line([(13 * side, 0), (11 * side, reach)], 9, _OUTLINE)
        sketch.line([(13 * side, 0), (11 * side, reach)], 6, _DARK_ROT)
        sketch.disc((11 * side, reach), 3.8, _ROT)
    _draw_shoulders(sketch, _RAGS)
    sketch.disc((0, -1), 12.5, _OUTLINE)
    sketch.disc((0, -1), 11, _ROT)
    sketch.oval((3, 4), 5, 3.5, _DARK_ROT)
    for side in (-1, 1):
        sketch.disc((4.5 * side, -6), 3, _OUTLINE)
        sketch.disc((4.5 * side, -6.5), 1.5, "#ff6b5e")
    return sketch.finish()


def draw_arrow(colour: str) -> Image.Image:
    sketch = Sketch(24, 140)
    for step in range(12):
        y = 64 - 4 * step
        sketch.box((-1.5, y - 4), (1.5, y), f"{colour}{8 + 9 * step:02x}")
    sketch.line([(0, -16), (0, 18)], 3, "#f3e3c3")
    sketch.polygon([(0, -25), (5.5, -13), (-5.5, -13)], "#ffffff")
    sketch.polygon([(0, 8), (6, 16), (6, 23), (0, 18), (-6, 23), (-6, 16)], colour)
    return sketch.finish()


def draw_sword(colour: str) -> Image.Image:
    sketch = Sketch(96, 64)
    for step in range(8):
        sketch.arc(
            (0, 34), 54, (270 + 5 * step, 276 + 5 * step), 22, f"{colour}{120 - 15 * step:02x}"
        )
    sketch.polygon([(0, -23), (4, -16), (4, 11), (-4, 11), (-4, -16)], "#ffffff")
    sketch.line([(0, 11), (0, 19)], 3.5, _WOOD)
    sketch.line([(-7, 11), (7, 11)], 3.5, colour)
    return sketch.finish()


def draw_burst(colour: str, progress: float) -> Image.Image:
    """A kill, from its first moment (0) to its last (1), in the colour of who made it."""
    sketch = Sketch(104, 104, detail=2)
    radius = 14 + 26 * math.sqrt(progress)
    sketch.arc((0, 0), radius, (0, 360), 5 - 3.5 * progress, colour)
    for spark in range(8):
        angle, reach = spark * math.pi / 4 + 0.4, radius * (1.2 if spark % 2 else 0.7)
        sketch.disc((reach * math.cos(angle), reach * math.sin(angle)), 4.5 - 3 * progress, _ROT)
    return sketch.finish()


def draw_stain() -> Image.Image:
    sketch = Sketch(56, 56)
    for x, y, radius in (
        (0, 0, 11),
        (9, 5, 7),
        (-8, 6, 6),
        (-15, -9, 3),
        (17, -9, 2.5),
        (3, 19, 2.5),
    ):
        sketch.disc((x, y), radius, "#3d5a43")
    return sketch.finish()


def draw_grave(colour: str) -> Image.Image:
    sketch = Sketch(48, 48)
    for width, shade in ((9, _OUTLINE), (5, colour)):
        for side in (-1, 1):
            sketch.line([(-10 * side, -10), (10 * side, 10)], width, shade)
    return sketch.finish()
