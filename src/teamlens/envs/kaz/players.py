"""What archers and knights do with their actions."""

import math

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import Record, inlined
from teamlens.envs.kaz.world import (
    ARROW_SIZE,
    ATTACK,
    ATTACKS,
    BACKWARD,
    FORWARD,
    HEIGHT,
    PLAYER_SIZE,
    TURN_DEGREES,
    TURN_LEFT,
    TURN_RIGHT,
    WAIT,
    WALL,
    WIDTH,
    Rules,
    World,
    centre_of,
)

STRIDE = 25
ARCHER_POST, KNIGHT_POST, POST_Y, POST_SPACING, POSTS = 400, 800, 610, 50, 10
RELOAD_PRESSES = 3
SWING_STEPS = 6
_MARGIN = PLAYER_SIZE // 2


def rotation(degrees: int) -> tuple[float, float]:
    """Cosine and sine, to the last bit as pygame computes them. Strides are rounded to whole
    pixels, and at 30 degrees the last bit decides between 12 and 13."""
    radians = (degrees * math.pi / 180) % (2 * math.pi)
    return math.cos(radians), math.sin(radians)


_LEFT, _RIGHT = rotation(-TURN_DEGREES), rotation(TURN_DEGREES)


@inlined
def turned(player: Record, cosine: float, sine: float) -> tuple[float, float]:
    x, y = player.heading_x, player.heading_y
    return cosine * x - sine * y, sine * x + cosine * y


@inlined
def post_players(world: World, rules: Rules) -> None:
    for index in range(len(world.players)):
        player = world.players[index]
        is_archer = index < rules.archers
        rank = index if is_archer else index - rules.archers
        post = (ARCHER_POST if is_archer else KNIGHT_POST) + POST_SPACING * (rank % POSTS)
        player.size = PLAYER_SIZE
        _place(player, post, POST_Y)
        player.heading_x, player.heading_y = 0.0, -1.0
        player.cooldown = player.swing = 0
        player.alive, player.bitten = True, False


@inlined
def act_players(world: World, actions: Array, rules: Rules, events: Array) -> None:
    for index in range(len(world.players)):
        player, action = world.players[index], actions[index, 0]
        is_archer = index < rules.archers
        if not player.alive:
            continue
        if is_archer and action == ATTACK and world.status.arrows == len(world.arrows):
            action = WAIT
        # A swing ties a knight up; an archer is free to move, but reloads only by pressing attack.
        if player.cooldown > 0 and (action == ATTACK or not is_archer):
            player.cooldown -= 1
            continue
        if action == ATTACK:
            events[index, ATTACKS] += 1
            if is_archer:
                _shoot(world, index)
            else:
                player.swing, player.cooldown = 1, SWING_STEPS
        if _move(player, action) and rules.line_death:
            player.alive = False


@inlined
def _move(player: Record, action: int) -> bool:
    """Walk or turn, within the walls. True if the player ran into the top or bottom edge."""
    x, y = centre_of(player)
    stride = STRIDE * (int(action == FORWARD) - int(action == BACKWARD))
    x += int(np.rint(player.heading_x * stride))
    y += int(np.rint(player.heading_y * stride))
    if action in (TURN_LEFT, TURN_RIGHT):
        cosine, sine = _LEFT if action == TURN_LEFT else _RIGHT
        player.heading_x, player.heading_y = turned(player, cosine, sine)
        # The box around a turned square; the allowance keeps a right angle from rounding down.
        player.size = int(PLAYER_SIZE * (abs(player.heading_x) + abs(player.heading_y)) + 1e-6)
    allowed_y = min(max(y, _MARGIN), HEIGHT - _MARGIN)
    _place(player, min(max(x, WALL + _MARGIN), WIDTH - WALL - _MARGIN), allowed_y)
    return allowed_y != y


@inlined
def _place(player: Record, centre_x: int, centre_y: int) -> None:
    player.x, player.y = centre_x - player.size // 2, centre_y - player.size // 2


@inlined
def _shoot(world: World, archer: int) -> None:
    slot = world.status.arrows
    while slot > 0 and world.arrows[slot - 1].archer > archer:
        world.arrows[slot] = world.arrows[slot - 1]
        slot -= 1
    world.status.arrows += 1
    player, arrow = world.players[archer], world.arrows[slot]
    x, y = centre_of(player)
    arrow.x, arrow.y = x - ARROW_SIZE // 2, y - ARROW_SIZE // 2
    arrow.heading_x, arrow.heading_y = player.heading_x, player.heading_y
    arrow.archer = archer
    player.cooldown = RELOAD_PRESSES
