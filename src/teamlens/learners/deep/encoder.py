"""Turns raw observations into network inputs, guided only by the spec's observation layout.

Each entity is described from where the observer stands and faces, and entities are put in a
steady order, so one situation gives the same input wherever on the field it happens.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import inlined, kernel
from teamlens.core.layout import Layout, Rows
from teamlens.core.spec import Spec

Vector: TypeAlias = tuple[Any, Any]
Index: TypeAlias = Any
"""A whole number that stays unsigned inside kernels."""

NO_ROW = -1
_PLACE_FEATURES = 3
GAIN = np.float32(2)
NEAR_MISS = np.float32(0.05)
"""In the layout's unit: how far to the side an entity is when its `side` feature reaches a half."""


class Group(NamedTuple):
    """One `Rows` of the layout, and where its features go."""

    start: int
    width: int
    rows: int
    optional: int
    ranked: int
    has_position: int
    x: int
    y: int
    has_heading: int
    heading_x: int
    heading_y: int
    first_value: int
    values: int
    slots: int
    first_feature: int
    features: int


class Plan(NamedTuple):
    groups: Array
    """The observer's own row, then each kind of entity. Unsigned, like `picked`, which lets the
    compiler drop its tests for negative indices."""
    value_columns: Array
    own_rows: Array
    """By agent and group: the row that repeats the observer, if there is one."""
    agents: Array
    scale: Vector


class Encoder:
    def __init__(self, spec: Spec, agents: Sequence[int], entities: int) -> None:
        layout = spec.layout or Layout.flat(spec.observation_size)
        every = (layout.own, *layout.others)
        own_rows = np.full((len(spec.agents), len(every)), NO_ROW)
        groups: list[Group] = []
        value_columns: list[int] = []
        self.size = 0
        for index, rows in enumerate(every):
            repeats_observer = 0 < len(rows.agents) == rows.count
            if repeats_observer:
                own_rows[[spec.names.index(name) for name in rows.agents], index] = range(
                    rows.count
                )
            others = rows.count - repeats_observer
            slots = (others if rows.all_kept else min(others, entities)) if index else 1
            groups.append(_group(rows, index == 0, slots, len(value_columns), self.size))
            value_columns += rows.values
            self.size += slots * groups[-1].features
        self._most_slots = max(group.slots for group in groups)
        self.plan = Plan(
            groups=np.array(groups, [(field, np.uint32) for field in Group._fields]),
            value_columns=np.array(value_columns, np.uint32),
            own_rows=own_rows,
            agents=np.array(agents),
            scale=tuple(np.array(layout.scale, np.float32)),
        )

    def encode(self, observations: Array, seats: Mask, features: Array) -> None:
        """Fill `features`, by lane and member of `agents`. Seats outside `seats` get zeros."""
        room = self._most_slots + 1
        picked, distances = np.empty(room, np.uint32), np.empty(room, np.float32)
        _encode(self.plan, observations, seats, picked, distances, features)


def _group(rows: Rows, is_own: bool, slots: int, first_value: int, first_feature: int) -> Group:
    has_position, has_heading = rows.position is not None, rows.heading is not None
    place = 2 * has_position if is_own else 1 + _PLACE_FEATURES * has_position
    return Group(
        *(rows.start, rows.width, rows.count, rows.present == "nonzero"),
        rows.ranked or not has_position,
        *(has_position, *(rows.position or (0, 0))),
        *(has_heading, *(rows.heading or (0, 0))),
        *(first_value, len(rows.values)),
        *(slots, first_feature, place + 2 * has_heading + len(rows.values)),
    )


@kernel
def _encode(
    plan: Plan, observations: Array, seats: Mask, picked: Array, distances: Array, features: Array
) -> None:
    for index in range(features.size):
        features.flat[index] = 0
    own = plan.groups[0]
    for lane in range(len(seats)):
        for member, agent in enumerate(plan.agents):
            if not seats[lane, agent]:
                continue
            seen, encoded = observations[lane, agent], features[lane, member]
            facing = _describe_observer(plan, own, seen, encoded)
            for kind in range(1, len(plan.groups)):
                group = plan.groups[kind]
                count = _pick(plan, group, seen, plan.own_rows[agent, kind], picked, distances)
                for slot in range(count):
                    place = np.uint32(group.first_feature + slot * group.features)
                    _describe_entity(plan, group, seen, picked[slot], facing, encoded, place)


@inlined
def _describe_observer(plan: Plan, own: Group, seen: Array, encoded: Array) -> Vector:
    """Returns the direction that the observer faces; without one, the world's x axis."""
    place, facing = 0, (np.float32(1), np.float32(0))
    if own.has_position:
        encoded[0], encoded[1] = _position(plan, own, seen, own.start)
        place = 2
    if own.has_heading:
        facing = seen[own.start + own.heading_x], seen[own.start + own.heading_y]
        encoded[place], encoded[place + 1] = facing
        place += 2
    _copy_values(plan, own, seen, own.start, encoded, place)
    return facing


@inlined
def _pick(
    plan: Plan, group: Group, seen: Array, own_row: int, picked: Array, distances: Array
) -> int:
    """List where the rows to attend to start: the first if they are ranked, else the nearest."""
    count = 0
    for row in range(group.rows):
        start = np.uint32(group.start + row * group.width)
        if row == own_row or (group.optional and _is_blank(seen, start, group.width)):
            continue
        slot = count
        if not group.ranked:
            x, y = _position(plan, group, seen, start)
            distance = x * x + y * y
            while slot > 0 and distances[slot - 1] > distance:
                distances[slot], picked[slot] = distances[slot - 1], picked[slot - 1]
                slot -= 1
            distances[slot] = distance
        picked[slot] = start
        count = min(count + 1, int(group.slots))
    return count


@inlined
def _describe_entity(
    plan: Plan,
    group: Group,
    seen: Array,
    start: Index,
    facing: Vector,
    encoded: Array,
    place: Index,
) -> None:
    encoded[place] = 1
    place += 1
    if group.has_position:
        ahead, aside = _turn_into(facing, _position(plan, group, seen, start))
        # `side` is steep around straight ahead, where aiming and steering are decided.
        side = aside / (abs(aside) + NEAR_MISS)
        encoded[place], encoded[place + 1], encoded[place + 2] = GAIN * ahead, GAIN * aside, side
        place += _PLACE_FEATURES
    if group.has_heading:
        heading = seen[start + group.heading_x], seen[start + group.heading_y]
        encoded[place], encoded[place + 1] = _turn_into(facing, heading)
        place += 2
    _copy_values(plan, group, seen, start, encoded, place)


@inlined
def _is_blank(seen: Array, start: Index, width: int) -> bool:
    for column in range(width):  # noqa: SIM110 (kernels have no generators)
        if seen[np.uint32(start + column)] != 0:
            return False
    return True


@inlined
def _position(plan: Plan, group: Group, seen: Array, start: Index) -> Vector:
    return seen[start + group.x] * plan.scale[0], seen[start + group.y] * plan.scale[1]


@inlined
def _turn_into(facing: Vector, vector: Vector) -> Vector:
    x, y = vector
    return facing[0] * x + facing[1] * y, facing[0] * y - facing[1] * x


@inlined
def _copy_values(
    plan: Plan, group: Group, seen: Array, start: Index, encoded: Array, place: Index
) -> None:
    for index in range(group.values):
        encoded[place + index] = seen[start + plan.value_columns[group.first_value + index]]
