"""What `explain` may read off a game. Lengths are in pixels."""

import math

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import Record, inlined, kernel
from teamlens.envs.kaz.world import HEIGHT, WALL, WIDTH, World, centre_of, world_in

FEATURES = ("x", "y", "spacing", "coverage", "zombies", "lowest_zombie", "zombies_behind", "arrows")
X, Y, SPACING, COVERAGE, ZOMBIES, LOWEST_ZOMBIE, ZOMBIES_BEHIND, ARROWS = range(len(FEATURES))
_STRIPS = 9
_STRIP_WIDTH = (WIDTH - 2 * WALL) // _STRIPS


@kernel
def measure_games(worlds: World, seats: Mask, features: Array, contexts: Array) -> None:
    for lane in range(len(seats)):
        world = world_in(worlds, lane)
        zombies, coverage = world.status.zombies, _coverage(world)
        for agent in range(seats.shape[1]):
            if not seats[lane, agent]:
                continue
            player, measured = world.players[agent], features[lane, agent]
            x, y = centre_of(player)
            measured[X], measured[Y] = x, HEIGHT - y
            measured[SPACING], measured[COVERAGE] = _spacing(world, agent), coverage
            measured[ZOMBIES], measured[ARROWS] = zombies, world.status.arrows
            measured[LOWEST_ZOMBIE] = HEIGHT - (world.zombies[0].y if zombies else 0)
            measured[ZOMBIES_BEHIND] = _zombies_behind(world, player)
            contexts[lane, agent] = (player.heading_x >= 0) + 2 * (player.heading_y > 0)


@inlined
def _spacing(world: World, agent: int) -> float:
    """The distance to the nearest living teammate; the field's width if there is none."""
    nearest, player = float(WIDTH), world.players[agent]
    for index in range(len(world.players)):
        other = world.players[index]
        if other.alive and index != agent:
            nearest = min(nearest, math.sqrt((other.x - player.x) ** 2 + (other.y - player.y) ** 2))
    return nearest


@inlined
def _coverage(world: World) -> float:
    """The share of the field's upright strips that have a player in or next to them."""
    covered = 0
    for strip in range(_STRIPS):
        near = False
        for index in range(len(world.players)):
            player = world.players[index]
            near |= player.alive and abs((centre_of(player)[0] - WALL) // _STRIP_WIDTH - strip) <= 1
        covered += near
    return covered / _STRIPS


@inlined
def _zombies_behind(world: World, player: Record) -> int:
    behind = 0
    for index in range(world.status.zombies):
        behind += world.zombies[index].y > player.y
    return behind
