"""The state and geometry of `pursuit-continuous`. Lengths are in cells, and y points up."""

import math
from typing import NamedTuple, TypeAlias

from teamlens.core.arrays import Array
from teamlens.core.kernels import inlined, pasted
from teamlens.envs.pursuit.game import Pay

Vector: TypeAlias = tuple[float, float]

BODY, EXIT_RADIUS = 0.35, 2.0
"""The radius of a body, and of the escape zone around the top right corner."""
SPEED, SPRINT = 0.5, 2.0
"""The length of a step, and what a sprint multiplies it by."""
CAPTURE_GAP = 2 * BODY


class Rules(NamedTuple):
    size: float
    samurai_acts: bool
    sight: float
    panic: float
    repulsion: float
    least_stamina: int
    most_stamina: int
    pay: Pay


class World(NamedTuple):
    """One lane's; or with a leading axis, those of all lanes."""

    places: Array
    """The Assassins', then the Samurai's."""
    previous: Array
    obstacles: Array
    """x, y and radius. One that found no room has the radius 0."""
    stamina: Array


@pasted
def world_in(worlds: World, lane: int) -> World:
    return World(
        worlds.places[lane], worlds.previous[lane], worlds.obstacles[lane], worlds.stamina[lane]
    )


@inlined
def norm(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inlined
def gap(one: Array, other: Array) -> float:
    return norm(one[0] - other[0], one[1] - other[1])


@inlined
def to_exit(rules: Rules, x: float, y: float) -> float:
    return norm(rules.size - x, rules.size - y) - EXIT_RADIUS


@inlined
def clearance(world: World, x: float, y: float) -> float:
    """From a point to the nearest obstacle's edge."""
    least = math.inf
    for obstacle in world.obstacles:
        if obstacle[2] > 0:
            least = min(least, norm(x - obstacle[0], y - obstacle[1]) - obstacle[2])
    return least


@inlined
def nearest_assassin(world: World) -> int:
    nearest, samurai = 0, world.places[-1]
    for index in range(len(world.places) - 1):
        if gap(world.places[index], samurai) < gap(world.places[nearest], samurai):
            nearest = index
    return nearest


@inlined
def slide(world: World, rules: Rules, start: Array, across: float, up: float) -> Vector:
    """Where a move ends. An obstacle takes away the part of it that would lead inside."""
    for obstacle in world.obstacles:
        x, y, least = start[0] - obstacle[0], start[1] - obstacle[1], obstacle[2] + BODY
        if obstacle[2] > 0 and norm(x + across, y + up) < least:
            distance = norm(x, y)
            excess = least - distance - (x * across + y * up) / distance
            across, up = across + excess * x / distance, up + excess * y / distance
    x = min(max(start[0] + across, BODY), rules.size - BODY)
    y = min(max(start[1] + up, BODY), rules.size - BODY)
    return (x, y) if clearance(world, x, y) > BODY - 1e-9 else (start[0], start[1])
