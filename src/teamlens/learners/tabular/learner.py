"""What all tabular learners share, so that each states only its tables and its update rule."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import Any, ClassVar

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree, copy_tree, fill_tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.game import joint_actions
from teamlens.core.learner import BoundLearner, usual_lanes
from teamlens.core.machine import check_memory
from teamlens.core.policy import Policy
from teamlens.core.routines import Call
from teamlens.core.spec import Spec
from teamlens.core.streams import root_key
from teamlens.core.views import View
from teamlens.learners.tabular.acting import BOLTZMANN, GREEDY, Habit, TablePolicy, choosing
from teamlens.learners.tabular.lessons import (
    STEP,
    Desk,
    Lesson,
    complete,
    note_offered,
    open_decisions,
)
from teamlens.learners.tabular.limits import (
    MOST_JOINT_ACTIONS,
    check_joint_entries,
    check_strategy,
    seeds_that_fit,
    table_misfit,
)
from teamlens.learners.tabular.schedule import empty_rates, schedule_for, set_rates
from teamlens.learners.tabular.states import (
    Index,
    build_index,
    empty_sight,
    find_rows,
    view_of,
)
from teamlens.learners.tabular.store import Store

_SEATS, _SHARING_LANES, _SPARE_VECTORS = 3072, 25, 2

ACTIONS, JOINT, BELIEFS = "actions", "joint", "beliefs"
"""A table's width: the actions, the joint actions, or the agents × the actions."""


class TableLearner(BoundLearner):
    """A subclass's kernel `rule` takes a `Lesson`, its `constants`, and then its `tables`."""

    tables: ClassVar[Mapping[str, str | int]]
    """Each one's width. A row is a state, as one agent sees it."""
    rule: ClassVar[Any]
    manner: ClassVar[int] = GREEDY
    acts_on: ClassVar[str]
    ends_on: ClassVar[tuple[str, int] | None] = None
    """The table and the manner of the trained policy, if they are not those of training."""
    starts_at_initial: ClassVar[tuple[str, ...]] = ()
    """The tables of values."""
    counts_joint: ClassVar[bool] = False
    """Whether visits are counted by joint action."""
    needs_offered: ClassVar[bool] = False
    least_steps = 0

    def __init__(
        self,
        spec: Spec,
        agents: Sequence[int],
        settings: Any,
        lanes: int,
        seed: int,
        seeds: int = 1,
    ) -> None:
        super().__init__(spec, agents, settings, lanes, seed, seeds)
        self.spec, self.settings, self.seeds = spec, settings, range(seed, seed + seeds)
        self.index = index = self.index_for(spec, agents, settings)
        self.store = Store(self.widths(spec, settings), index.rows, seeds)
        for name in self.starts_at_initial if getattr(settings, "initial", 0) else ():
            self.store.tables[name][:] = settings.initial
        is_soft = getattr(settings, "explore", None) == "boltzmann"
        table, manner = self.store.tables[self.acts_on], self.manner_for(spec, agents, settings)
        habit = self._habit(spec, agents, settings, table, BOLTZMANN if is_soft else manner)
        self._policy = TablePolicy(spec, index, habit)
        self._sight = empty_sight(index, lanes, seeds)
        self._schedule, self._rates = schedule_for(settings), empty_rates()
        self._errors = np.zeros((lanes * seeds, 2))
        self._desk = self._empty_desk(lanes * seeds)
        noted = self.needs_offered or self.sees_actions()
        self._offered = np.zeros((noted * lanes * seeds, *spec.possible.shape), bool)
        self._steps, self._count = np.zeros(self._desk.open.size, STEP), np.zeros(1, np.int64)
        self._spare = np.zeros((_SPARE_VECTORS, spec.head_edges[-1]))
        self._constants = self.constants()
        set_rates(self._schedule, self._remaining, self._rates)
        self.prepare()

    def constants(self) -> tuple[Any, ...]:
        return ()

    def prepare(self) -> None:
        """Fill the tables that do not start at 0 or at `initial`."""

    @classmethod
    def sees_actions(cls) -> bool:
        return bool(cls.profile.observes)

    @classmethod
    def misfit(cls, spec: Spec, agents: Sequence[int]) -> str | None:
        if reason := table_misfit(cls.profile, spec, agents):
            return reason
        if cls.sees_actions() and prod(spec.sizes) > MOST_JOINT_ACTIONS:
            return f"takes at most {MOST_JOINT_ACTIONS:,} joint actions, and this game has more"
        return None

    @classmethod
    def views(cls, spec: Spec, agents: Sequence[int], settings: Any) -> Sequence[View]:
        return [view_of(spec.agents[agent], settings.state) for agent in agents]

    @classmethod
    def index_for(cls, spec: Spec, agents: Sequence[int], settings: Any) -> Index:
        is_shared = getattr(settings, "sharing", None) == "role"
        return build_index(spec, agents, cls.views(spec, agents, settings), not is_shared)

    @classmethod
    def widths(cls, spec: Spec, settings: Any) -> dict[str, int]:
        actions, agents = int(np.diff(spec.head_edges).max()), len(spec.agents)
        sizes = {
            ACTIONS: actions,
            JOINT: prod(spec.sizes),
            BELIEFS: agents * actions,
        }
        named = {**cls.tables, "visits": JOINT if cls.counts_joint else ACTIONS}
        return {
            name: each if isinstance(each, int) else sizes[each] for name, each in named.items()
        }

    @classmethod
    def manner_for(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        return cls.manner

    @classmethod
    def circles(cls, spec: Spec, agents: Sequence[int], settings: Any) -> Array:
        return np.zeros(len(spec.agents), np.int64)

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        lanes = usual_lanes(spec) if spec.step_cost else max(8, _SEATS // len(spec.agents))
        if spec.is_bound:
            # Several games at once are quicker, and harmless where they seldom meet in one state.
            states = min(view.states for view in cls.views(spec, agents, settings))
            lanes = _SHARING_LANES if states >= _SHARING_LANES**2 else 1
        lanes = settings.lanes or min(lanes, spec.most_lanes)
        remedy = "Choose a smaller algo.state, algo.lanes or world, or a deep learner such as ppo."
        if cls.counts_joint:
            check_joint_entries(cls._entries(spec, agents, settings))
        check_memory(cls.bytes_needed(spec, agents, settings, lanes), "These tables", remedy)
        if strategy := getattr(settings, "strategy", None):
            check_strategy(spec, agents, strategy)
        return lanes

    @classmethod
    def bytes_needed(cls, spec: Spec, agents: Sequence[int], settings: Any, lanes: int) -> float:
        observed = lanes * len(spec.agents) * spec.observation_size
        return 8 * (cls._entries(spec, agents, settings) + observed)

    @classmethod
    def most_seeds(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        rows = cls.index_for(spec, agents, settings).rows
        return seeds_that_fit(rows, cls._entries(spec, agents, settings))

    @classmethod
    def frozen(cls, spec: Spec, agents: Sequence[int], settings: Any, weights: Tree) -> Policy:
        index = cls.index_for(spec, agents, settings)
        store = Store({n: each.shape[1] for n, each in weights.items() if n != "rows"}, index.rows)
        store.load(weights)
        manner = cls.ends_on[1] if cls.ends_on else cls.manner_for(spec, agents, settings)
        habit = cls._habit(spec, agents, settings, store.tables["policy"], manner)
        return TablePolicy(spec, index, habit, store.tables.get("beliefs"))

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        super().act(batch, seats, memory, decision)
        self._policy.draw_amounts(batch, seats, decision)

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call]:
        index, sight, rates = self.index, self._sight, self._rates
        # From here on, `learning` looks at each new observation.
        find_rows(index, batch.observations, sight)
        # Some environments cannot carry on the episodes that a resumed run had under way.
        self._desk.open["is_open"][:, batch.tick == 0] = False
        return [
            choosing(index, self._policy.habit, sight, rates, batch, seats, decision),
            partial(open_decisions, index.members, self._desk, sight, rates, batch, seats),
            *[partial(note_offered, batch, self._offered)] * bool(len(self._offered)),
        ]

    def learning(self, batch: Batch, decision: Decision, remaining: Array) -> list[Call]:
        *tables, visits = self.store.tables.values()
        found = self._steps, self._count, visits, float(getattr(self.settings, "gamma", 0))
        lesson = Lesson(*found, self._offered, batch, decision, self._errors, self._spare)
        return [
            partial(find_rows, self.index, batch.observations, self._sight),
            partial(complete, self.index, self._desk, self._sight, self._rates, lesson),
            partial(type(self).rule, lesson, *self._constants, *tables),
            partial(set_rates, self._schedule, remaining, self._rates),
        ]

    def figures(self) -> Mapping[str, float | Array]:
        updates, errors = self._errors.reshape(len(self.seeds), -1, 2).sum(axis=1).T
        self._errors[:], figures = 0, dict[str, float | Array]()
        if getattr(self.settings, "explore", None) == "boltzmann":
            figures["temperature"] = float(self._rates["temperature"][0])
        elif self._schedule.epsilon_start:
            figures["epsilon"] = float(self._rates["epsilon"][0])
        if self.starts_at_initial:
            figures["td_error"] = errors / np.maximum(updates, 1)
        return figures

    def weights(self) -> Tree:
        names = {"policy": self.ends_on[0] if self.ends_on else self.acts_on}
        return self.store.saved(names | {n: n for n in ("beliefs", "worth") if n in self.tables})

    def snapshot(self) -> Tree:
        tables = self.store.saved({name: name for name in self.store.tables})
        return {"tables": tables, **copy_tree(self._loose_ends())}

    def restore(self, weights: Tree, snapshot: Tree) -> None:
        self.store.load(snapshot["tables"])
        fill_tree(self._loose_ends(), snapshot)

    def start_strategies(self, name: str, is_drawn: bool = True) -> None:
        """Fill a table with `algo.strategy`, or else if `is_drawn` with each seed's own draws."""
        given, table = self.settings.strategy, self.store.tables[name][:-1]
        by_seed = table.reshape(len(self.seeds), self.index.rows, -1)
        members = self.index.members
        for member in members[members["head"] == 0] if given or is_drawn else ():
            rows = by_seed[:, member["first_row"] : member["stop_row"], : member["actions"]]
            keys = (root_key(seed, f"strategy/{member['agent']}") for seed in self.seeds)
            for own, key in zip(rows, keys, strict=True):
                own[:] = given or np.random.default_rng(key).exponential(size=own.shape)
            rows /= rows.sum(axis=-1, keepdims=True)
            self.store.visited[member["first_row"] : member["stop_row"]] = True

    @classmethod
    def _entries(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        return cls.index_for(spec, agents, settings).rows * sum(cls.widths(spec, settings).values())

    @classmethod
    def _habit(
        cls, spec: Spec, agents: Sequence[int], settings: Any, table: Array, manner: int
    ) -> Habit:
        joint = joint_actions(spec.sizes if cls.counts_joint else (1,))
        return Habit(table, manner, joint, cls.circles(spec, agents, settings))

    def _empty_desk(self, lanes: int) -> Desk:
        spec, members = self.spec, self.index.members
        waiting = np.zeros((len(members), lanes), STEP)
        waiting["place"], waiting["lane"] = np.indices(waiting.shape)
        for name, source in (("agent", "agent"), ("first", "first_column"), ("actions", "actions")):
            waiting[name] = members[source][:, None]
        teams = spec.teams
        edges = np.cumsum([0, *map(len, teams.values())])
        places = np.array([list(teams).index(spec.agents[each].team) for each in members["agent"]])
        return Desk(
            open=waiting,
            deciding=np.zeros(waiting.shape, bool),
            teammates=np.concatenate([*teams.values()]).astype(np.uint32),
            team_edges=np.column_stack([edges[places], edges[places + 1]]),
            team_spirit=float(getattr(self.settings, "team_spirit", 0)),
            strides=joint_actions(spec.sizes).strides if self.sees_actions() else np.zeros(0, int),
            counts_joint=int(self.counts_joint),
            visited=self.store.visited,
            final=empty_sight(self.index, lanes // len(self.seeds), len(self.seeds)),
        )

    def _loose_ends(self) -> Tree:
        arrays = {"open": self._desk.open, "rates": self._rates, "errors": self._errors}
        return arrays | {"offered": self._offered}
