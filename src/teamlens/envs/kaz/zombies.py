"""How zombies appear, walk and bite."""

import numpy as np

from teamlens.core.kernels import Record, inlined
from teamlens.core.streams import uniform
from teamlens.envs.kaz.world import HEIGHT, WALL, WIDTH, ZOMBIE_HEIGHT, ZOMBIE_WIDTH, Rules, World

ZOMBIE_SPEED = 5
SPAWN_Y = 5
LEFTMOST, RIGHTMOST = WALL - ZOMBIE_HEIGHT, WIDTH - WALL - ZOMBIE_WIDTH
BREACH_Y = HEIGHT - ZOMBIE_HEIGHT
STAGGER_EVERY = 3
_STAGGER_BY_DRAW = 30 * np.array([0, 1, -1, 1, -1, -1, 1, 0, -1, 0])


@inlined
def touches(zombie: Record, x: int, y: int, size: int) -> bool:
    across = (x < zombie.x + ZOMBIE_WIDTH) & (zombie.x < x + size)
    down = (y < zombie.y + ZOMBIE_HEIGHT) & (zombie.y < y + size)
    return bool(across & down)


@inlined
def bite_players(world: World, rules: Rules) -> None:
    for index in range(len(world.players)):
        player = world.players[index]
        touched = False
        for zombie in range(world.status.zombies):
            touched |= touches(world.zombies[zombie], player.x, player.y, player.size)
        if touched:
            player.bitten = True
            if rules.killable_archers if index < rules.archers else rules.killable_knights:
                player.alive = False


@inlined
def move_zombies(world: World) -> None:
    for index in range(world.status.zombies):
        zombie = world.zombies[index]
        zombie.y += ZOMBIE_SPEED
        zombie.age += 1
        if zombie.age % STAGGER_EVERY == 0:
            x = zombie.x + _STAGGER_BY_DRAW[_draw(world, 0, len(_STAGGER_BY_DRAW))]
            if LEFTMOST <= x <= RIGHTMOST:
                zombie.x = x


@inlined
def spawn_zombie(world: World, rules: Rules) -> None:
    """The timer stands still while the field is full."""
    status = world.status
    if status.zombies == len(world.zombies):
        return
    status.spawn_timer += 1
    if status.spawn_timer == rules.spawn_delay:
        zombie = world.zombies[status.zombies]
        zombie.x, zombie.y, zombie.age = _draw(world, LEFTMOST, RIGHTMOST), SPAWN_Y, 0
        status.zombies += 1
        status.spawn_timer = 0


@inlined
def _draw(world: World, low: int, high: int) -> int:
    """The world's next random whole number, from `low` to `high - 1`."""
    number = low + int(uniform(world.status.stream, world.status.draws) * (high - low))
    world.status.draws += 1
    return number
