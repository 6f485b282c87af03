"""From an observation's numbers to a network's features: `learners/deep/encoder`."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from teamlens.exports.graph import Value
from teamlens.learners.deep.encoder import GAIN, NEAR_MISS, NO_ROW, Group, Plan

Vector: TypeAlias = tuple[Value, Value]

_SAME_POSE = 1e-12
"""The most squared difference between the observer's pose and that in the row that repeats it."""


def features_of(numbers: Value, plan: Plan, seat: int, peers: Sequence[int]) -> Value:
    """`peers` are the seats, with this one, that should get the same graph if they can."""
    graph, (own, *others) = numbers.graph, (Group(*each) for each in plan.groups.tolist())
    row = numbers.cut(own.start, own.start + own.width).reshape(1, own.width)
    facing = _heading(own, row) if own.has_heading else None
    parts = [*(_position(plan, own, row) if own.has_position else ()), *(facing or ())]
    parts += _values(plan, own, row)
    features = [graph.join(parts).reshape(own.features)] if parts else []
    for kind, group in enumerate(others, 1):
        if not group.slots:
            continue
        rows = numbers.cut(group.start, group.start + group.rows * group.width)
        rows = rows.reshape(group.rows, group.width)
        ranks = _ranks(plan, group, rows)
        if (own_row := plan.own_rows[seat, kind]) != NO_ROW:
            candidates = sorted(plan.own_rows[list(peers), kind].tolist())
            if facing and _tells_apart(group, candidates):
                own_row = _find_observer(plan, group, rows, facing, candidates)
            ranks = graph.op("Equal", own_row, np.arange(group.rows)).op("Where", np.inf, ranks)
        # Like the kernel, TopK puts the earlier of two equal rows first.
        best, places = graph.ops("TopK", 2, ranks, [group.slots], largest=0)
        picked = rows.op("GatherND", places.reshape(group.slots, 1), batch_dims=1)
        is_there = best.op("Less", np.inf).reshape(group.slots, 1)
        described = graph.join([is_there.cast(np.float32), *_describe(plan, group, picked, facing)])
        features.append(is_there.op("Where", described, 0.0).reshape(group.slots * group.features))
    return graph.join(features)


def _ranks(plan: Plan, group: Group, rows: Value) -> Value:
    """By row: lowest first, and infinite where no entity is."""
    if group.ranked:
        ranks = rows.graph.repeated(np.arange(group.rows, dtype=np.float32))
    else:
        x, y = _position(plan, group, rows)
        ranks = (x * x + y * y).reshape(group.rows)
    if not group.optional:
        return ranks
    is_there = rows.op("Abs").op("ReduceMax", [-1], keepdims=0).op("Greater", 0.0)
    return is_there.op("Where", ranks, np.inf)


def _tells_apart(group: Group, candidates: list[int]) -> bool:
    """Whether the observer can be found among these rows by its pose. Two in the same pose are
    interchangeable only if the pose is all that is read, and no row lies between them."""
    is_only_a_pose = group.has_position and group.has_heading and not group.values
    first, *rest = candidates
    return bool(is_only_a_pose) and first != NO_ROW and rest == [first + 1]


def _find_observer(
    plan: Plan, group: Group, rows: Value, facing: Vector, candidates: list[int]
) -> Value:
    """The row at no distance with the observer's heading. A dead observer has none."""
    rows = rows.take(candidates, axis=1)
    turns = (each - own for each, own in zip(_heading(group, rows), facing, strict=True))
    gaps = rows.graph.join([*_position(plan, group, rows), *turns])
    gaps = gaps.op("ReduceSumSquare", [-1], keepdims=0)
    least, place = rows.graph.ops("TopK", 2, gaps, [1], largest=0)
    return least.op("Less", _SAME_POSE).op("Where", place + candidates[0], NO_ROW)


def _describe(plan: Plan, group: Group, rows: Value, facing: Vector | None) -> list[Value]:
    parts = []
    if group.has_position:
        ahead, aside = _turn_into(facing, _position(plan, group, rows))
        parts += [ahead * GAIN, aside * GAIN, aside / (aside.op("Abs") + NEAR_MISS)]
    if group.has_heading:
        parts += _turn_into(facing, _heading(group, rows))
    return parts + _values(plan, group, rows)


def _position(plan: Plan, group: Group, rows: Value) -> Vector:
    return rows.take([group.x]) * plan.scale[0], rows.take([group.y]) * plan.scale[1]


def _heading(group: Group, rows: Value) -> Vector:
    return rows.take([group.heading_x]), rows.take([group.heading_y])


def _values(plan: Plan, group: Group, rows: Value) -> list[Value]:
    columns = plan.value_columns[group.first_value : group.first_value + group.values]
    return [rows.take(columns)] if group.values else []


def _turn_into(facing: Vector | None, vector: Vector) -> Vector:
    if facing is None:
        return vector
    x, y = vector
    return facing[0] * x + facing[1] * y, facing[0] * y - facing[1] * x
