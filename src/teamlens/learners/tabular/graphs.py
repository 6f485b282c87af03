"""A team's values as a sum over the edges of a coordination graph, and acting on them."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.errors import TeamlensError
from teamlens.core.game import joint_actions
from teamlens.core.kernels import inlined, kernel
from teamlens.core.policy import Policy
from teamlens.core.routines import Call, run
from teamlens.core.spec import Spec
from teamlens.core.views import View
from teamlens.learners.tabular.acting import MIXED, Habit, choosing
from teamlens.learners.tabular.schedule import empty_rates
from teamlens.learners.tabular.states import Sight, build_index, empty_sight, find_rows
from teamlens.learners.tabular.store import Store
from teamlens.solvers.coordination_graphs import Edges, Elimination, MaxPlus, maximise

MOST_FULLY_JOINED = 4
_EDGE = r"(\d{1,6})\s*-\s*(\d{1,6})"


class Graph(NamedTuple):
    """With the scratch arrays of one thread. An edge has a row for each pair of its agents'
    states, and a column for each pair of their actions."""

    edges: Array
    members: Array
    first_rows: Array
    """By edge, and then the total."""
    seed_of: Array
    """By lane."""
    plan: Any
    q: Array
    values: Array
    rows: Array
    chosen: Array
    """What `find_best` leaves: by edge, and by agent."""


class Played(NamedTuple):
    """By lane, as the decision was made."""

    rows: Array
    """By edge."""
    alive: Mask


def edges_for(spec: Spec, graph: str | None) -> Edges:
    count, text = len(spec.agents), (graph or "").strip().lower()
    usual = "full" if count <= MOST_FULLY_JOINED else "ring"
    shapes: dict[str, Iterable[Any]] = {
        "full": combinations(range(count), 2),
        "chain": pairwise(range(count)),
        "ring": pairwise([*range(count), 0]),
    }
    shapes[""] = spec.graph or shapes[usual]
    if text not in shapes and re.sub(_EDGE, "", text).strip(" ,;"):
        raise TeamlensError(
            f"algo.graph cannot be {graph}: give ring, chain, full, or edges such as 0-1,1-2."
        )
    pairs = shapes.get(text) or re.findall(_EDGE, text)
    edges = sorted({(min(map(int, pair)), max(map(int, pair))) for pair in pairs})
    if {*np.ravel(edges)} != {*range(count)} or any(i == j for i, j in edges):
        raise TeamlensError(
            "The edges of algo.graph must each join two different agents, and reach all from 0 to "
            f"{count - 1}."
        )
    return edges


def edge_rows(edges: Edges, views: Sequence[View]) -> list[int]:
    return [views[i].states * views[j].states for i, j in edges]


class GraphPolicy(Policy):
    def __init__(
        self,
        spec: Spec,
        views: Sequence[View],
        edges: Edges,
        plan: Elimination | MaxPlus,
        seeds: int,
    ) -> None:
        self._edges, self._plan, self._seeds, self._size = edges, plan, seeds, max(spec.sizes)
        self.index = build_index(spec, range(len(spec.agents)), views, own=True)
        self._first_rows = np.cumsum([0, *edge_rows(edges, views)])
        widths = dict.fromkeys(("q", "visits"), self._size**2)
        self.store = Store(widths, int(self._first_rows[-1]), seeds)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        run(self.acting(batch, seats, decision))

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call]:
        graph, played = self.graph(len(seats)), self.played(len(seats))
        return self.deciding(graph, played, empty_rates(), batch, seats, decision)

    def played(self, lanes: int) -> Played:
        rows = np.zeros((lanes, len(self._edges)), int)
        return Played(rows, np.zeros((lanes, len(self.index.members)), bool))

    def graph(self, lanes: int) -> Graph:
        return Graph(
            edges=np.array(self._edges),
            members=self.index.members,
            first_rows=self._first_rows,
            seed_of=np.arange(lanes) * self._seeds // lanes,
            plan=self._plan.fresh(),
            q=self.store.tables["q"],
            values=np.zeros(self._plan.value_count()),
            rows=np.zeros(len(self._edges), int),
            chosen=np.zeros(len(self.index.members), int),
        )

    def deciding(
        self,
        graph: Graph,
        played: Played,
        rates: Array,
        batch: Batch,
        seats: Mask,
        decision: Decision,
    ) -> list[Call]:
        """Each agent explores on its own."""
        sight = empty_sight(self.index, len(seats))
        best = Store({"best": self._size}, sight.rows.size).tables["best"]
        places = np.arange(sight.rows.size, dtype=np.uint32).reshape(sight.rows.shape)
        habit = Habit(best, MIXED, joint_actions((1,)), np.zeros(1, np.int64))
        return [
            partial(find_rows, self.index, batch.observations, sight),
            partial(_decide, graph, sight, batch, played, best),
            choosing(self.index, habit, sight._replace(rows=places), rates, batch, seats, decision),
        ]


@inlined
def find_best(graph: Graph, sight: Sight, batch: Batch, lane: int, is_masked: bool) -> None:
    """The joint action of highest total. An agent who is gone counts as playing its first."""
    agents, size = batch.legal.shape[1:]
    for agent, member in enumerate(graph.members):
        for action in range(size):
            is_legal = batch.legal[lane, agent, action] if batch.alive[lane, agent] else action == 0
            is_open = is_legal if is_masked else action < member.actions
            graph.values[agent * size + action] = 0.0 if is_open else -np.inf
    for edge, (i, j) in enumerate(graph.edges):
        first, second = graph.members[i], graph.members[j]
        row = (sight.rows[i, lane] - first.first_row) * (second.stop_row - second.first_row)
        row += sight.rows[j, lane] - second.first_row
        graph.rows[edge] = row + graph.seed_of[lane] * graph.first_rows[-1] + graph.first_rows[edge]
        for cell in range(size * size):
            graph.values[(agents + edge * size) * size + cell] = graph.q[graph.rows[edge], cell]
    maximise(graph.plan, graph.values, size, graph.chosen)


@kernel
def _decide(graph: Graph, sight: Sight, batch: Batch, played: Played, best: Array) -> None:
    """`best` gets a one-hot row for each agent and lane."""
    lanes = len(played.rows)
    for lane in range(lanes):
        find_best(graph, sight, batch, lane, True)
        for edge, row in enumerate(graph.rows):
            played.rows[lane, edge] = row
        for agent, choice in enumerate(graph.chosen):
            played.alive[lane, agent] = batch.alive[lane, agent]
            for action in range(best.shape[1]):
                best[agent * lanes + lane, action] = action == choice
