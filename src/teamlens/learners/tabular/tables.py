"""Tables of action values, and acting on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import inlined, kernel
from teamlens.core.policy import Policy, draw_action, draw_amounts
from teamlens.core.spec import Spec
from teamlens.learners.tabular.settings import TabularSettings
from teamlens.learners.tabular.states import NO_COLUMN, Index, build_index, find_rows, view_of

VALUE, VISITS = range(2)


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
        self.choose(batch, seats, self.rows(batch.observations, seats), Rates(), decision)

    def rows(self, observations: Array, seats: Mask) -> Array:
        rows = np.empty((len(seats), len(self.index.members)), np.int32)
        find_rows(self.index, observations, seats, rows)
        return rows

    def choose(
        self, batch: Batch, seats: Mask, rows: Array, rates: Rates, decision: Decision
    ) -> None:
        _choose(self.table, self.index.members, rows, batch, seats, self.edges, rates, decision)
        if self._has_amounts:
            draw_amounts(batch, seats[..., None] & self._is_amount, self._spans, decision)

    def saved(self, part: int) -> Tree:
        """Only the rows that were visited, which in a large table are few."""
        rows = np.flatnonzero(self.visited)
        return {"rows": rows.astype(np.int32), "entries": self.table[rows, part]}

    def load(self, part: int, saved: Tree) -> None:
        self.table[saved["rows"], part], self.visited[saved["rows"]] = saved["entries"], True


@inlined
def difficulty(members: Array, place: int, batch: Batch, lane: int, rates: Rates) -> float:
    """What epsilon is multiplied by, and the learning rate divided by."""
    member = members[place]
    if member.complexity == NO_COLUMN:
        return 1.0
    complexity: float = batch.observations[lane, member.agent, member.complexity]
    return 1 + rates.adapt * min(max(complexity, 0), 1)


@inlined
def best_value(values: Array, legal: Mask, start: int, stop: int) -> float:
    best = np.float32(-np.inf)
    for column in range(start, stop):
        best = max(best, values[np.uint64(column)] if legal[np.uint64(column)] else best)
    return best  # type: ignore[return-value]


@kernel
def _choose(
    table: Array,
    members: Array,
    rows: Array,
    batch: Batch,
    seats: Mask,
    edges: Array,
    rates: Rates,
    decision: Decision,
) -> None:
    for lane in range(len(seats)):
        for place in range(len(members)):
            agent = members[place].agent
            if not seats[lane, agent]:
                continue
            epsilon = min(1.0, rates.epsilon * difficulty(members, place, batch, lane, rates))
            values, legal = table[rows[lane, place], VALUE], batch.legal[lane, agent]
            chances = decision.probabilities[lane, agent]
            for head in range(len(edges) - 1):
                columns = range(np.uint64(edges[head]), np.uint64(edges[head + 1]))
                best, ties, options = best_value(values, legal, edges[head], edges[head + 1]), 0, 0
                for column in columns:
                    options += legal[column]
                    ties += legal[column] & (values[column] == best)
                greedy, evenly = (1 - epsilon) / ties, epsilon / options
                for column in columns:
                    chances[column] = legal[column] * (evenly + greedy * (values[column] == best))
            draw_action(batch, lane, agent, edges, decision)
