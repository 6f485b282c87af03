"""The maps in use, and the shortest paths on them.

A map is one flat array of cells, row after row from the top, inside a border of wall.
"""

from math import ceil, log2
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import called, inlined, unsigned

MOVES = ("stay", "up", "right", "down", "left")
STAY, UP, RIGHT, DOWN, LEFT = range(len(MOVES))
ACROSS, DOWNWARD = np.array([0, 0, 1, 0, -1]), np.array([0, -1, 0, 1, 0])
EVERY_WAY = 0b1111
"""A set of moves has one bit for each, apart from staying."""
_BITS_IN_EACH_SET = sum(ways.bit_count() << 4 * ways for ways in range(EVERY_WAY + 1))

CELL = np.dtype(
    [
        ("open", np.bool_),
        ("ways", np.uint8),
        ("exitward", np.uint8),  # the moves that lead nearer to the exit
        ("starts", np.uint8),
        ("to_exit", np.int32),
    ]
)
SAMURAI_START, ASSASSIN_START = 1, 2
CHART = np.dtype(
    [("key", np.uint64), ("corridors", np.float32), ("dead_ends", np.float32)], align=True
)
"""What made a map, and the shares of its open cells with two ways out and with one."""

FAR = 255
"""Routes tell no longer distances apart."""
UNREACHED, UNKNOWN_ROUTES = -1, 0
_ROUTE_BYTES = 2**27


class Atlas(NamedTuple):
    """All of it follows from the lanes' keys, so a snapshot leaves it out."""

    stride: int
    steps: tuple[int, ...]
    """What each move adds to a cell's number."""
    maps: Array
    charts: Array
    routes: Array
    """A cache. A row has, for every cell, its route to one source cell of one map."""
    sources: Array
    """By row: the map's key plus the source."""
    queue: Array
    depths: Array


def cell_count(shape: tuple[int, int]) -> int:
    return (shape[0] + 2) * (shape[1] + 2)


def empty_atlas(shape: tuple[int, int], maps: int) -> Atlas:
    cells, stride = cell_count(shape), shape[1] + 2
    rows = 1 + 2 ** min(ceil(log2(maps * cells)), int(log2(_ROUTE_BYTES / (2 * cells))))
    routes = np.zeros((rows, cells), np.uint16)
    routes[UNKNOWN_ROUTES] = FAR << 8
    return Atlas(
        stride,
        (0, -stride, 1, stride, -1),
        np.zeros((maps, cells), CELL),
        np.zeros(maps, CHART),
        routes,
        np.zeros(rows, np.uint64),
        *np.zeros((2, cells), np.int32),
    )


@inlined
def way(move: int) -> int:
    return (1 << move) >> 1


@inlined
def reverse(move: int) -> int:
    return (move + 1) % 4 + 1


@inlined
def count_ways(ways: int) -> int:
    return _BITS_IN_EACH_SET >> 4 * ways & 0b111


@inlined
def length(route: int) -> int:
    return route >> 8


@inlined
def inward(route: int) -> int:
    """The moves from the cell that lead nearer to the source."""
    return route & EVERY_WAY


@inlined
def outward(route: int) -> int:
    """The moves from the source that lead nearer to the cell."""
    return route >> 4 & EVERY_WAY


@inlined
def place(atlas: Atlas, cell: int) -> tuple[int, int]:
    """The column and the row, from 0 at the top left."""
    row = np.int64(np.uint32(cell) // np.uint32(atlas.stride))
    return cell - row * atlas.stride - 1, row - 1  # type: ignore[return-value]


@inlined
def row_for(atlas: Atlas, slot: int, source: int) -> int:
    return unsigned(1 + (slot * atlas.maps.shape[1] + source & len(atlas.routes) - 2))


@inlined
def routes_from(atlas: Atlas, slot: int, source: int) -> int:
    """The row of `atlas.routes`. It holds only until the next call."""
    row, tag = row_for(atlas, slot, source), atlas.charts[slot].key + np.uint64(source)
    if atlas.sources[row] != tag:
        atlas.sources[row], atlas.queue[0] = tag, source
        flood(atlas, atlas.maps[slot], 1, atlas.routes[row])
    return row


@called
def flood(atlas: Atlas, ground: Array, sources: int, routes: Array) -> None:
    """Breadth-first search from the first `sources` cells of the queue. Fills `depths` too."""
    queue, depths, head, tail = atlas.queue, atlas.depths, 0, sources
    for cell in range(len(depths)):
        depths[cell] = UNREACHED
    for source in queue[:sources]:
        depths[source] = routes[source] = 0
    while head < tail:
        cell, head = queue[head], head + 1
        depth, ways = depths[cell] + 1, ground[cell].ways
        for move in range(UP, LEFT + 1):
            if not ways & way(move):
                continue
            near = cell + atlas.steps[move]
            if depths[near] == UNREACHED:
                depths[near], routes[near] = depth, min(depth, FAR) << 8
                queue[tail], tail = near, tail + 1
            if depths[near] == depth:
                first = way(move) if depth == 1 else outward(routes[cell])
                routes[near] |= first << 4 | way(reverse(move))
