"""The state of a game and its fixed measures.

Every body is an upright box. `x` and `y` are its top left corner in pixels, with y pointing down.
"""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import Record, inlined, pasted
from teamlens.envs.kaz.settings import KazSettings

ACTIONS = ("forward", "backward", "turn left", "turn right", "attack", "wait")
FORWARD, BACKWARD, TURN_LEFT, TURN_RIGHT, ATTACK, WAIT = range(len(ACTIONS))
OUTCOMES = ("survived", "breached", "overrun")
SURVIVED, BREACHED, OVERRUN = range(len(OUTCOMES))
EVENTS = ("kill", "attack", "death")
KILLS, ATTACKS, DEATHS = range(len(EVENTS))

WIDTH, HEIGHT, WALL = 1280, 720, 100
PLAYER_SIZE, SWORD_SIZE, ARROW_SIZE = 32, 32, 46
ZOMBIE_WIDTH, ZOMBIE_HEIGHT = 29, 31
TURN_DEGREES = 10

_PLACE = [("x", np.int32), ("y", np.int32)]
_HEADING = [("heading_x", np.float64), ("heading_y", np.float64)]
_PLAYER = [
    *_PLACE,
    *_HEADING,
    ("size", np.int32),  # the box grows as the player turns off the axes
    ("cooldown", np.int32),
    ("swing", np.int32),  # how far the knight's swing has come; 0 with no sword out
    ("sword_x", np.int32),
    ("sword_y", np.int32),
    ("alive", np.bool_),
    ("bitten", np.bool_),
]
_ARROW = [*_PLACE, *_HEADING, ("archer", np.int32)]
_ZOMBIE = [*_PLACE, ("age", np.int32)]
_STATUS = [
    ("stream", np.uint64),
    ("draws", np.int64),
    ("arrows", np.int32),
    ("zombies", np.int32),
    ("spawn_timer", np.int32),
]


class Rules(NamedTuple):
    archers: int
    spawn_delay: int
    killable_archers: bool
    killable_knights: bool
    line_death: bool


class World(NamedTuple):
    """One lane's game, or with a leading axis on every field, the games of all lanes."""

    players: Array
    """Archers, then knights."""
    arrows: Array
    """The first `status.arrows` are in the air, ordered by archer and then oldest first."""
    zombies: Array
    """The first `status.zombies` are on the field, oldest first."""
    status: Record


def empty_worlds(settings: KazSettings, lanes: int) -> World:
    players = settings.num_archers + settings.num_knights
    return World(
        players=np.zeros((lanes, players), np.dtype(_PLAYER, align=True)),
        arrows=np.zeros((lanes, settings.max_arrows), np.dtype(_ARROW, align=True)),
        zombies=np.zeros((lanes, settings.max_zombies), np.dtype(_ZOMBIE, align=True)),
        status=np.zeros(lanes, np.dtype(_STATUS, align=True)),
    )


def rules_from(settings: KazSettings) -> Rules:
    return Rules(
        archers=settings.num_archers,
        spawn_delay=settings.spawn_delay,
        killable_archers=settings.killable_archers,
        killable_knights=settings.killable_knights,
        line_death=settings.line_death,
    )


@pasted
def world_in(worlds: World, lane: int) -> World:
    return World(
        worlds.players[lane], worlds.arrows[lane], worlds.zombies[lane], worlds.status[lane]
    )


@inlined
def centre_of(player: Record) -> tuple[int, int]:
    return player.x + player.size // 2, player.y + player.size // 2
