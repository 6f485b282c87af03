"""The Samurai's potential field (Khatib, 1986).

The exit attracts by the length of the shortest path to it, which has no local minimum, so no wall
can stall the Samurai. Assassins in sight repel by the inverse square of their path's length.
"""

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import inlined, unsigned
from teamlens.envs.pursuit.grid.atlas import (
    DOWN,
    FAR,
    LEFT,
    MOVES,
    RIGHT,
    STAY,
    UP,
    Atlas,
    count_ways,
    length,
    outward,
    way,
)
from teamlens.envs.pursuit.grid.world import Rules, Scratch, World, routes_to

SAMURAI_ACTIONS = (*MOVES, *(f"{first} {then}" for then in MOVES[UP:] for first in MOVES[UP:]))
"""A move, or a sprint of two."""
_STEP = 840**2
"""The attraction of a step. Potentials are whole numbers, so that ties are exact: this one
divides by the squares of 1 to 8."""
_WALL_AVERSION = _STEP // 5
"""Per wall beside a cell. Three together weigh less than a step towards the exit."""
_FREEDOM, _DEATH, _BLOCKED = -(2**42), 2**46, 2**56


def repulsions(strength: float, sight: int) -> Array:
    distances = np.arange(FAR + 1)[:, None]
    after = distances + np.arange(-1, 2)
    potentials = np.where(after > 0, strength * _STEP / np.maximum(after, 1) ** 2, _DEATH)
    return np.where(distances <= sight, potentials, 0).round().astype(np.int64)


@inlined
def moves_of(action: int) -> tuple[int, int]:
    return (action != STAY) * ((action - 1 & 3) + 1), max(action - 1, 0) >> 2


@inlined
def may_sprint(world: World, atlas: Atlas, rules: Rules) -> bool:
    routes, nearest = atlas.routes[routes_to(world, atlas, rules, world.status.samurai)], FAR
    for assassin in world.assassins:
        nearest = min(nearest, length(routes[assassin.cell]))
    return _panics(world, rules, nearest)


@inlined
def follow_field(world: World, atlas: Atlas, rules: Rules, scratch: Scratch, turn: int) -> int:
    """The action that ends at the lowest potential. Ties go by `turn`, from 0 to 3."""
    here, ground = world.status.samurai, atlas.maps[world.status.slot]
    lowest, action, nearest = _best_move(world, atlas, rules, scratch, here, turn, True)
    if _panics(world, rules, nearest):
        for attempt in range(1, 5):
            first = UP + (turn + attempt) % 4
            start = unsigned(here + atlas.steps[first])
            if ground[start].open and ground[start].to_exit:
                potential, then, nearest = _best_move(
                    world, atlas, rules, scratch, start, turn, False
                )
                if nearest and potential < lowest:
                    lowest, action = potential, first + 4 * then
    return action


@inlined
def _panics(world: World, rules: Rules, nearest: int) -> bool:
    return (world.status.stamina > 0) & (nearest <= min(rules.panic, rules.sight))  # type: ignore[no-any-return]


@inlined
def _best_move(
    world: World, atlas: Atlas, rules: Rules, scratch: Scratch, cell: int, turn: int, may_stay: bool
) -> tuple[int, int, int]:
    """From `cell`: the lowest potential after a move, that move, and the nearest Assassin's
    distance before it."""
    routes, nearest = atlas.routes[routes_to(world, atlas, rules, cell)], FAR
    stay, up, right, down, left = 0 if may_stay else _BLOCKED, 0, 0, 0, 0
    for assassin in world.assassins:
        route = routes[assassin.cell]
        repulsion, ways = scratch.repulsions[unsigned(length(route))], outward(route)
        stay, nearest = stay + repulsion[1], min(nearest, length(route))
        up += repulsion[unsigned(2 * (ways & way(UP) == 0))]
        right += repulsion[unsigned(2 * (ways & way(RIGHT) == 0))]
        down += repulsion[unsigned(2 * (ways & way(DOWN) == 0))]
        left += repulsion[unsigned(2 * (ways & way(LEFT) == 0))]
    # The low bits hold a move's place in the order of ties, in which staying comes last.
    ground, steps = atlas.maps[world.status.slot], atlas.steps
    lowest = min(
        (up + _attraction(ground, cell + steps[UP])) << 3 | 0 - turn & 3,
        (right + _attraction(ground, cell + steps[RIGHT])) << 3 | 1 - turn & 3,
        (down + _attraction(ground, cell + steps[DOWN])) << 3 | 2 - turn & 3,
        (left + _attraction(ground, cell + steps[LEFT])) << 3 | 3 - turn & 3,
        (stay + _attraction(ground, cell)) << 3 | 4,
    )
    return lowest >> 3, (lowest & 4 == 0) * (UP + (lowest + turn & 3)), nearest


@inlined
def _attraction(ground: Array, cell: int) -> int:
    there = ground[unsigned(cell)]
    pull: int = _STEP * there.to_exit + _FREEDOM * (there.to_exit == 0)
    walls = 4 - count_ways(there.ways)
    return pull + _WALL_AVERSION * walls + _BLOCKED * (walls == 4)
