"""Independent Q-learning (Watkins and Dayan, 1992)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree, copy_tree, fill_tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import inlined, kernel
from teamlens.core.learner import Learner, usual_lanes
from teamlens.core.machine import check_memory
from teamlens.core.policy import Policy
from teamlens.core.spec import Spec
from teamlens.core.transitions import credited, mean_reward
from teamlens.core.views import View
from teamlens.learners.tabular.settings import TabularSettings
from teamlens.learners.tabular.states import view_of
from teamlens.learners.tabular.tables import (
    VALUE,
    VISITS,
    Rates,
    TablePolicy,
    best_value,
    difficulty,
    index_for,
    table_bytes,
)

_NO_ROW = -1
_SEATS = 3072


class Open(NamedTuple):
    """By lane and member: the decision that still waits for its update."""

    row: Array
    columns: Array
    """By head too."""
    reward: Array
    lr: Array


class Work(NamedTuple):
    table: Array
    visited: Mask
    members: Array
    edges: Array
    open: Open
    errors: Array
    """The number of updates, and the sum of their errors' sizes."""


class QLearner(Learner):
    """Tabular Q-learning with epsilon-greedy exploration, on a discrete view of the observation."""

    settings_type = TabularSettings

    def __init__(
        self, spec: Spec, agents: Sequence[int], settings: TabularSettings, lanes: int, seed: int
    ) -> None:
        self._settings, self._agents = settings, np.array(agents)
        self._policy = policy = TablePolicy(spec, agents, settings)
        seats = (lanes, len(agents))
        waiting = Open(
            np.full(seats, _NO_ROW, np.int32),
            np.zeros((*seats, len(policy.edges) - 1), np.int32),
            *np.zeros((2, *seats), np.float32),
        )
        self._work = Work(
            policy.table, policy.visited, policy.index.members, policy.edges, waiting, np.zeros(2)
        )
        self._possible, self._remaining = spec.possible, np.ones(())
        self._set_rates()

    @classmethod
    def views(cls, spec: Spec, agents: Sequence[int], settings: Any) -> Sequence[View]:
        return [view_of(spec.agents[agent], settings.state) for agent in agents]

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: TabularSettings) -> int:
        lanes = usual_lanes(spec) if spec.step_cost else max(8, _SEATS // len(spec.agents))
        lanes = settings.lanes or lanes
        needed = table_bytes(spec, index_for(spec, agents, settings))
        needed += 8 * lanes * len(spec.agents) * spec.observation_size
        remedy = "Choose a smaller algo.state, algo.lanes or world, or a deep learner such as ppo."
        check_memory(needed, "These tables", remedy)
        return lanes

    @classmethod
    def frozen(cls, spec: Spec, agents: Sequence[int], settings: Any, weights: Tree) -> Policy:
        policy = TablePolicy(spec, agents, settings)
        policy.load(VALUE, weights)
        return policy

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        rows = self._policy.rows(batch.observations, seats)
        _update_continuing(self._work, rows, batch, seats, self._rates)
        self._policy.choose(batch, seats, rows, self._rates, decision)
        _open_decisions(self._work, rows, batch, seats, decision.actions, self._rates)

    def learn(self, batch: Batch, decision: Decision, remaining: float) -> None:
        final_rows = self._policy.rows(batch.final_observations, batch.truncated)
        _collect(self._work, batch, self._agents, self._settings.team_spirit)
        _update_ended(self._work, final_rows, batch, self._possible, self._rates)
        if remaining != self._remaining:
            self._remaining[...] = remaining
            self._set_rates()

    def figures(self) -> dict[str, float]:
        updates, errors = self._work.errors
        self._work.errors[:] = 0
        return {
            "epsilon": self._rates.epsilon,
            "td_error": errors / max(updates, 1),
        }

    def weights(self) -> Tree:
        return self._policy.saved(VALUE)

    def snapshot(self) -> Tree:
        return {"visits": self._policy.saved(VISITS), **copy_tree(self._loose_ends())}

    def restore(self, weights: Tree, snapshot: Tree) -> None:
        self._policy.load(VALUE, weights)
        self._policy.load(VISITS, snapshot["visits"])
        fill_tree(self._loose_ends(), snapshot)
        self._set_rates()

    def _set_rates(self) -> None:
        settings, remaining = self._settings, float(self._remaining)
        rates = settings.epsilon(remaining), settings.lr * remaining, settings.adapt, settings.gamma
        self._rates = Rates(*map(float, rates))

    def _loose_ends(self) -> Tree:
        return {"open": self._work.open._asdict(), "remaining": self._remaining}


@inlined
def _update(work: Work, lane: int, place: int, future: float) -> None:
    """Q(s, a) moves towards the reward plus `future`, which is gamma × max Q(s', ·)."""
    row, waiting = work.open.row[lane, place], work.open
    entries, target = work.table[row], waiting.reward[lane, place] + future
    for head in range(waiting.columns.shape[2]):
        column = waiting.columns[lane, place, head]
        entries[VISITS, column] += 1
        error = target - entries[VALUE, column]
        entries[VALUE, column] += error * max(waiting.lr[lane, place], 1 / entries[VISITS, column])
        work.errors[0], work.errors[1] = work.errors[0] + 1, work.errors[1] + abs(error)
    work.visited[row], waiting.row[lane, place] = True, _NO_ROW


@inlined
def _state_value(work: Work, row: int, legal: Mask) -> float:
    total, heads = 0.0, len(work.edges) - 1
    for head in range(heads):
        total += best_value(work.table[row, VALUE], legal, work.edges[head], work.edges[head + 1])
    return total / heads


@kernel
def _update_continuing(work: Work, rows: Array, batch: Batch, seats: Mask, rates: Rates) -> None:
    for lane in range(len(seats)):
        for place in range(len(work.members)):
            agent = work.members[place].agent
            # At tick 0, only an episode that a resumed run could not carry on leaves one open.
            if seats[lane, agent] and work.open.row[lane, place] != _NO_ROW and batch.tick[lane]:
                value = _state_value(work, rows[lane, place], batch.legal[lane, agent])
                _update(work, lane, place, rates.gamma * value)


@kernel
def _update_ended(
    work: Work, final_rows: Array, batch: Batch, possible: Mask, rates: Rates
) -> None:
    for lane in range(len(final_rows)):
        for place in range(len(work.members)):
            agent = work.members[place].agent
            if batch.terminated[lane, agent] and work.open.row[lane, place] != _NO_ROW:
                _update(work, lane, place, 0.0)
            elif batch.truncated[lane, agent] and work.open.row[lane, place] != _NO_ROW:
                value = _state_value(work, final_rows[lane, place], possible[agent])
                _update(work, lane, place, rates.gamma * value)


@kernel
def _open_decisions(
    work: Work, rows: Array, batch: Batch, seats: Mask, actions: Array, rates: Rates
) -> None:
    waiting = work.open
    for lane in range(len(seats)):
        for place in range(len(work.members)):
            agent = work.members[place].agent
            if seats[lane, agent]:
                waiting.row[lane, place], waiting.reward[lane, place] = rows[lane, place], 0
                slowing = difficulty(work.members, place, batch, lane, rates)
                waiting.lr[lane, place] = rates.lr / slowing
                for head in range(actions.shape[2]):
                    waiting.columns[lane, place, head] = (
                        work.edges[head] + actions[lane, agent, head]
                    )


@kernel
def _collect(work: Work, batch: Batch, agents: Array, team_spirit: float) -> None:
    for lane in range(len(batch.rewards)):
        team_mean = mean_reward(batch, lane, agents)
        for place in range(len(agents)):
            own = batch.rewards[lane, agents[place]]
            work.open.reward[lane, place] += credited(own, team_mean, team_spirit)
