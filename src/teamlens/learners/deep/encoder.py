"""Turns raw observations into network inputs, guided only by the spec's observation layout.

Each entity is described from where the observer stands and faces, and entities are put in a
steady order, so one situation gives the same input wherever on the field it happens.
"""

import math
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import Record, inlined, kernel
from teamlens.core.layout import Layout, Rows
from teamlens.core.spec import Spec

NO_COLUMN = -1
OPT = eval(os.environ.get("OPT", "{}"))
SHARP = OPT.get("sharp", 0.05)
GAIN = OPT.get("gain", 2.0)
USE_SHARP = OPT.get("use_sharp", True)
USE_WORLD = OPT.get("use_world", True)
USE_BEAR = OPT.get("use_bear", False)
USE_HEAD = OPT.get("use_head", True)
RANKED = OPT.get("ranked", True)
SLOTS = OPT.get("slots", {})
PLACE_FEATURES = 3 + USE_SHARP + USE_WORLD * 2 + USE_BEAR * 2

_GROUP = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("start", "width", "count", "x", "y", "heading_x", "heading_y"),
            *("first_value", "values", "slots", "first_feature", "features"),
        )
    ]
    + [("optional", np.bool_), ("ranked", np.bool_)],
    align=True,
)


class _Plan(NamedTuple):
    groups: Array
    """The observer's own row, then each kind of entity."""
    value_columns: Array
    own_rows: Array
    """By agent and group: the row that repeats the observer, or NO_COLUMN."""
    agents: Array
    scale_x: float
    scale_y: float


class Encoder:
    def __init__(self, spec: Spec, agents: Sequence[int], entities: int) -> None:
        layout = spec.layout or Layout.flat(spec.observation_size)
        every = (layout.own, *layout.others)
        groups = np.zeros(len(every), _GROUP)
        own_rows = np.full((len(spec.agents), len(every)), NO_COLUMN)
        self.size, first_value = 0, 0
        for index, rows in enumerate(every):
            repeats_observer = len(rows.agents) == rows.count
            if repeats_observer:
                for row, name in enumerate(rows.agents):
                    own_rows[spec.names.index(name), index] = row
            slots = min(rows.count - repeats_observer, SLOTS.get(rows.name, entities)) if index else 1
            features = _entity_features(rows) if index else _own_features(rows)
            groups[index] = (
                *(rows.start, rows.width, rows.count),
                *(rows.position or (NO_COLUMN, NO_COLUMN)),
                *(rows.heading or (NO_COLUMN, NO_COLUMN)),
                *(first_value, len(rows.values), slots, self.size, features),
                *(rows.present == "nonzero", (rows.ranked and RANKED) or rows.position is None),
            )
            first_value += len(rows.values)
            self.size += slots * features
        value_columns = np.array([column for rows in every for column in rows.values], np.int64)
        self._plan = _Plan(groups, value_columns, own_rows, np.array(agents), *layout.scale)

    def encode(self, observations: Array, seats: Mask, features: Array) -> None:
        """Fill `features`, by lane and member of `agents`. Seats outside `seats` get zeros."""
        most_slots = self._plan.groups["slots"].max() + 1
        picked, distances = np.empty(most_slots, np.int64), np.empty(most_slots, np.float32)
        _encode(self._plan, observations, seats, picked, distances, features)


def _own_features(rows: Rows) -> int:
    return 2 * bool(rows.position) + 2 * bool(rows.heading) + len(rows.values)


def _entity_features(rows: Rows) -> int:
    place = PLACE_FEATURES if rows.position else 1
    return place + 2 * bool(rows.heading and USE_HEAD) + len(rows.values)


@kernel
def _encode(
    plan: _Plan, observations: Array, seats: Mask, picked: Array, distances: Array, features: Array
) -> None:
    for lane in range(len(seats)):
        for member, agent in enumerate(plan.agents):
            seen, encoded = observations[lane, agent], features[lane, member]
            for index in range(len(encoded)):
                encoded[index] = 0
            if not seats[lane, agent]:
                continue
            facing = _describe_observer(plan, seen, encoded)
            for kind in range(1, len(plan.groups)):
                group = plan.groups[kind]
                count = _pick(plan, group, seen, plan.own_rows[agent, kind], picked, distances)
                for slot in range(count):
                    place = group.first_feature + slot * group.features
                    _describe_entity(plan, group, seen, picked[slot], facing, encoded, place)


@inlined
def _describe_observer(plan: _Plan, seen: Array, encoded: Array) -> tuple[float, float]:
    """Returns the direction that the observer faces; without one, the world's x axis."""
    own = plan.groups[0]
    place, facing = 0, (np.float32(1), np.float32(0))
    if own.x != NO_COLUMN:
        encoded[0] = seen[own.start + own.x] * plan.scale_x
        encoded[1] = seen[own.start + own.y] * plan.scale_y
        place = 2
    if own.heading_x != NO_COLUMN:
        facing = seen[own.start + own.heading_x], seen[own.start + own.heading_y]
        encoded[place], encoded[place + 1] = facing
        place += 2
    _copy_values(plan, own, seen, own.start, encoded, place)
    return facing


@inlined
def _pick(
    plan: _Plan, group: Record, seen: Array, own_row: int, picked: Array, distances: Array
) -> int:
    """List where the rows to attend to start: the first if they are ranked, else the nearest."""
    count = 0
    for row in range(group.count):
        start = group.start + row * group.width
        if row == own_row or (group.optional and _is_blank(seen, start, group.width)):
            continue
        slot = count
        if not group.ranked:
            x, y = _offset(plan, group, seen, start)
            distance = x * x + y * y
            while slot > 0 and distances[slot - 1] > distance:
                distances[slot], picked[slot] = distances[slot - 1], picked[slot - 1]
                slot -= 1
            distances[slot] = distance
        picked[slot] = start
        count = min(count + 1, group.slots)
    return count


@inlined
def _describe_entity(
    plan: _Plan,
    group: Record,
    seen: Array,
    start: int,
    facing: tuple[float, float],
    encoded: Array,
    place: int,
) -> None:
    encoded[place] = 1
    place += 1
    if group.x != NO_COLUMN:
        x, y = _offset(plan, group, seen, start)
        ahead, aside = _turn_into(facing, x, y)
        encoded[place], encoded[place + 1] = ahead * GAIN, aside * GAIN
        place += 2
        if USE_SHARP:
            encoded[place] = aside / (abs(aside) + SHARP)
            place += 1
        if USE_WORLD:
            encoded[place], encoded[place + 1] = x * GAIN, y * GAIN
            place += 2
        if USE_BEAR:
            d = 1 / (math.sqrt(x * x + y * y) + 1e-3)
            encoded[place], encoded[place + 1] = ahead * d, aside * d
            place += 2
    if USE_HEAD and group.heading_x != NO_COLUMN:
        heading = seen[start + group.heading_x], seen[start + group.heading_y]
        encoded[place], encoded[place + 1] = _turn_into(facing, *heading)
        place += 2
    _copy_values(plan, group, seen, start, encoded, place)


@inlined
def _is_blank(seen: Array, start: int, width: int) -> bool:
    total = np.float32(0)
    for column in range(width):
        total += abs(seen[np.uint64(start + column)])
    return bool(total == 0)


@inlined
def _offset(plan: _Plan, group: Record, seen: Array, start: int) -> tuple[float, float]:
    return seen[start + group.x] * plan.scale_x, seen[start + group.y] * plan.scale_y


@inlined
def _turn_into(facing: tuple[float, float], x: float, y: float) -> tuple[float, float]:
    return facing[0] * x + facing[1] * y, facing[0] * y - facing[1] * x


@inlined
def _copy_values(
    plan: _Plan, group: Record, seen: Array, start: int, encoded: Array, place: int
) -> None:
    for index in range(group.values):
        encoded[place + index] = seen[start + plan.value_columns[group.first_value + index]]
