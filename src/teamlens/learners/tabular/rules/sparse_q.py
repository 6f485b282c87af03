"""Sparse cooperative Q-learning."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array, Mask, Tree, copy_tree, fill_tree
from teamlens.core.batch import NO_EPISODE, Batch, Decision
from teamlens.core.kernels import kernel
from teamlens.core.learner import BoundLearner, usual_lanes
from teamlens.core.policy import Policy
from teamlens.core.profile import Profile
from teamlens.core.routines import Call
from teamlens.core.spec import Spec
from teamlens.core.views import View
from teamlens.learners.tabular.graphs import (
    MOST_FULLY_JOINED,
    Graph,
    GraphPolicy,
    Played,
    edge_rows,
    edges_for,
    find_best,
)
from teamlens.learners.tabular.limits import check_joint_entries, seeds_that_fit, table_misfit
from teamlens.learners.tabular.schedule import empty_rates, schedule_for, set_rates
from teamlens.learners.tabular.settings import RateSettings
from teamlens.learners.tabular.states import Sight, empty_sight, find_rows, view_of
from teamlens.solvers.coordination_graphs import plan_elimination, plan_max_plus


class _Update(NamedTuple):
    gamma: float
    is_by_agent: int
    played: Played
    degrees: Array
    errors: Array
    actions: Array
    """All three by agent."""
    visits: Array
    visited: Mask


@kernel
def _learn(
    graph: Graph,
    update: _Update,
    now: Sight,
    final: Sight,
    batch: Batch,
    actions: Array,
    rates: Array,
) -> None:
    """An edge gets its two agents' rewards, shared among their edges. Its own change in value is
    either all its own, or likewise pooled through the agents."""
    size, errors, changes, best = batch.legal.shape[2], update.errors, graph.values, graph.chosen
    for lane, rows in enumerate(update.played.rows):
        goes_on = batch.finished[lane] == NO_EPISODE
        gamma = update.gamma if goes_on or batch.truncated[lane].any() else 0.0
        if gamma:
            find_best(graph, now if goes_on else final, batch, lane, goes_on)
        for agent in range(len(errors)):
            errors[agent] = batch.rewards[lane, agent]
            update.actions[agent] = actions[lane, agent, 0] * update.played.alive[lane, agent]
        for edge, (i, j) in enumerate(graph.edges):
            future = graph.q[graph.rows[edge], best[i] * size + best[j]] if gamma else 0.0
            value = graph.q[rows[edge], update.actions[i] * size + update.actions[j]]
            changes[edge] = gamma * future - value
            errors[i] += update.is_by_agent * changes[edge] / 2
            errors[j] += update.is_by_agent * changes[edge] / 2
        for edge, (i, j) in enumerate(graph.edges):
            cell = rows[edge], update.actions[i] * size + update.actions[j]
            error = errors[i] / update.degrees[i] + errors[j] / update.degrees[j]
            error += 0.0 if update.is_by_agent else changes[edge]
            update.visits[cell], update.visited[rows[edge]] = update.visits[cell] + 1, True
            graph.q[cell] += max(rates[0].lr, rates[0].floor / update.visits[cell]) * error


class SparseSettings(RateSettings):
    graph: str | None = Field(
        None,
        description="`ring`, `chain`, `full`, or edges such as 0-1,1-2. `auto`: the environment's, "
        f"or else full for up to {MOST_FULLY_JOINED} agents and a ring for more.",
    )
    solver: Literal["elimination", "max-plus"] = Field(
        "elimination", description="Exact, or approximate and fit for dense graphs."
    )
    rounds: int = Field(8, ge=1, le=1000, description="The most rounds of messages in max-plus.")
    update: Literal["edge", "agent"] = Field(
        "edge", description="Each edge learns from its own error, or from those of its two agents."
    )


class SparseQ(BoundLearner):
    """Learns a value for each pair of neighbours, who agree on a joint action by messages."""

    profile = Profile(
        task="cooperative",
        knows="a graph",
        observes=("actions", "messages"),
        is_homogeneous=True,
        paper="Kok and Vlassis, 2006",
    )
    settings_type, least_steps = SparseSettings, 0
    usual: ClassVar[Mapping[str, Any]] = {"epsilon_end": 0.1, "exploration": 0.5}

    def __init__(
        self,
        spec: Spec,
        agents: Sequence[int],
        settings: SparseSettings,
        lanes: int,
        seed: int,
        seeds: int = 1,
    ) -> None:
        super().__init__(spec, agents, settings, lanes, seed, seeds)
        self._policy = policy = _policy_for(spec, settings, seeds)
        self._graph, store = policy.graph(lanes * seeds), policy.store
        if settings.initial:
            store.tables["q"][:] = settings.initial
        self._update = _Update(
            gamma=float(settings.gamma),
            is_by_agent=int(settings.update == "agent"),
            played=policy.played(lanes * seeds),
            degrees=np.bincount(self._graph.edges.ravel()),
            errors=np.zeros(len(agents)),
            actions=np.zeros(len(agents), int),
            visits=store.tables["visits"],
            visited=store.visited,
        )
        self._schedule, self._rates = schedule_for(settings), empty_rates()
        set_rates(self._schedule, self._remaining, self._rates)

    @classmethod
    def misfit(cls, spec: Spec, agents: Sequence[int]) -> str | None:
        is_whole_team = 2 <= len(agents) == len(spec.agents)
        alone = None if is_whole_team else "must play every seat of a team of two or more"
        return table_misfit(cls.profile, spec, agents) or alone

    @classmethod
    def views(cls, spec: Spec, agents: Sequence[int], settings: Any) -> Sequence[View]:
        return _views(spec, settings)

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        check_joint_entries(_size(spec, settings)[1])
        _policy_for(spec, settings, 1)
        return settings.lanes or (1 if spec.is_bound else min(usual_lanes(spec), spec.most_lanes))

    @classmethod
    def most_seeds(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        return seeds_that_fit(*_size(spec, settings))

    @classmethod
    def frozen(cls, spec: Spec, agents: Sequence[int], settings: Any, weights: Tree) -> Policy:
        policy = _policy_for(spec, settings, 1)
        policy.store.load(weights)
        return policy

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call]:
        return self._policy.deciding(
            self._graph, self._update.played, self._rates, batch, seats, decision
        )

    def learning(self, batch: Batch, decision: Decision, remaining: Array) -> list[Call]:
        index = self._policy.index
        now, final = (empty_sight(index, len(batch.tick)) for _ in range(2))
        return [
            partial(find_rows, index, batch.observations, now),
            partial(find_rows, index, batch.final_observations, final),
            partial(
                _learn, self._graph, self._update, now, final, batch, decision.actions, self._rates
            ),
            partial(set_rates, self._schedule, remaining, self._rates),
        ]

    def figures(self) -> Mapping[str, float | Array]:
        return {"epsilon": float(self._rates["epsilon"][0])}

    def weights(self) -> Tree:
        return self._policy.store.saved({"q": "q"})

    def snapshot(self) -> Tree:
        return self._policy.store.saved({"visits": "visits"}) | copy_tree({"rates": self._rates})

    def restore(self, weights: Tree, snapshot: Tree) -> None:
        self._policy.store.load(weights | snapshot)
        fill_tree({"rates": self._rates}, snapshot)


def _views(spec: Spec, settings: SparseSettings) -> list[View]:
    return [view_of(agent, settings.state) for agent in spec.agents]


def _size(spec: Spec, settings: SparseSettings) -> tuple[int, int]:
    """The rows, and the numbers in them."""
    rows = sum(edge_rows(edges_for(spec, settings.graph), _views(spec, settings)))
    return rows, 2 * rows * max(spec.sizes) ** 2


def _policy_for(spec: Spec, settings: SparseSettings, seeds: int) -> GraphPolicy:
    edges = edges_for(spec, settings.graph)
    problem = len(spec.agents), max(spec.sizes), edges
    is_exact = settings.solver == "elimination"
    plan = plan_elimination(*problem) if is_exact else plan_max_plus(*problem, settings.rounds)
    return GraphPolicy(spec, _views(spec, settings), edges, plan, seeds)
