"""What an agent sees, and what `explain` may read off a game."""

import math

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import inlined, kernel
from teamlens.core.layout import Layout, Rows
from teamlens.envs.pursuit.continuous.world import (
    Rules,
    World,
    clearance,
    gap,
    nearest_assassin,
    to_exit,
    world_in,
)

FEATURES = (
    *("x", "y", "samurai_x", "samurai_y", "distance", "lead", "clustering", "cornering"),
    *("samurai_to_exit", "samurai_stamina", "map_blocked"),
)
_UNIT, _STAMINA_UNIT = 8.0, 4.0
_OWN, _ROW = 11, 5
"""A row: x and y from the observer, then three values."""


def observation_size(assassins: int, obstacles: int) -> int:
    return _OWN + _ROW * (assassins + obstacles)


def observation_layout(assassins: int, obstacles: int) -> Layout:
    """The first row is the agent's opponent: the Samurai, or for it the nearest Assassin."""
    opponent = Rows(name="opponent", start=_OWN, width=_ROW, position=(0, 1), values=(2, 3, 4))
    others = {"name": "assassins", "start": _OWN + _ROW, "count": assassins - 1}
    rocks = {"name": "obstacles", "start": _OWN + _ROW * assassins, "count": obstacles}
    groups = (
        opponent,
        opponent.model_copy(update=others | {"about_teammates": True}),
        opponent.model_copy(update=rocks | {"values": (2,), "present": "nonzero"}),
    )
    own = Rows(name="own", start=0, width=_OWN, values=tuple(range(_OWN)))
    return Layout(own=own, others=tuple(rows for rows in groups if rows.count))


@kernel
def observe_games(worlds: World, rules: Rules, seats: Mask, observations: Array) -> None:
    for lane in range(len(seats)):
        world = world_in(worlds, lane)
        samurai = len(world.places) - 1
        for agent in range(seats.shape[1]):
            if not seats[lane, agent]:
                continue
            seen, here = observations[lane, agent], world.places[agent]
            assassin = agent if agent < samurai else nearest_assassin(world)
            opponent = samurai if agent < samurai else assassin
            _describe_own(world, rules, agent, opponent, seen)
            _describe_body(world, here, opponent, seen[_OWN:])
            start = _OWN + _ROW
            for other in range(samurai):
                if other != assassin:
                    _describe_body(world, here, other, seen[start:])
                    start += _ROW
            for obstacle in world.obstacles:
                is_seen = obstacle[2] > 0 and gap(obstacle, here) - obstacle[2] <= rules.sight
                for axis in range(2):
                    seen[start + axis] = is_seen * (obstacle[axis] - here[axis]) / _UNIT
                seen[start + 2], start = is_seen * obstacle[2], start + _ROW


@inlined
def _describe_own(world: World, rules: Rules, agent: int, opponent: int, seen: Array) -> None:
    here, there = world.places[agent], world.places[opponent]
    distance = max(gap(here, there), 1e-6)
    exit_gap = to_exit(rules, there[0], there[1])
    for axis in range(2):
        seen[axis] = (rules.size - here[axis]) / _UNIT
        seen[2 + axis] = (there[axis] - here[axis]) / distance
        seen[4 + axis] = (rules.size - there[axis]) / _UNIT
    seen[6], seen[7] = min(1 / distance, 2), (exit_gap - to_exit(rules, here[0], here[1])) / _UNIT
    seen[8], seen[9] = world.stamina[0] / _STAMINA_UNIT, exit_gap / _UNIT
    seen[10] = min(min(here[0], here[1]), 2)


@inlined
def _describe_body(world: World, here: Array, body: int, row: Array) -> None:
    """Its place, its last move, and its distance to the Samurai."""
    for axis in range(2):
        row[axis] = (world.places[body, axis] - here[axis]) / _UNIT
        row[2 + axis] = world.places[body, axis] - world.previous[body, axis]
    row[4] = gap(world.places[body], world.places[-1]) / _UNIT


@kernel
def measure_games(worlds: World, rules: Rules, features: Array) -> None:
    """Cornering is 1 / the Samurai's distance to the nearest obstacle or edge."""
    for lane in range(len(features)):
        world = world_in(worlds, lane)
        samurai, count, blocked = world.places[-1], len(world.places) - 1, 0.0
        for obstacle in world.obstacles:
            blocked += math.pi * obstacle[2] ** 2 / rules.size**2
        x, y = samurai[0], samurai[1]
        room = min(clearance(world, x, y), x, y, rules.size - x, rules.size - y)
        clustering = _clustering(world)
        for agent in range(features.shape[1]):
            measured = features[lane, agent]
            assassin = world.places[agent if agent < count else nearest_assassin(world)]
            measured[0], measured[1] = world.places[agent, 0], world.places[agent, 1]
            measured[2], measured[3], measured[4] = x, y, gap(assassin, samurai)
            measured[5] = to_exit(rules, x, y) - to_exit(rules, assassin[0], assassin[1])
            measured[6], measured[7] = clustering, 1 / max(room, 0.1)
            measured[8], measured[9], measured[10] = to_exit(rules, x, y), world.stamina[0], blocked


@inlined
def _clustering(world: World) -> float:
    """The mean over Assassins of 1 / the distance to the nearest teammate, at most 1."""
    count, total = len(world.places) - 1, 0.0
    for one in range(count):
        closeness = 0.0
        for other in range(count):
            if other != one:
                closeness = max(closeness, 1 / max(gap(world.places[one], world.places[other]), 1))
        total += closeness
    return total / count
