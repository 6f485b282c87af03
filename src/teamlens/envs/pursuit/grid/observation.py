"""What an agent sees: first a few whole numbers for tables, then a description for networks.

Its *opponent* is the Samurai; for the Samurai, the nearest Assassin. No column depends on the
map's size, so a team can play on maps that it was not trained for.
"""

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import called, inlined, kernel, signed, unsigned
from teamlens.core.layout import Layout, Rows
from teamlens.core.views import Factor, View
from teamlens.envs.pursuit.grid.atlas import (
    DOWN,
    FAR,
    LEFT,
    RIGHT,
    STAY,
    UP,
    Atlas,
    inward,
    length,
    outward,
    place,
)
from teamlens.envs.pursuit.grid.settings import PursuitSettings
from teamlens.envs.pursuit.grid.world import Rules, World, Worlds, offset, world_in

BEARING, WALLS, TO_OPPONENT, TO_EXIT, DISTANCE, LEAD, COMPLEXITY = range(7)
CLUSTERING, CORNERING, CODES = range(7, 10)
_QUADRANTS, _MOST_CLUSTERING = 9, 2
_DISTANCES = np.digitize(np.arange(FAR + 1), [1, 2, 3, 4, 5, 7, 10, 15]).astype(np.uint8)
_LONGEST_LEAD = 12
_LEADS = np.digitize(np.arange(-_LONGEST_LEAD, _LONGEST_LEAD + 1), [-2, 1, 3, 6, 12]).astype(
    np.uint8
)
"""Bins for the length of a route, and for how much nearer to the exit an agent is than its
opponent."""
_ONE_WAY = np.array(
    [
        [next((move for move in order if ways >> move - 1 & 1), STAY) for ways in range(16)]
        for order in ((UP, DOWN, RIGHT, LEFT), (RIGHT, LEFT, UP, DOWN))
    ],
    np.uint8,
)
"""One move out of each set: an upright one first, or a sideways one."""

# Each body, the agent's own first, is described by one row.
_THERE, _X, _Y, _RIGHT, _DOWN, _EXIT_GAP, _LEAD, _GAP, _CLOSENESS, _SIDES = range(10)
_BODY = _SIDES + 4
_OWN, _OPPONENT = CODES, CODES + _BODY
_STAMINA, _TIME, _WAYS = (_OPPONENT + _BODY + index for index in range(3))
_AROUND, _VIEW = _WAYS + 4 * 4, 2
_OTHERS, _MOST_OTHERS = _AROUND + (2 * _VIEW + 1) ** 2, 3
_UNIT, _STAMINA_UNIT = 8, 4
"""Cells and sprints per unit of an observation."""
_LAST = 2**62


def observation_size(settings: PursuitSettings) -> int:
    return _OTHERS + _BODY * min(settings.assassins - 1, _MOST_OTHERS)


def observation_layout(settings: PursuitSettings) -> Layout:
    company = Rows(name="company", start=CLUSTERING, width=2, values=(0, 1), about_teammates=True)
    others = Rows(
        name="assassins",
        start=_OTHERS,
        width=_BODY,
        count=(observation_size(settings) - _OTHERS) // _BODY,
        values=tuple(range(_X, _BODY)),
        present="nonzero",
        about_teammates=True,
    )
    own = Rows(name="own", start=0, width=_OTHERS, values=tuple(range(_OWN + _X, _OTHERS)))
    return Layout(own=own, others=(company, others) if others.count else (company,))


def discrete_views(settings: PursuitSettings) -> tuple[View, ...]:
    paper = (
        Factor(name="bearing", column=BEARING, size=_QUADRANTS + (2 * settings.sight + 1) ** 2),
        Factor(name="walls", column=WALLS, size=16),
        Factor(name="clustering", column=CLUSTERING, size=_MOST_CLUSTERING + 1),
        Factor(name="cornering", column=CORNERING, size=5),
    )
    directions = (
        Factor(name="way to the opponent", column=TO_OPPONENT, size=5),
        Factor(name="way to the exit", column=TO_EXIT, size=5),
    )
    race = (
        Factor(name="distance", column=DISTANCE, size=int(_DISTANCES.max()) + 1),
        Factor(name="lead", column=LEAD, size=int(_LEADS.max()) + 1),
    )
    views = [
        View(name="race", factors=directions + race, complexity=COMPLEXITY),
        View(name="paths", factors=paper + directions, complexity=COMPLEXITY),
        View(name="paper", factors=paper, complexity=COMPLEXITY),
    ]
    if settings.has_one_map and settings.tracking and settings.assassins <= 1 + _MOST_OTHERS:
        bodies = (_OWN, _OPPONENT, *range(_OTHERS, observation_size(settings), _BODY))
        places = [
            Factor(name="place", column=body + axis, size=side, high=1)
            for body in bodies
            for axis, side in zip((_Y, _X), settings.shape, strict=True)
        ]
        sprints = settings.stamina + 1
        stamina = Factor(
            name="stamina", column=_STAMINA, size=sprints, high=sprints / _STAMINA_UNIT
        )
        views.append(View(name="joint", factors=(*places, stamina), complexity=COMPLEXITY))
    return tuple(views)


@kernel
def write_codes(
    worlds: Worlds, atlas: Atlas, rules: Rules, seats: Mask, observations: Array
) -> None:
    for lane in range(len(seats)):
        world = world_in(worlds, lane)
        ground, chart = atlas.maps[world.status.slot], atlas.charts[world.status.slot]
        for agent in range(seats.shape[1]):
            if not seats[lane, agent]:
                continue
            seen = observations[lane, agent]
            cell, opponent, ways = _facing(world, agent)
            right, down = offset(atlas, cell, opponent)
            in_sight = max(abs(right), abs(down)) <= rules.sight
            near = _QUADRANTS + (down + rules.sight) * (2 * rules.sight + 1) + right + rules.sight
            quadrant = 3 * ((down > 0) - (down < 0)) + (right > 0) - (right < 0) + 4
            seen[BEARING] = quadrant + in_sight * (near - quadrant)
            seen[WALLS], seen[COMPLEXITY] = ground[cell].ways, chart.corridors + chart.dead_ends
            is_known, is_wide = in_sight | rules.tracking, unsigned(abs(right) > abs(down))
            seen[TO_OPPONENT] = _ONE_WAY[is_wide, unsigned(ways)]
            seen[TO_EXIT] = _ONE_WAY[0, ground[cell].exitward]
            assassin = world.assassins[_assassin_for(world, agent)]
            lead = min(
                max(ground[opponent].to_exit - ground[cell].to_exit, -_LONGEST_LEAD), _LONGEST_LEAD
            )
            seen[DISTANCE] = _DISTANCES[unsigned(length(assassin.route))] * is_known
            seen[LEAD] = _LEADS[unsigned(lead + _LONGEST_LEAD)]
            if not is_known:  # a distance of 0 says that these two hold the quadrant
                seen[TO_OPPONENT], seen[LEAD] = divmod(quadrant, 3)
            seen[CLUSTERING] = min(assassin.crowd, _MOST_CLUSTERING)
            seen[CORNERING] = world.status.cornering * in_sight


@kernel
def write_descriptions(
    worlds: Worlds, atlas: Atlas, rules: Rules, seats: Mask, clock: Array, observations: Array
) -> None:
    """`clock` is by lane: the share of the time limit that has passed."""
    for lane in range(len(seats)):
        world = world_in(worlds, lane)
        ground = atlas.maps[world.status.slot]
        for agent in range(seats.shape[1]):
            if not seats[lane, agent]:
                continue
            seen = observations[lane, agent]
            for column in range(CODES, len(seen)):
                seen[column] = 0
            cell, opponent, ways = _facing(world, agent)
            route = world.assassins[_assassin_for(world, agent)].route
            is_known = _describe(world, atlas, rules, cell, opponent, route, seen[_OPPONENT:])
            _describe(world, atlas, rules, cell, cell, route * is_known, seen[_OWN:])
            if not is_known:
                right, down = offset(atlas, cell, opponent)
                seen[_OPPONENT + _RIGHT], seen[_OPPONENT + _DOWN] = np.sign(right), np.sign(down)
            seen[_STAMINA], seen[_TIME] = world.status.stamina / _STAMINA_UNIT, clock[lane]
            there = ground[opponent]
            _write_ways(ground[cell].exitward, seen[_WAYS:])
            _write_ways(ways * is_known, seen[_WAYS + 4 :])
            _write_ways(there.exitward * is_known, seen[_WAYS + 8 :])
            _write_ways(there.ways * is_known, seen[_WAYS + 12 :])
            _write_surroundings(atlas, ground, cell, seen[_AROUND:])
            _describe_others(world, atlas, rules, agent, cell, seen)


@inlined
def _assassin_for(world: World, agent: int) -> int:
    return unsigned(agent if agent < len(world.assassins) else world.status.nearest)


@inlined
def _facing(world: World, agent: int) -> tuple[int, int, int]:
    """The agent's cell, its opponent's, and the moves that lead there."""
    assassin = world.assassins[_assassin_for(world, agent)]
    if agent < len(world.assassins):
        return assassin.cell, world.status.samurai, inward(assassin.route)
    return world.status.samurai, assassin.cell, outward(assassin.route)


@inlined
def _write_ways(ways: int, columns: Array) -> None:
    for index in range(4):
        columns[index] = ways >> index & 1


@called
def _describe(
    world: World, atlas: Atlas, rules: Rules, viewer: int, cell: int, route: int, row: Array
) -> bool:
    """One body, with its route to the Samurai. False if the viewer cannot know of it."""
    right, down = offset(atlas, viewer, cell)
    if not rules.tracking and max(abs(right), abs(down)) > rules.sight:
        return False
    (x, y), ground = place(atlas, cell), atlas.maps[world.status.slot]
    width, height = atlas.stride - 2, len(ground) // atlas.stride - 2
    row[_THERE], row[_X], row[_Y] = 1, (x + 0.5) / width, (y + 0.5) / height
    row[_RIGHT], row[_DOWN] = _squashed(right), _squashed(down)
    row[_EXIT_GAP] = _squashed(ground[cell].to_exit / 2)
    if length(route) > 0 and (rules.tracking or length(route) <= rules.sight):
        row[_LEAD] = _squashed(ground[world.status.samurai].to_exit - ground[cell].to_exit)
        row[_GAP], row[_CLOSENESS] = _squashed(length(route) / 2), 2 / length(route)
        _write_ways(outward(route), row[_SIDES:])
    return True


@inlined
def _squashed(cells: float) -> float:
    """Close to linear nearby, and bounded on any map."""
    return 3 * cells / (_UNIT + abs(cells))


@inlined
def _write_surroundings(atlas: Atlas, ground: Array, cell: int, columns: Array) -> None:
    x, _ = place(atlas, cell)
    for down in range(-_VIEW, _VIEW + 1):
        for right in range(-_VIEW, _VIEW + 1):
            near = cell + down * atlas.stride + right
            is_inside = 0 <= near < len(ground) and 0 <= x + right < atlas.stride - 2
            is_open = is_inside and ground[near].open
            columns[(down + _VIEW) * (2 * _VIEW + 1) + right + _VIEW] = not is_open


@inlined
def _describe_others(
    world: World, atlas: Atlas, rules: Rules, agent: int, cell: int, seen: Array
) -> None:
    """The nearest of the remaining Assassins, nearest first. A rank ends in the index."""
    skipped, first, second, third = _assassin_for(world, agent), _LAST, _LAST, _LAST
    for index, other in enumerate(world.assassins):
        right, down = offset(atlas, cell, other.cell)
        rank = (abs(right) + abs(down)) << 40 | signed(other.cell) << 16 | index
        rank = _LAST if index == skipped else rank
        third, second = min(third, max(second, rank)), min(second, max(first, rank))
        first = min(first, rank)
    for start in range(_OTHERS, len(seen), _BODY):
        body, first, second = world.assassins[first & 0xFFFF], second, third
        _describe(world, atlas, rules, cell, body.cell, body.route, seen[start:])
