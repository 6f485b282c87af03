"""From an observation to its row, and from that to a choice: `learners/tabular`."""

from typing import Any

import numpy as np

from teamlens.core.arrays import Array, Tree
from teamlens.exports.graph import PROBABILITIES, Value
from teamlens.exports.observation import Observation
from teamlens.learners.tabular.acting import MIXED, TablePolicy


def write_table(seen: Observation, policy: TablePolicy, weights: Tree) -> None:
    graph, (members, factors, rows) = seen.graph, policy.index
    members = members[members["agent"] == seen.seat]
    state = _state(seen, factors[members[0]["first_factor"] : members[0]["stop_factor"]])
    saved, legal, chances = weights.get("rows"), seen.legal(), []
    saved = np.arange(rows) if saved is None else saved.astype(np.int64)
    for member in members:
        first, size = int(member["first_row"]), int(member["actions"])
        known = saved[(first <= saved) & (saved < member["stop_row"])]
        row = _look_up(state, known - first, policy.habit.table[known, :size])
        allowed = legal.get(int(member["head"])) or graph.repeated(np.ones(size, bool))
        chances.append(_chances(row, allowed, policy.habit.manner == MIXED))
    graph.output(PROBABILITIES, graph.join(chances).cast(np.float32), seen.choices)


def _state(seen: Observation, factors: Array) -> Value:
    state, factors = seen.graph.repeated(np.zeros(1, np.int64)), factors[factors["last"] > 0]
    if len(factors):
        numbers = seen.numbers()
        for factor in factors:
            state += _level(numbers, factor) * int(factor["stride"])
    return state


def _level(numbers: Value, factor: Any) -> Value:
    column, last, graph = int(factor["column"]), int(factor["last"]), numbers.graph
    if factor["hots"]:
        hots = numbers.cut(column, column + last).cast(bool).cast(np.float32)
        return graph.join([hots, graph.zeros(1) + 1.0]).op("ArgMax", axis=-1)
    scaled: Value = (numbers.take([column]) - factor["low"]) * factor["per_unit"]
    return scaled.op("Clip", 0.0, float(last)).cast(np.int64)


def _look_up(state: Value, states: Array, rows: Array) -> Value:
    """A binary search, so that the file holds only the rows of `states`. Others are zeros."""
    graph, steps = state.graph, len(states).bit_length()
    keys = np.full(2**steps, np.iinfo(np.int64).max)
    keys[0], keys[1 : len(states) + 1] = -1, states
    listed, place = graph.op("Identity", keys), state * 0
    for step in reversed(range(steps)):
        further = place + 2**step
        place = listed.op("Gather", further).op("LessOrEqual", state).op("Where", further, place)
    place = listed.op("Gather", place).op("Equal", state).op("Where", place, 0)
    return graph.op("GatherND", np.pad(rows, [(1, 0), (0, 0)]), place)


def _chances(row: Value, allowed: Value, holds_weights: bool) -> Value:
    """In float64 like the table, so that only its own ties are ties."""
    even = allowed.cast(float)
    if holds_weights:
        weights = row * even
    else:
        values = allowed.op("Where", row, np.float64(-np.inf))
        weights = values.op("Equal", values.op("ReduceMax", [-1])).cast(float) * even
    weights = weights.op("ReduceSum", [-1]).op("Greater", np.float64(0)).op("Where", weights, even)
    return weights / weights.op("ReduceSum", [-1])
