"""The Samurai's potential field in the plane."""

import math

from teamlens.core.kernels import inlined
from teamlens.envs.pursuit.continuous.world import (
    CAPTURE_GAP,
    SPEED,
    SPRINT,
    Rules,
    Vector,
    World,
    clearance,
    gap,
    nearest_assassin,
    norm,
    slide,
    to_exit,
)

_HEADINGS = 24
_COS, _SIN = math.cos(2 * math.pi / _HEADINGS), math.sin(2 * math.pi / _HEADINGS)
_OBSTACLE_AVERSION = 0.05


@inlined
def may_sprint(world: World, rules: Rules) -> bool:
    distance = gap(world.places[nearest_assassin(world)], world.places[-1])
    return world.stamina[0] > 0 and distance <= min(rules.panic, rules.sight)


@inlined
def follow_field(world: World, rules: Rules) -> Vector:
    """The run that ends at the lowest potential. It never stands still, and so slides round an
    obstacle that lies straight ahead."""
    here, best, lowest = world.places[-1], (0.0, 0.0), math.inf
    for sprints in range(2 if may_sprint(world, rules) else 1):
        speed, x, y = SPRINT if sprints else 1.0, 1.0, 0.0
        for _ in range(_HEADINGS):
            end = slide(world, rules, here, SPEED * speed * x, SPEED * speed * y)
            potential = _potential(world, rules, end[0], end[1])
            if potential < lowest and norm(end[0] - here[0], end[1] - here[1]) > SPEED / 4:
                best, lowest = (speed * x, speed * y), potential
            x, y = _COS * x - _SIN * y, _SIN * x + _COS * y
    return best


@inlined
def _potential(world: World, rules: Rules, x: float, y: float) -> float:
    potential = to_exit(rules, x, y) + _OBSTACLE_AVERSION * max(0.0, 1 - clearance(world, x, y))
    for index in range(len(world.places) - 1):
        if gap(world.places[index], world.places[-1]) <= rules.sight:
            room = norm(x - world.places[index, 0], y - world.places[index, 1]) - CAPTURE_GAP
            potential += rules.repulsion / max(room, 0.01) ** 2
    return potential
