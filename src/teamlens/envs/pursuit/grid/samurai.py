"""The Samurai's potential field (Khatib, 1986).

The exit attracts by the length of the shortest path to it, which has no local minimum, so no wall
can stall the Samurai. Assassins in sight repel by the inverse square of their path's length.
"""

from teamlens.core.kernels import inlined
from teamlens.envs.pursuit.grid.atlas import (
    LEFT,
    MOVES,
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
_WALL_AVERSION = 0.2
"""Per wall beside a cell. Three together weigh less than a step towards the exit."""
_FREEDOM, _DEATH, _BLOCKED = -1e5, 1e7, 1e12
_TIE = 1e-6


@inlined
def moves_of(action: int) -> tuple[int, int]:
    return (STAY, STAY) if action == STAY else ((action - 1) % 4 + 1, (action - 1) // 4)


@inlined
def may_sprint(world: World, atlas: Atlas, rules: Rules) -> bool:
    if world.status.stamina == 0:
        return False
    row, is_close = routes_to(world, atlas, rules, world.status.samurai), False
    for index in range(len(world.assassins)):
        route = atlas.routes[row, world.assassins[index].cell]
        is_close |= length(route) <= min(rules.panic, rules.sight)
    return is_close


@inlined
def follow_field(world: World, atlas: Atlas, rules: Rules, scratch: Scratch, turn: int) -> int:
    """The action that ends at the lowest potential. Ties go by `turn`, from 0 to 3."""
    here, ground = world.status.samurai, atlas.maps[world.status.slot]
    action, lowest = STAY, _BLOCKED
    # The first pass weighs single moves. Each further one weighs the sprints that begin one way.
    for attempt in range(5 if may_sprint(world, atlas, rules) else 1):
        first = UP + (turn + attempt) % 4 if attempt else STAY
        start = here + atlas.steps[first]
        if not ground[start].open or (attempt and ground[start].to_exit == 0):
            continue
        if not _weigh_moves(world, atlas, rules, scratch, start):
            continue
        for option in range(4 if attempt else 5):
            move = UP + (turn + option) % 4 if option < 4 else STAY
            if scratch.potentials[move] < lowest - _TIE:
                lowest = scratch.potentials[move]
                action = first + 4 * move if attempt else move
    return action


@inlined
def _weigh_moves(world: World, atlas: Atlas, rules: Rules, scratch: Scratch, cell: int) -> bool:
    """Write the potential after each move from `cell`. False if an Assassin stands there."""
    ground, potentials = atlas.maps[world.status.slot], scratch.potentials
    for move in range(LEFT + 1):
        there = ground[cell + atlas.steps[move]]
        pull = there.to_exit if there.to_exit else _FREEDOM
        walls = _WALL_AVERSION * (4 - count_ways(there.ways))
        potentials[move] = pull + walls if there.open else _BLOCKED
    row = routes_to(world, atlas, rules, cell)
    for index in range(len(world.assassins)):
        route = atlas.routes[row, world.assassins[index].cell]
        if length(route) == 0:
            return False
        if length(route) <= rules.sight:
            for move in range(LEFT + 1):
                gap = length(route) + (move != STAY) - 2 * (outward(route) & way(move) != 0)
                potentials[move] += rules.repulsion / (gap * gap) if gap else _DEATH
    return True
