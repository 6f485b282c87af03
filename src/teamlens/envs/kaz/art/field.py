"""The backdrop: a courtyard at night, between two walls, with a lit gate to hold."""

import random
from functools import cache
from itertools import pairwise

from PIL import Image

from teamlens.core.sketch import Sketch
from teamlens.envs.kaz.world import HEIGHT, WALL, WIDTH

_TILE = 60
_FLAGSTONES = ("#262c3b", "#282f3f", "#252b39", "#2a3142")
_BRICKS = ("#3d4459", "#434b62", "#394055")
_TORCH_HEIGHTS = (120, 360, 600)


@cache
def draw_field() -> Image.Image:
    # The seed only places decoration.
    chance = random.Random(7)
    sketch = Sketch(WIDTH, HEIGHT, origin=(0, 0), detail=2)
    sketch.box((0, 0), (WIDTH, HEIGHT), "#202532")
    _pave(sketch, chance)
    for left in (0, WIDTH - WALL):
        _build_wall(sketch, chance, left)
    for x in range(WALL + 8, WIDTH - WALL, 36):
        sketch.box((x, HEIGHT - 8), (x + 20, HEIGHT - 3), "#d9a441", rounding=2)
    field = sketch.finish()
    _tint(field, "#0b1a16", (WALL, 0), (WIDTH - 2 * WALL, 130), strongest_at_top=True, strength=0.8)
    _tint(
        field,
        "#d9a441",
        (WALL, HEIGHT - 70),
        (WIDTH - 2 * WALL, 70),
        strongest_at_top=False,
        strength=0.14,
    )
    torch = _draw_torch()
    for x in (WALL - 26, WIDTH - WALL + 26):
        for y in _TORCH_HEIGHTS:
            field.paste(torch, (x - torch.width // 2, y - torch.height // 2), torch)
    return field.convert("RGB")


def _pave(sketch: Sketch, chance: random.Random) -> None:
    for row, y in enumerate(range(0, HEIGHT, _TILE)):
        for x in range(WALL - row % 2 * _TILE * 3 // 4, WIDTH - WALL, _TILE * 3 // 2):
            far_corner = (x + _TILE * 1.5 - 1.5, y + _TILE - 1.5)
            sketch.box((x + 1.5, y + 1.5), far_corner, chance.choice(_FLAGSTONES), rounding=7)
    for _ in range(46):
        x, y = chance.randrange(WALL, WIDTH - WALL), chance.randrange(_TILE, HEIGHT, _TILE)
        for lean in (-5, 0, 5):
            sketch.line([(x + lean / 2, y), (x + lean, y - chance.uniform(5, 10))], 1.5, "#33484a")


def _build_wall(sketch: Sketch, chance: random.Random, left: int) -> None:
    sketch.box((left, 0), (left + WALL, HEIGHT), "#181c27")
    for row, y in enumerate(range(0, HEIGHT, 30)):
        joints = (0, 50, 100) if row % 2 else (0, 25, 75, 100)
        for start, end in pairwise(joints):
            corners = (left + start + 2, y + 2), (left + end - 2, y + 28)
            sketch.box(*corners, chance.choice(_BRICKS), rounding=4)


def _tint(
    field: Image.Image,
    colour: str,
    corner: tuple[int, int],
    size: tuple[int, int],
    strongest_at_top: bool,
    strength: float,
) -> None:
    fade = Image.linear_gradient("L").rotate(180 * strongest_at_top).resize(size)
    field.paste(colour, corner, fade.point(lambda level: round(level * level / 255 * strength)))


def _draw_torch() -> Image.Image:
    torch = Image.new("RGBA", (150, 150), "#ffb347")
    glow = Image.radial_gradient("L").resize(torch.size)
    torch.putalpha(glow.point(lambda distance: round(max(0, 1 - distance / 180) ** 2 * 120)))
    flame = Sketch(*torch.size)
    for radius, colour in ((11, "#1b1a20"), (8, "#f08a24"), (4.5, "#ffe29a")):
        flame.disc((0, 0), radius, colour)
    return Image.alpha_composite(torch, flame.finish())
