"""Independent Q-learning (Watkins and Dayan, 1992)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree, copy_tree, fill_tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import inlined, kernel, unsigned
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
    Outlook,
    Rates,
    TablePolicy,
    difficulty,
    index_for,
    table_bytes,
)

_NO_ROW = -1
_SEATS = 3072


class Open(NamedTuple):
    """By member and lane: the decision that still waits for its update."""

    row: Array
    columns: Array
    """With the head in between."""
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
        self._settings, self._agents = settings, np.array(agents, np.uint32)
        self._policy = policy = TablePolicy(spec, agents, settings)
        seats = (len(agents), lanes)
        waiting = Open(
            np.full(seats, _NO_ROW, np.int32),
            np.zeros((len(agents), len(policy.edges) - 1, lanes), np.uint32),
            *np.zeros((2, *seats), np.float32),
        )
        self._work = Work(
            policy.table, policy.visited, policy.index.members, policy.edges, waiting, np.zeros(2)
        )
        self._possible, self._lanes = (
            np.tile(spec.possible, (lanes, 1, 1)),
            np.arange(lanes, dtype=np.uint32),
        )
        self._remaining, self._is_resumed = np.ones(()), False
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
        if self._is_resumed:  # some environments cannot carry on the episodes under way
            self._work.open.row[:, batch.tick == 0], self._is_resumed = _NO_ROW, False
        outlook = self._policy.look(batch.observations, batch.legal)
        self._policy.choose(outlook, batch, seats, self._rates, decision)
        _update(self._work, outlook.best, seats, self._lanes, self._rates.gamma)
        _open_decisions(self._work, outlook, seats, decision.actions, self._rates)

    def learn(self, batch: Batch, decision: Decision, remaining: float) -> None:
        if _collect(self._work, batch, self._agents, self._settings.team_spirit):
            lanes = self._lanes[np.flatnonzero(batch.truncated) // batch.truncated.shape[1]]
            final = self._policy.look(batch.final_observations[lanes], self._possible[lanes])
            _update(self._work, final.best, batch.truncated, lanes, self._rates.gamma)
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
        self._is_resumed = True
        self._set_rates()

    def _set_rates(self) -> None:
        settings, remaining = self._settings, float(self._remaining)
        rates = settings.epsilon(remaining), settings.lr * remaining, settings.adapt, settings.gamma
        self._rates = Rates(*map(float, rates))

    def _loose_ends(self) -> Tree:
        return {"open": self._work.open._asdict(), "remaining": self._remaining}


@inlined
def _move_value(work: Work, place: int, lane: int, future: float) -> None:
    """Q(s, a) moves towards the reward plus `future`, which is gamma × max Q(s', ·)."""
    waiting, row = work.open, unsigned(work.open.row[place, lane])
    target = waiting.reward[place, lane] + future
    for head in range(waiting.columns.shape[1]):
        column = waiting.columns[place, head, lane]
        visits = work.table[row, VISITS, column] = work.table[row, VISITS, column] + 1
        error = target - work.table[row, VALUE, column]
        work.table[row, VALUE, column] += error * max(waiting.lr[place, lane], 1 / visits)
        work.errors[0], work.errors[1] = work.errors[0] + 1, work.errors[1] + abs(error)
    work.visited[row], waiting.row[place, lane] = True, _NO_ROW


@kernel
def _update(work: Work, best: Array, seats: Mask, lanes: Array, gamma: float) -> None:
    """Complete the open decisions of `seats`. `best` has an entry for each of `lanes`."""
    heads = best.shape[1]
    for place, member in enumerate(work.members):
        for entry, lane in enumerate(lanes):
            if seats[lane, member.agent] and work.open.row[place, lane] != _NO_ROW:
                worth = best[place, 0, entry]
                for head in range(1, heads):
                    worth += best[place, head, entry]
                _move_value(work, place, lane, gamma / heads * worth)


@kernel
def _open_decisions(
    work: Work, outlook: Outlook, seats: Mask, actions: Array, rates: Rates
) -> None:
    waiting = work.open
    for place, member in enumerate(work.members):
        agent = member.agent
        for lane in range(len(seats)):
            if seats[lane, agent]:
                waiting.row[place, lane], waiting.reward[place, lane] = outlook.rows[place, lane], 0
                waiting.lr[place, lane] = rates.lr / difficulty(outlook, place, lane, rates)
        for head in range(actions.shape[2]):
            for lane in range(len(seats)):
                if seats[lane, agent]:
                    waiting.columns[place, head, lane] = (
                        work.edges[head] + actions[lane, agent, head]
                    )


@kernel
def _collect(work: Work, batch: Batch, agents: Array, team_spirit: float) -> bool:
    """Credit a step's rewards, and update where the game ended. True if a time limit struck."""
    any_truncated = False
    for lane in range(len(batch.rewards)):
        team_mean = mean_reward(batch, lane, agents)
        for place, agent in enumerate(agents):
            own = batch.rewards[lane, agent]
            work.open.reward[place, lane] += credited(own, team_mean, team_spirit)
            any_truncated |= batch.truncated[lane, agent]
            if batch.terminated[lane, agent] and work.open.row[place, lane] != _NO_ROW:
                _move_value(work, place, lane, 0.0)
    return any_truncated
