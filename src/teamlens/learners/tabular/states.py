"""From an observation to its row in a table."""

from collections.abc import Sequence
from math import ceil, log10
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.fields import Field
from teamlens.core.kernels import kernel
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
        ("agent", np.uint32),
        ("first_factor", np.uint32),
        ("stop_factor", np.uint32),
        ("first_row", np.int32),
        ("complexity", np.int32),
    ]
)


class Index(NamedTuple):
    """A team's tables lie one under another, as the rows of one array."""

    members: Array
    factors: Array
    rows: int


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
    members, rows = [], 0
    for seat, view in zip(agents, views, strict=True):
        agent, first_factor, stride = spec.agents[seat], len(factors), 1
        key = seat if own else (agent.role, agent.heads, *(each.size for each in view.factors))
        if key not in first_rows:
            first_rows[key], rows = rows, rows + view.states
            _check_size(rows, view)
        for each in view.factors:
            per_unit = 1 if each.high is None else each.size / (each.high - each.low)
            factors.append((each.column, each.hots, each.low, per_unit, each.size - 1, stride))
            stride *= each.size
        complexity = NO_COLUMN if view.complexity is None else view.complexity
        members.append((seat, first_factor, len(factors), first_rows[key], complexity))
    return Index(np.array(members, _MEMBER), np.array(factors, _FACTOR), rows)


def _check_size(rows: int, view: View) -> None:
    if rows > MOST_ROWS:
        raise TeamlensError(
            f"The state {view.name!r} needs tables of up to 10^{ceil(log10(rows))} rows, too many "
            "for memory. Choose a smaller algo.state or world, or a deep learner such as ppo."
        )


def _whole_observation(agent: Agent) -> View:
    fields = [field for field in agent.observation_fields if field.kind != "mask"]
    if not all(map(_is_discrete, fields)):
        raise TeamlensError(
            f"A table needs discrete observations, and those of {agent.name} are not. Use a deep "
            "learner such as ppo or dqn."
        )
    return View(name="observation", factors=tuple(f for each in fields for f in _factors(each)))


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
def find_rows(index: Index, observations: Array, rows: Array) -> None:
    """Fill `rows`, by member and lane. Lanes are the inner loop, since short loops cost most."""
    for member, own in zip(index.members, rows):  # noqa: B905 (Numba's zip has no `strict`)
        own[:] = member.first_row
        for factor in index.factors[member.first_factor : member.stop_factor]:
            agent, column, stride, last = member.agent, factor.column, factor.stride, factor.last
            low, per_unit = factor.low, factor.per_unit
            for lane in range(0 if factor.hots else len(own)):
                scaled = (observations[lane, agent, column] - low) * per_unit
                scaled = scaled if scaled < last else last
                own[lane] += stride * np.int32(scaled if scaled > _ZERO else _ZERO)
            for lane in range(len(own) if factor.hots else 0):
                value = 0
                while value < last and observations[lane, agent, column + value] == 0:
                    value += 1
                own[lane] += stride * value
