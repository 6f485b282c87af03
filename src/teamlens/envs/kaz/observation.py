"""PettingZoo's vector observation and state, and the layout that describes them.

The state has one row per player, sword, arrow and zombie: x, y and a heading. An observation has
the observer's own row and then the state's rows as seen from there, each with a distance in
front. With type masks, every row starts with a one-hot type.
"""

import math
from typing import Any

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import inlined, kernel
from teamlens.core.layout import Layout, Rows
from teamlens.envs.kaz.settings import KazSettings
from teamlens.envs.kaz.world import HEIGHT, WIDTH, World, world_in

TYPES = 6
ZOMBIE_TYPE, ARCHER_TYPE, KNIGHT_TYPE, SWORD_TYPE, ARROW_TYPE, OWN_TYPE = range(TYPES)
DISTANCE, X, Y, HEADING_X, HEADING_Y = range(5)
BOUND = 1.1
"""Swords and turned players reach a little past the field."""

ENTITY = np.dtype(
    [(name, np.int32) for name in ("row", "type")]
    + [(name, np.float64) for name in ("x", "y")]
    + [(name, np.float32) for name in ("heading_x", "heading_y")],
    align=True,
)
_PER_DIAGONAL = 1 / math.sqrt(2)


def mask_width(settings: KazSettings) -> int:
    return TYPES if settings.obs_method == "vector-masked" else 0


def observation_shape(settings: KazSettings) -> tuple[int, int]:
    players = settings.num_archers + settings.num_knights
    rows = 1 + players + settings.num_knights + settings.max_arrows + settings.max_zombies
    return rows, mask_width(settings) + HEADING_Y + 1


def observation_layout(settings: KazSettings, names: list[str]) -> Layout:
    masks, width = mask_width(settings), observation_shape(settings)[1]
    position, heading = (masks + X, masks + Y), (masks + HEADING_X, masks + HEADING_Y)
    groups: dict[str, tuple[int, dict[str, Any]]] = {
        "players": (len(names), {"heading": heading, "agents": names}),
        "swords": (settings.num_knights, {}),
        "arrows": (settings.max_arrows, {"heading": heading}),
        "zombies": (settings.max_zombies, {"ranked": True}),
    }
    common = {
        "width": width,
        "position": position,
        "distance": (masks + DISTANCE, _PER_DIAGONAL),
        "present": "nonzero",
    }
    others, start = [], width
    for name, (count, fields) in groups.items():
        others.append(
            Rows.model_validate(dict(name=name, start=start, count=count, **common, **fields))
        )
        start += count * width
    return Layout(
        own=Rows(name="own", start=0, width=width, position=position, heading=heading),
        others=tuple(rows for rows in others if rows.count),
        scale=(WIDTH / HEIGHT, 1.0),
    )


@kernel
def observe_games(
    worlds: World, archers: int, masks: int, seats: Mask, entities: Array, observations: Array
) -> None:
    """`entities` is scratch space, with one element per row of the state."""
    width = masks + HEADING_Y + 1
    for lane in range(len(seats)):
        world, count = world_in(worlds, lane), -1
        for agent in range(seats.shape[1]):
            if not seats[lane, agent]:
                continue
            if count < 0:
                count = _list_entities(world, archers, entities)
            seen, player = observations[lane, agent], world.players[agent]
            for index in range(len(seen)):
                seen[index] = 0
            x, y = player.x / WIDTH, player.y / HEIGHT
            _write_pose(seen, masks + X, x, y, player.heading_x, player.heading_y)
            if masks:
                seen[OWN_TYPE] = 1
            for index in range(count):
                entity = entities[index]
                start = (1 + entity.row) * width
                dx, dy = entity.x - x, entity.y - y
                distance = math.sqrt(np.float32(dx * dx + dy * dy)) * _PER_DIAGONAL
                seen[np.uint64(start + masks + DISTANCE)] = distance
                _write_pose(seen, start + masks + X, dx, dy, entity.heading_x, entity.heading_y)
                if masks:
                    seen[start + entity.type] = 1


@kernel
def write_states(worlds: World, archers: int, masks: int, entities: Array, states: Array) -> None:
    """Fill `states`, which starts as zeros."""
    for lane in range(len(states)):
        for index in range(_list_entities(world_in(worlds, lane), archers, entities)):
            entity = entities[index]
            row = states[lane, entity.row]
            _write_pose(row, masks, entity.x, entity.y, entity.heading_x, entity.heading_y)
            if masks:
                row[entity.type] = 1


@inlined
def _write_pose(
    target: Array, start: int, x: float, y: float, heading_x: float, heading_y: float
) -> None:
    # An unsigned index spares the test for Python's negative indices.
    target[np.uint64(start)] = x
    target[np.uint64(start + 1)] = y
    target[np.uint64(start + 2)] = heading_x
    target[np.uint64(start + 3)] = heading_y


@inlined
def _list_entities(world: World, archers: int, entities: Array) -> int:
    """List what exists, with the row of each. Only players keep their rows; the rest close up."""
    count, players = 0, len(world.players)
    for index in range(players):
        player = world.players[index]
        if player.alive:
            kind = ARCHER_TYPE if index < archers else KNIGHT_TYPE
            heading = player.heading_x, player.heading_y
            count = _add(entities, count, index, kind, player.x, player.y, heading)
    row = players
    for index in range(archers, players):
        knight = world.players[index]
        if knight.alive and knight.swing:
            heading = knight.heading_x, knight.heading_y
            count = _add(entities, count, row, SWORD_TYPE, knight.sword_x, knight.sword_y, heading)
            row += 1
    row = 2 * players - archers
    for index in range(world.status.arrows):
        arrow = world.arrows[index]
        heading = arrow.heading_x, arrow.heading_y
        count = _add(entities, count, row + index, ARROW_TYPE, arrow.x, arrow.y, heading)
    row += len(world.arrows)
    for index in range(world.status.zombies):
        zombie = world.zombies[index]
        count = _add(entities, count, row + index, ZOMBIE_TYPE, zombie.x, zombie.y, (0.0, 1.0))
    return count


@inlined
def _add(
    entities: Array, count: int, row: int, kind: int, x: int, y: int, heading: tuple[float, float]
) -> int:
    entity = entities[count]
    entity.row, entity.type = row, kind
    entity.x, entity.y = x / WIDTH, y / HEIGHT
    entity.heading_x, entity.heading_y = heading
    return count + 1
