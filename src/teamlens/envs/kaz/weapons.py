"""How arrows fly, swords swing, and both kill."""

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import inlined
from teamlens.envs.kaz.players import SWING_STEPS, rotation, turned
from teamlens.envs.kaz.world import (
    ARROW_SIZE,
    HEIGHT,
    KILLS,
    SWORD_SIZE,
    WIDTH,
    Rules,
    World,
    centre_of,
)
from teamlens.envs.kaz.zombies import touches

ARROW_SPEED = 45
SWING_DEGREES = (40, 20, 0, -20, -40, -60)
_SWING = np.array([rotation(degrees) for degrees in SWING_DEGREES])


@inlined
def fly_arrows(world: World, events: Array) -> None:
    """Move each arrow. It is spent once it leaves the field or kills."""
    half = ARROW_SIZE // 2
    flying = 0
    for index in range(world.status.arrows):
        arrow = world.arrows[index]
        arrow.x = int(arrow.x + half + arrow.heading_x * ARROW_SPEED) - half
        arrow.y = int(arrow.y + half + arrow.heading_y * ARROW_SPEED) - half
        if 0 <= arrow.x <= WIDTH and 0 <= arrow.y <= HEIGHT:
            kills = _strike(world, arrow.x, arrow.y, ARROW_SIZE)
            events[arrow.archer, KILLS] += kills
            if kills == 0:
                world.arrows[flying] = arrow
                flying += 1
    world.status.arrows = flying


@inlined
def swing_swords(world: World, rules: Rules, events: Array) -> None:
    for index in range(rules.archers, len(world.players)):
        knight = world.players[index]
        if knight.swing == 0 or knight.swing > SWING_STEPS or not knight.alive:
            knight.swing = 0
            continue
        towards_x, towards_y = turned(
            knight, _SWING[knight.swing - 1, 0], _SWING[knight.swing - 1, 1]
        )
        x, y = centre_of(knight)
        span = SWORD_SIZE + knight.size
        knight.sword_x = x - SWORD_SIZE // 2 + int(towards_x * span / 2)
        knight.sword_y = y - SWORD_SIZE // 2 + int(towards_y * span / 2)
        knight.swing += 1
        events[index, KILLS] += _strike(world, knight.sword_x, knight.sword_y, SWORD_SIZE)


@inlined
def _strike(world: World, x: int, y: int, size: int) -> int:
    """Remove every zombie that touches the box, and count them."""
    kills = 0
    for index in range(world.status.zombies):
        if touches(world.zombies[index], x, y, size):
            kills += 1
        elif kills:
            world.zombies[index - kills] = world.zombies[index]
    world.status.zombies -= kills
    return kills
