"""The state of a pursuit, and the constants of its rules."""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import Record, called, inlined, pasted, unsigned
from teamlens.envs.pursuit.game import Pay, pay_from
from teamlens.envs.pursuit.grid.atlas import UNKNOWN_ROUTES, Atlas, place, routes_from
from teamlens.envs.pursuit.grid.drawings import ASSASSIN as ASSASSIN_MARK
from teamlens.envs.pursuit.grid.settings import PursuitSettings

STATUS = np.dtype(
    [
        ("map_key", np.uint64),
        ("slot", np.uint32),  # of its map in the atlas
        ("samurai", np.uint32),
        ("stamina", np.int32),
        ("nearest", np.uint32),  # the Assassin with the shortest way to the Samurai
        ("cornering", np.int32),
        ("samurai_to_move", np.int16),
        ("outcome", np.int16),
    ]
)
ASSASSIN = np.dtype(
    [
        ("cell", np.uint32),
        ("previous", np.uint32),
        ("target", np.uint32),
        ("route", np.int32),  # to the Samurai
        ("crowd", np.int32),
    ]
)
NOBODY = -1
_START_GAP, _CELLS_IN_GAP = 3, 13


class Rules(NamedTuple):
    in_turns: bool
    samurai_acts: bool
    tracking: bool
    sight: int
    panic: int
    least_stamina: int
    most_stamina: int
    start_gap: int
    """Assassins start at least this far from the Samurai, along the axes."""
    pay: Pay


class Worlds(NamedTuple):
    statuses: Array
    assassins: Array
    lots: Array
    """This step's chance: a rank for each Assassin, then the way that the Samurai tries first."""


class World(NamedTuple):
    status: Record
    assassins: Array
    lots: Array


class Scratch(NamedTuple):
    holders: Array
    claims: Array
    """Both by cell: an Assassin, and NOBODY again once a function is done with them."""
    occupied: Array
    repulsions: Array
    """By an Assassin's distance: its potential after a move towards it, none, and one away."""


def rules_from(settings: PursuitSettings) -> Rules:
    has_room = settings.open_cells >= settings.assassins + _CELLS_IN_GAP
    return Rules(
        in_turns=settings.moves == "turns",
        samurai_acts=settings.samurai == "learner",
        tracking=settings.tracking,
        sight=settings.sight,
        panic=settings.panic,
        least_stamina=settings.least_stamina,
        most_stamina=settings.stamina,
        start_gap=_START_GAP if has_room and not settings.marked(ASSASSIN_MARK) else 1,
        pay=pay_from(settings),
    )


def empty_worlds(assassins: int, lanes: int) -> Worlds:
    return Worlds(
        np.zeros(lanes, STATUS),
        np.zeros((lanes, assassins), ASSASSIN),
        np.zeros((lanes, assassins + 1), np.int64),
    )


def empty_scratch(atlas: Atlas, repulsions: Array) -> Scratch:
    holders, claims = np.full((2, atlas.maps.shape[1]), NOBODY, np.int32)
    return Scratch(holders, claims, np.zeros(len(holders), np.uint8), repulsions)


@pasted
def world_in(worlds: Worlds, lane: int) -> World:
    return World(worlds.statuses[lane], worlds.assassins[lane], worlds.lots[lane])


@inlined
def offset(atlas: Atlas, origin: int, cell: int) -> tuple[int, int]:
    """Columns to the right, and rows down."""
    (x, y), (origin_x, origin_y) = place(atlas, cell), place(atlas, origin)
    return x - origin_x, y - origin_y


@inlined
def routes_to(world: World, atlas: Atlas, rules: Rules, cell: int) -> int:
    """The Assassins' row of routes to `cell`. A search is spared where nobody could use it."""
    if rules.tracking or _any_in_sight(world.assassins, atlas.stride, rules.sight, cell):
        return routes_from(atlas, world.status.slot, cell)
    return unsigned(UNKNOWN_ROUTES)


@called
def _any_in_sight(assassins: Array, stride: int, sight: int, cell: int) -> bool:
    is_seen = False
    for own in assassins:
        down, right = own.cell // stride - cell // stride, own.cell % stride - cell % stride
        is_seen |= max(abs(right), abs(down)) <= sight
    return is_seen
