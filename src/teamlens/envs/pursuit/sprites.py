"""The figures of both pursuit worlds."""

from collections.abc import Sequence
from itertools import cycle

from PIL import Image

from teamlens.core.sketch import Sketch

GROUND, LINES, WALL, EXIT = "#efe7d6", "#e2d8c2", "#4a4540", "#8fd0a0"
SAMURAI = "#d8352a"
_ASSASSINS = ("#2f6fde", "#8a4fd0", "#0f9d9a", "#d98a00", "#c2449a", "#5a7d1e")
_HOOD, _STEEL, _SKIN, _GOLD = "#1c1f27", "#f4f6fa", "#f3cfa6", "#f5c542"


def assassin_colours(count: int) -> list[str]:
    return [colour for colour, _ in zip(cycle(_ASSASSINS), range(count))]


def agent_colours(names: Sequence[str], assassins: int) -> dict[str, str]:
    return dict(zip(names, [*assassin_colours(assassins), SAMURAI], strict=False))


def figures(side: int) -> dict[str, Image.Image]:
    """An Assassin under the name of each colour, `samurai`, a `trail` of each, and `clash`."""
    sprites = {colour: _assassin(side, colour) for colour in _ASSASSINS}
    trails = {f"trail {colour}": _dot(side, colour) for colour in (*_ASSASSINS, SAMURAI)}
    return sprites | trails | {"samurai": _samurai(side), "clash": _clash(2 * side)}


def _assassin(side: int, colour: str) -> Image.Image:
    sketch, unit = Sketch(side, side), side / 2
    sketch.disc((0, 0), 0.92 * unit, colour)
    sketch.disc((0, 0), 0.68 * unit, _HOOD)
    sketch.box((-0.5 * unit, -0.26 * unit), (0.5 * unit, 0.1 * unit), _SKIN, 0.16 * unit)
    for eye in (-0.22, 0.22):
        sketch.disc((eye * unit, -0.08 * unit), 0.09 * unit, _HOOD)
    return sketch.finish()


def _samurai(side: int) -> Image.Image:
    sketch, unit = Sketch(side, side), side / 2
    sketch.disc((0, 0), 0.92 * unit, SAMURAI)
    sketch.oval((0, 0.26 * unit), 0.46 * unit, 0.38 * unit, _SKIN)
    sketch.arc((0, -0.62 * unit), 0.52 * unit, (10, 170), 0.18 * unit, _GOLD)
    for eye in (-0.2, 0.2):
        sketch.disc((eye * unit, 0.22 * unit), 0.08 * unit, _HOOD)
    return sketch.finish()


def _dot(side: int, colour: str) -> Image.Image:
    sketch = Sketch(side, side)
    sketch.disc((0, 0), 0.14 * side, colour)
    return sketch.finish()


def _clash(side: int) -> Image.Image:
    sketch, reach = Sketch(side, side), 0.36 * side
    for width, colour in ((0.11 * side, _HOOD), (0.05 * side, _STEEL)):
        for slant in (-reach, reach):
            sketch.line([(-reach, -slant), (reach, slant)], width, colour)
    return sketch.finish()
