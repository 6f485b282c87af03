"""Each player's surroundings as small grey frames, drawn straight at their final size."""

import math
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import Record, inlined, kernel
from teamlens.envs.kaz.world import (
    ARROW_SIZE,
    HEIGHT,
    SWORD_SIZE,
    WALL,
    WIDTH,
    ZOMBIE_HEIGHT,
    ZOMBIE_WIDTH,
    World,
    centre_of,
    world_in,
)

FRAMES, SIDE, VIEW = 3, 84, 512
_SCALE = SIDE / VIEW
BEYOND, WALLS, ARCHER, KNIGHT, WEAPON, ZOMBIE = 24, 48, 90, 140, 190, 255
"""Grey levels. The field is 0."""


class _View(NamedTuple):
    frame: Array
    left: float
    top: float


@kernel
def paint_games(
    worlds: World, archers: int, seats: Mask, goes_on: Mask, earlier: Array, stacks: Array
) -> None:
    """Each stack gets the newest frames of `earlier`, which may be itself, and a new one last. In
    lanes whose episode has just begun, the older frames are blank."""
    for lane in range(len(seats)):
        world = world_in(worlds, lane)
        for agent in range(seats.shape[1]):
            if not seats[lane, agent]:
                continue
            stack, kept = stacks[lane, agent], np.uint8(255 * goes_on[lane])
            for age in range(FRAMES - 1):
                older, newer = stack[age], earlier[lane, agent, age + 1]
                for index in range(older.size):
                    older.flat[index] = newer.flat[index] & kept
            x, y = centre_of(world.players[agent])
            _paint(_View(stack[-1], x - VIEW / 2, y - VIEW / 2), world, archers)


@inlined
def _paint(view: _View, world: World, archers: int) -> None:
    _paint_ground(view)
    for index in range(world.status.arrows):
        arrow = world.arrows[index]
        x, y = arrow.x + ARROW_SIZE / 2, arrow.y + ARROW_SIZE / 2
        dx, dy = 20 * arrow.heading_x, 20 * arrow.heading_y
        _stroke(view, x - dx, y - dy, 2 * dx, 2 * dy, 3, WEAPON)
    for index in range(len(world.players)):
        if world.players[index].alive:
            _paint_player(view, world.players[index], ARCHER if index < archers else KNIGHT)
    for index in range(world.status.zombies):
        zombie = world.zombies[index]
        _stroke(view, zombie.x + ZOMBIE_WIDTH / 2, zombie.y + ZOMBIE_HEIGHT / 2, 0, 0, 15, ZOMBIE)


@inlined
def _paint_player(view: _View, player: Record, level: int) -> None:
    x, y = centre_of(player)
    _stroke(view, x, y, 0, 0, 14, level)
    _stroke(view, x, y, 16 * player.heading_x, 16 * player.heading_y, 4, ZOMBIE)
    if player.swing:
        tip_x, tip_y = player.sword_x + SWORD_SIZE / 2, player.sword_y + SWORD_SIZE / 2
        _stroke(view, tip_x, tip_y, 0, 0, 9, WEAPON)


@inlined
def _paint_ground(view: _View) -> None:
    first = view.frame[0]
    for column in range(SIDE):
        x = view.left + (column + 0.5) / _SCALE
        first[column] = 0 if WALL <= x < WIDTH - WALL else WALLS if 0 <= x < WIDTH else BEYOND
    for row in range(SIDE - 1, -1, -1):
        on_field, pixels = 0 <= view.top + (row + 0.5) / _SCALE < HEIGHT, view.frame[row]
        for column in range(SIDE):
            pixels[column] = first[column] if on_field else BEYOND


@inlined
def _stroke(
    view: _View, x: float, y: float, dx: float, dy: float, radius: float, level: int
) -> None:
    """A line with round ends, in the field's units. Edge pixels take the share that is covered."""
    x, y = (x - view.left) * _SCALE - 0.5, (y - view.top) * _SCALE - 0.5
    dx, dy, reach = dx * _SCALE, dy * _SCALE, radius * _SCALE + 0.5
    per_square = 1 / max(dx * dx + dy * dy, 1e-9)
    for row in _covered(y, dy, reach):
        for column in _covered(x, dx, reach):
            along = min(max(((column - x) * dx + (row - y) * dy) * per_square, 0.0), 1.0)
            gap = math.sqrt((column - x - along * dx) ** 2 + (row - y - along * dy) ** 2)
            under = view.frame[row, column]
            view.frame[row, column] = (
                under + min(max(reach - gap, 0.0), 1.0) * (level - under) + 0.5
            )


@inlined
def _covered(start: float, length: float, reach: float) -> range:
    low, high = min(start, start + length) - reach, max(start, start + length) + reach
    return range(max(0, math.ceil(low)), min(SIDE, math.floor(high) + 1))
