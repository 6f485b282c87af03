"""Generates connected maps, and works out what the rules need to know of any map."""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import called, inlined, kernel
from teamlens.core.streams import Key, uniform
from teamlens.envs.pursuit.grid.atlas import (
    ACROSS,
    ASSASSIN_START,
    DOWNWARD,
    LEFT,
    RIGHT,
    SAMURAI_START,
    UNREACHED,
    UP,
    Atlas,
    count_ways,
    flood,
    inward,
    place,
    way,
)
from teamlens.envs.pursuit.grid.drawings import ASSASSIN, EXIT, SAMURAI, WALL

STYLES = ("mixed", "scatter", "walls", "rooms", "maze")
_MIXED, _SCATTER, _WALLS, _ROOMS, _MAZE = range(len(STYLES))
_LONGEST_WALL, _WALLS_IN_MIXED = 8, 0.7
_HEAD_START = 0.5
"""The Samurai starts at least this share of the longest way from the exit."""
_NOT_AN_EXIT = 1


class Design(NamedTuple):
    size: int
    style: int
    most_blocked: int
    exit_size: int


def enter_drawing(atlas: Atlas, signs: Array) -> None:
    """Make `signs` the atlas's first map."""
    ground, padded = atlas.maps[0], np.pad(signs, 1, constant_values=WALL).ravel()
    ground["open"], ground["to_exit"] = padded != WALL, _NOT_AN_EXIT * (padded != EXIT)
    _chart_first(atlas, np.zeros(len(ground), np.uint16))
    samurai, assassins = padded == SAMURAI, padded == ASSASSIN
    if not samurai.any():
        free = ground["open"] & (ground["to_exit"] > 0) & ~assassins
        usual = free & (ground["starts"] & SAMURAI_START > 0)
        samurai = usual if usual.any() else free
    assassins = assassins if assassins.any() else ground["open"]
    ground["starts"] = SAMURAI_START * samurai + ASSASSIN_START * assassins


@kernel
def _chart_first(atlas: Atlas, routes: Array) -> None:
    atlas.charts[0].key = 1
    _chart(atlas, 0, routes)


@kernel
def provide_maps(atlas: Atlas, statuses: Array, lanes: Mask, design: Design, routes: Array) -> None:
    """Generate the maps that `lanes` play on, unless their slots hold them already."""
    for lane in range(len(lanes)):
        slot, key = statuses[lane].slot, statuses[lane].map_key
        if lanes[lane] and atlas.charts[slot].key != key:
            atlas.charts[slot].key = key
            _generate(atlas, atlas.maps[slot], design, key)
            _chart(atlas, slot, routes)


@called
def _generate(atlas: Atlas, ground: Array, design: Design, key: Key) -> None:
    size = design.size
    for cell in range(len(ground)):
        x, y = place(atlas, cell)
        ground[cell].open = 0 <= x < size and 0 <= y < size
        is_exit = ground[cell].open and x >= size - design.exit_size and y < design.exit_size
        ground[cell].to_exit = 0 if is_exit else _NOT_AN_EXIT
    if design.style == _ROOMS:
        draws = _draft_rooms(atlas, ground, design, key)
    elif design.style == _MAZE:
        draws = _draft_maze(atlas, ground, size, key)
    else:
        draws = _draft_obstacles(atlas, ground, design, key)
    for cell in range(len(ground)):
        ground[cell].open |= ground[cell].to_exit == 0
    _thin(atlas, ground, design, _connect(atlas, ground, size), key, draws)


@inlined
def _cell(atlas: Atlas, x: int, y: int) -> int:
    return (y + 1) * atlas.stride + x + 1


@inlined
def _pick(key: Key, draw: int, count: int) -> int:
    return int(uniform(key, draw) * count)


@called
def _draft_obstacles(atlas: Atlas, ground: Array, design: Design, key: Key) -> int:
    """Straight walls, then single cells. Like each draft, it returns the draws that it used."""
    size, blocked, draws = design.size, 0, 0
    share = 0.0 if design.style == _SCATTER else 1.0 if design.style == _WALLS else _WALLS_IN_MIXED
    while blocked < design.most_blocked:
        x, y = _pick(key, draws, size), _pick(key, draws + 1, size)
        step = atlas.steps[UP + _pick(key, draws + 2, 4)]
        cells = 2 + _pick(key, draws + 3, min(size // 2, _LONGEST_WALL) - 1)
        cells = cells if blocked < share * design.most_blocked else 1
        cell, draws = _cell(atlas, x, y), draws + 4
        while cells and ground[cell].open and blocked < design.most_blocked:
            ground[cell].open = False
            cell, cells, blocked = cell + step, cells - 1, blocked + 1
    return draws


@called
def _draft_rooms(atlas: Atlas, ground: Array, design: Design, key: Key) -> int:
    """A lattice of walls, with a door in each stretch. Denser maps have smaller rooms."""
    size = design.size
    pitch = max(3, min(size, round(1.4 * size * size / max(design.most_blocked, 1))))
    draws = 2
    for axis in range(2):
        first, crossing = 1 + _pick(key, axis, pitch - 1), 1 + _pick(key, 1 - axis, pitch - 1)
        for line in range(first, size - 1, pitch):
            for begin in range(crossing - pitch, size, pitch):
                low, high = max(begin + 1, 0), min(begin + pitch, size)
                door, draws = low + _pick(key, draws, high - low), draws + 1
                for along in range(max(begin, 0), high):
                    cell = _cell(atlas, line, along) if axis else _cell(atlas, along, line)
                    ground[cell].open &= along == door
    return draws


@called
def _draft_maze(atlas: Atlas, ground: Array, size: int, key: Key) -> int:
    """A depth-first walk over every second cell, which carves its way."""
    for cell in range(len(ground)):
        ground[cell].open = False
    trail, depth, draws = atlas.queue, 1, 0
    trail[0] = _cell(atlas, size - 1, 0)
    ground[trail[0]].open = True
    while depth:
        here, chosen, options = trail[depth - 1], 0, 0
        for move in range(UP, LEFT + 1):
            x, y = place(atlas, here)
            x, y = (
                x + 2 * ACROSS[move],
                y + 2 * DOWNWARD[move],
            )
            if 0 <= x < size and 0 <= y < size and not ground[_cell(atlas, x, y)].open:
                options, draws = options + 1, draws + 1
                chosen = atlas.steps[move] if _pick(key, draws, options) == 0 else chosen
        if options:
            ground[here + chosen].open = ground[here + 2 * chosen].open = True
            trail[depth] = here + 2 * chosen
        depth += 1 if options else -1
    return draws + 1


@called
def _connect(atlas: Atlas, ground: Array, size: int) -> int:
    """Dig from every region towards the top right until it meets one that is joined to it.
    Returns the cells that are still blocked."""
    joined, blocked = atlas.depths, size * size
    for cell in range(len(ground)):
        joined[cell] = 0
    corner = _cell(atlas, size - 1, 0)
    blocked -= _join(atlas, ground, corner)
    for start in range(len(ground)):
        if ground[start].open and not joined[start]:
            cell = start
            while not joined[cell]:
                ground[cell].open = True
                x, y = place(atlas, cell)
                cell += atlas.steps[UP if y > size - 1 - x else RIGHT]
            blocked -= _join(atlas, ground, start)
    return blocked


@called
def _join(atlas: Atlas, ground: Array, start: int) -> int:
    """Mark the cells that can be reached from `start` and were not yet marked, and count them."""
    joined, queue, head, tail = atlas.depths, atlas.queue, 0, 1
    queue[0], joined[start], ground[start].open = start, 1, True
    while head < tail:
        for move in range(UP, LEFT + 1):
            near = queue[head] + atlas.steps[move]
            if ground[near].open and not joined[near]:
                joined[near], queue[tail], tail = 1, near, tail + 1
        head += 1
    return tail


@called
def _thin(atlas: Atlas, ground: Array, design: Design, blocked: int, key: Key, draws: int) -> None:
    """Open cells beside open ones, which keeps the map connected, down to the density."""
    while blocked > design.most_blocked:
        cell = _cell(atlas, _pick(key, draws, design.size), _pick(key, draws + 1, design.size))
        draws += 2
        if not ground[cell].open and _ways(atlas, ground, cell):
            ground[cell].open, blocked = True, blocked - 1


@inlined
def _ways(atlas: Atlas, ground: Array, cell: int) -> int:
    ways = 0
    for move in range(UP, LEFT + 1):
        ways |= way(move) * ground[cell + atlas.steps[move]].open
    return ways


@called
def _chart(atlas: Atlas, slot: int, routes: Array) -> None:
    """From which cells are open and which are exits, to all else in CELL and CHART."""
    ground, exits, cells, corridors, dead_ends = atlas.maps[slot], 0, 0, 0, 0
    for cell in range(len(ground)):
        ground[cell].ways = _ways(atlas, ground, cell) if ground[cell].open else 0
        ways, cells = count_ways(ground[cell].ways), cells + ground[cell].open
        corridors, dead_ends = corridors + (ways == 2), dead_ends + (ways == 1)
        if ground[cell].to_exit == 0:
            atlas.queue[exits], exits = cell, exits + 1
    atlas.charts[slot].corridors, atlas.charts[slot].dead_ends = (
        corridors / cells,
        dead_ends / cells,
    )
    flood(atlas, ground, exits, routes)
    longest = _NOT_AN_EXIT
    for cell in range(len(ground)):
        longest = max(longest, atlas.depths[cell])
    for cell in range(len(ground)):
        here, has_way = ground[cell], atlas.depths[cell] != UNREACHED
        here.to_exit = atlas.depths[cell] if has_way else longest
        here.exitward = inward(routes[cell]) if has_way else 0
        is_far = here.to_exit >= _HEAD_START * longest
        here.starts = (ASSASSIN_START + SAMURAI_START * is_far) * here.open
