"""Independent Q-learning (Watkins and Dayan, 1992)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from teamlens.core.arrays import Mask, Tree, copy_tree, fill_tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.learner import Learner, usual_lanes
from teamlens.core.machine import check_memory
from teamlens.core.policy import Policy
from teamlens.core.spec import Spec
from teamlens.core.views import View
from teamlens.learners.tabular.settings import TabularSettings
from teamlens.learners.tabular.states import view_of
from teamlens.learners.tabular.tables import (
    VALUE,
    VISITS,
    Rates,
    TablePolicy,
    index_for,
    table_bytes,
)
from teamlens.learners.tabular.updates import NO_ROW, collect, empty_work, open_decisions, update

_SEATS = 3072


class QLearner(Learner):
    """Tabular Q-learning with epsilon-greedy exploration, on a discrete view of the observation."""

    settings_type = TabularSettings

    def __init__(
        self, spec: Spec, agents: Sequence[int], settings: TabularSettings, lanes: int, seed: int
    ) -> None:
        self._settings, self._policy = settings, TablePolicy(spec, agents, settings)
        self._work, self._lanes = empty_work(self._policy, lanes), np.arange(lanes, dtype=np.uint32)
        self._possible = np.tile(spec.possible, (lanes, 1, 1))
        self._remaining, self._is_resumed = np.ones(()), False
        self._set_rates()

    @classmethod
    def views(cls, spec: Spec, agents: Sequence[int], settings: Any) -> Sequence[View]:
        return [view_of(spec.agents[agent], settings.state) for agent in agents]

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: TabularSettings) -> int:
        lanes = usual_lanes(spec) if spec.step_cost else max(8, _SEATS // len(spec.agents))
        lanes = settings.lanes or min(lanes, spec.most_lanes)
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
            self._work.open.row[:, batch.tick == 0], self._is_resumed = NO_ROW, False
        outlook = self._policy.look(batch.observations, batch.legal)
        self._policy.choose(outlook, batch, seats, self._rates, decision)
        update(self._work, outlook.best, seats, self._lanes, self._rates.gamma)
        open_decisions(self._work, outlook, seats, decision.actions, self._rates)

    def learn(self, batch: Batch, decision: Decision, remaining: float) -> None:
        if collect(self._work, batch, self._settings.team_spirit):
            lanes = self._lanes[np.flatnonzero(batch.truncated) // batch.truncated.shape[1]]
            final = self._policy.look(batch.final_observations[lanes], self._possible[lanes])
            update(self._work, final.best, batch.truncated, lanes, self._rates.gamma)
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
