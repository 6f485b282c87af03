"""From an observation to its row in a table."""

from collections.abc import Sequence
from math import ceil, log10
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.fields import Field
from teamlens.core.kernels import inlined, kernel, unsigned
from teamlens.core.spec import Agent, Spec
from teamlens.core.views import Factor, View

MOST_ROWS = 2**31 - 1
NO_COLUMN = -1
_ZERO = np.float32(0)
_FACTOR = np.dtype(
    [
        ("column", np.uint32),
        ("hots", np.uint32),
        ("low", np.float32),
        ("per_unit", np.float32),
        ("last", np.float32),
        ("stride", np.int32),
    ]
)
_MEMBER = np.dtype(
    [
        *((name, np.uint32) for name in ("agent", "head", "first_factor", "stop_factor")),
        *((name, np.uint32) for name in ("first_row", "stop_row")),
        *((name, np.uint32) for name in ("first_column", "actions", "stop_column")),
        ("complexity", np.int32),
    ]
)


class Index(NamedTuple):
    """A *member* is one head of one agent's action, and learns on its own. The members' tables
    lie one under another, as the rows of one array."""

    members: Array
    factors: Array
    rows: int


class Sight(NamedTuple):
    rows: Array
    complexity: Array
    """Both by member and lane."""
    first_rows: Array
    """By lane: where the tables of its seed begin."""


def empty_sight(index: Index, lanes: int, seeds: int = 1) -> Sight:
    """`lanes` for each seed."""
    shape, first_rows = (
        (len(index.members), lanes * seeds),
        index.rows * np.arange(seeds).repeat(lanes),
    )
    return Sight(
        np.zeros(shape, np.uint32), np.zeros(shape, np.float32), first_rows.astype(np.uint32)
    )


def has_view(agent: Agent) -> bool:
    return bool(agent.views) or all(map(_is_discrete, _seen_fields(agent)))


def view_of(agent: Agent, name: str | None) -> View:
    """One that the environment declares, or else all of an observation of whole numbers."""
    views = {view.name.lower(): view for view in agent.views or (_whole_observation(agent),)}
    if name is not None and name.lower() not in views:
        raise TeamlensError(
            f"algo.state cannot be {name!r}: with these settings, the environment offers "
            f"{', '.join(views)}."
        )
    return views[name.lower()] if name else next(iter(views.values()))


def build_index(spec: Spec, agents: Sequence[int], views: Sequence[View], own: bool) -> Index:
    """Agents alike in role, states and actions share a table, unless each has its `own`."""
    first_rows: dict[object, int] = {}
    factors: list[tuple[float, ...]] = []
    members, rows, edges = [], 0, spec.head_edges
    for seat, view in zip(agents, views, strict=True):
        agent, first_factor, stride = spec.agents[seat], len(factors), 1
        _check_size(view.states, view)
        for each in view.factors:
            per_unit = 1 if each.high is None else each.size / (each.high - each.low)
            factors.append((each.column, each.hots, each.low, per_unit, each.size - 1, stride))
            stride *= each.size
        kind = seat if own else (agent.role, agent.heads, *(each.size for each in view.factors))
        complexity = NO_COLUMN if view.complexity is None else view.complexity
        for number, head in enumerate(agent.heads):
            if (kind, number) not in first_rows:
                first_rows[kind, number], rows = rows, rows + view.states
                _check_size(rows, view)
            first, columns = (
                first_rows[kind, number],
                (edges[number], len(head.choices), edges[number + 1]),
            )
            members.append(
                (
                    seat,
                    number,
                    first_factor,
                    len(factors),
                    first,
                    first + view.states,
                    *columns,
                    complexity,
                )
            )
    return Index(np.array(members, _MEMBER), np.array(factors, _FACTOR), rows)


def _check_size(rows: int, view: View) -> None:
    if rows > MOST_ROWS:
        raise TeamlensError(
            f"The state {view.name!r} needs tables of up to 10^{ceil(log10(rows))} rows, too many "
            "for memory. Choose a smaller algo.state or world, or a deep learner such as ppo."
        )


def _whole_observation(agent: Agent) -> View:
    factors = (factor for each in _seen_fields(agent) for factor in _factors(each))
    return View(name="observation", factors=tuple(factors))


def _seen_fields(agent: Agent) -> list[Field]:
    return [field for field in agent.observation_fields if field.kind != "mask"]


def _is_discrete(field: Field) -> bool:
    is_whole = np.dtype(field.dtype).kind in "biu" and None not in field.limits
    return field.kind == "choices" or (field.kind == "numbers" and is_whole)


def _factors(field: Field) -> list[Factor]:
    name = "/".join(map(str, field.path))
    if field.kind == "choices":
        starts = field.at + np.cumsum((0, *field.sizes[:-1]))
        pairs = zip(starts.tolist(), field.sizes, strict=True)
        return [Factor(name=name, column=at, size=size, hots=size) for at, size in pairs]
    low, high = (side or 0 for side in field.limits)
    columns = range(field.at, field.at + field.count)
    return [Factor(name=name, column=at, size=int(high - low) + 1, low=low) for at in columns]


@kernel
def find_rows(index: Index, observations: Array, sight: Sight) -> None:
    for place in range(len(index.members)):
        find_member_rows(index, place, observations, sight, 0, len(observations))


@inlined
def find_member_rows(
    index: Index, place: int, observations: Array, sight: Sight, first: int, stop: int
) -> None:
    """For the lanes from `first` to `stop`, which are the inner loop: short loops cost most."""
    member, own, lanes = (
        index.members[place],
        sight.rows[place],
        range(unsigned(first), unsigned(stop)),
    )
    agent, hardness = member.agent, unsigned(member.complexity)
    for lane in lanes:
        own[lane] = member.first_row + sight.first_rows[lane]
        if member.complexity != NO_COLUMN:
            sight.complexity[place, lane] = min(max(observations[lane, agent, hardness], 0), 1)
    for number in range(member.first_factor, member.stop_factor):
        factor = index.factors[number]
        column, stride, last = factor.column, factor.stride, factor.last
        low, per_unit = factor.low, factor.per_unit
        if factor.hots:
            for lane in lanes:
                value = 0
                while value < last and observations[lane, agent, column + value] == 0:
                    value += 1
                own[lane] += stride * value
        else:
            for lane in lanes:
                scaled = (observations[lane, agent, column] - low) * per_unit
                scaled = scaled if scaled < last else last
                own[lane] += stride * np.int32(scaled if scaled > _ZERO else _ZERO)
