"""Tables of action values, and acting on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import inlined, kernel, prefetch, unsigned
from teamlens.core.policy import Policy, draw_action, draw_amounts
from teamlens.core.spec import Spec
from teamlens.learners.tabular.settings import TabularSettings
from teamlens.learners.tabular.states import NO_COLUMN, Index, build_index, find_rows, view_of

VALUE, VISITS = range(2)
_ILLEGAL = np.float32(-np.inf)


class Outlook(NamedTuple):
    """What the tables say of each seat's state. By member first, and by lane last."""

    rows: Array
    values: Array
    """By column. Minus infinity where an action is illegal."""
    best: Array
    """By head."""
    complexity: Array


class Rates(NamedTuple):
    epsilon: float = 0.0
    lr: float = 0.0
    adapt: float = 0.0
    gamma: float = 0.0


def index_for(spec: Spec, agents: Sequence[int], settings: TabularSettings) -> Index:
    views = [view_of(spec.agents[agent], settings.state) for agent in agents]
    return build_index(spec, agents, views, settings.sharing == "agent")


def table_bytes(spec: Spec, index: Index) -> int:
    return index.rows * (1 + 2 * 4 * spec.head_edges[-1])


class TablePolicy(Policy):
    """Plays the action of highest value, with ties drawn evenly. An action of several parts has
    values for each part, side by side."""

    def __init__(self, spec: Spec, agents: Sequence[int], settings: TabularSettings) -> None:
        self.index, self.edges = index_for(spec, agents, settings), np.array(spec.head_edges)
        # Memory is taken only as rows are written.
        self.table = np.zeros((self.index.rows, 2, self.edges[-1]), np.float32)
        self.visited = np.zeros(self.index.rows, bool)
        self._spans = spec.spans
        self._is_amount = spec.is_amount & np.isin(range(len(spec.agents)), agents)[:, None]
        self._has_amounts = self._is_amount.any()

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        self.choose(self.look(batch.observations, batch.legal), batch, seats, Rates(), decision)

    def look(self, observations: Array, legal: Mask) -> Outlook:
        seats, heads = (len(self.index.members), len(observations)), len(self.edges) - 1
        outlook = Outlook(
            np.empty(seats, np.uint32),
            np.empty((seats[0], self.edges[-1], seats[1]), np.float32),
            np.empty((seats[0], heads, seats[1]), np.float32),
            np.empty(seats, np.float32),
        )
        find_rows(self.index, observations, outlook.rows)
        _look_up(self.table, self.index.members, self.edges, observations, legal, outlook)
        return outlook

    def choose(
        self, outlook: Outlook, batch: Batch, seats: Mask, rates: Rates, decision: Decision
    ) -> None:
        shares = np.empty((2, len(seats)), np.float32)
        _choose(self.index.members, self.edges, outlook, batch, seats, rates, shares, decision)
        if self._has_amounts:
            draw_amounts(batch, seats[..., None] & self._is_amount, self._spans, decision)

    def saved(self, part: int) -> Tree:
        """Only the rows that were visited, which in a large table are few."""
        rows = np.flatnonzero(self.visited)
        return {"rows": rows.astype(np.int32), "entries": self.table[rows, part]}

    def load(self, part: int, saved: Tree) -> None:
        self.table[saved["rows"], part], self.visited[saved["rows"]] = saved["entries"], True


@inlined
def difficulty(outlook: Outlook, place: int, lane: int, rates: Rates) -> float:
    """What epsilon is multiplied by, and the learning rate divided by."""
    return 1 + rates.adapt * outlook.complexity[place, lane]  # type: ignore[no-any-return]


@kernel
def _look_up(
    table: Array, members: Array, edges: Array, observations: Array, legal: Mask, outlook: Outlook
) -> None:
    outlook.best[:], outlook.complexity[:] = _ILLEGAL, 0
    for place, member in enumerate(members):
        rows, agent, hardness = outlook.rows[place], member.agent, unsigned(member.complexity)
        for lane in range(0 if member.complexity == NO_COLUMN else len(rows)):
            prefetch(table, rows[lane])
            outlook.complexity[place, lane] = min(max(observations[lane, agent, hardness], 0), 1)
        for head in range(len(edges) - 1):
            best = outlook.best[place, head]
            for column in range(unsigned(edges[head]), unsigned(edges[head + 1])):
                values = outlook.values[place, column]
                for lane in range(len(rows)):
                    value = table[rows[lane], VALUE, column]
                    values[lane] = value if legal[lane, agent, column] else _ILLEGAL
                for lane in range(len(rows)):
                    best[lane] = values[lane] if values[lane] > best[lane] else best[lane]


@kernel
def _choose(
    members: Array,
    edges: Array,
    outlook: Outlook,
    batch: Batch,
    seats: Mask,
    rates: Rates,
    shares: Array,
    decision: Decision,
) -> None:
    lanes, greedy, evenly = range(len(seats)), shares[0], shares[1]
    for place, member in enumerate(members):
        agent = member.agent
        for head in range(len(edges) - 1):
            columns = range(unsigned(edges[head]), unsigned(edges[head + 1]))
            values, best = outlook.values[place], outlook.best[place, head]
            shares[:] = 0
            for column in columns:
                for lane in lanes:
                    greedy[lane] += np.float32(values[column, lane] == best[lane])
                    evenly[lane] += np.float32(values[column, lane] > _ILLEGAL)
            for lane in lanes:
                epsilon = min(1.0, rates.epsilon * difficulty(outlook, place, lane, rates))
                greedy[lane], evenly[lane] = (1 - epsilon) / greedy[lane], epsilon / evenly[lane]
            for column in columns:
                for lane in lanes:
                    chance = greedy[lane] * np.float32(values[column, lane] == best[lane])
                    chance += evenly[lane] * np.float32(values[column, lane] > _ILLEGAL)
                    if seats[lane, agent]:
                        decision.probabilities[lane, agent, column] = chance
        for lane in lanes:
            if seats[lane, agent]:
                draw_action(batch, lane, agent, edges, decision)
