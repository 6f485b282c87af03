"""A Mesa model whose agents choose their moves, and whose rules are the compiled ones."""

from typing import Any, ClassVar

import mesa
import numpy as np
from mesa.discrete_space import CellAgent, OrthogonalVonNeumannGrid

from teamlens.core.arrays import Array
from teamlens.core.batch import NO_EPISODE
from teamlens.core.env import Episodes
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.policy import Controller
from teamlens.envs.pursuit.game import EVENTS
from teamlens.envs.pursuit.grid.env import Pursuit
from teamlens.envs.pursuit.grid.features import FEATURES
from teamlens.runs.entrants import TeamLike, resolve_team
from teamlens.runs.manifest import LARGEST_SEED
from teamlens.runs.setup import Setup

_TEAM_FEATURES = ("clustering", "cornering", "samurai_to_exit", "samurai_stamina")


class _Figure(CellAgent):  # type: ignore[misc]
    def __init__(self, model: "PursuitModel", seat: int) -> None:
        super().__init__(model)
        self.seat, self.reward = seat, 0.0
        self.action: str | None = None
        """The name of its move. Before each `step`, the team's policy puts its choice here."""

    @property
    def observation(self) -> Array:
        observation: Array = self.model.env.batch.observations[0, self.seat].copy()
        return observation

    def step(self) -> None:
        """Override this to set `action` yourself."""


class Assassin(_Figure):
    pass


class Samurai(_Figure):
    """It has a `step` and an `action` only with `samurai="learner"`."""


class PursuitModel(mesa.Model):  # type: ignore[misc]
    """One episode on a fresh map, played by a script's name, a run folder or a function.

    Keywords are the settings of `pursuit`. Cells are (x, y) from the bottom left.
    """

    assassin_type: ClassVar[type[Assassin]] = Assassin
    samurai_type: ClassVar[type[Samurai]] = Samurai

    def __init__(self, team: TeamLike = "shortest-path", rng: Any = None, **kwargs: Any) -> None:
        super().__init__(rng=rng)
        keys = {f"env.{key}": value for key, value in kwargs.items()}
        entrant = resolve_team(team, Setup("pursuit", keys))
        self.env = entrant.env.build(1)
        assert isinstance(self.env.unwrapped, Pursuit)
        self._world, spec = self.env.unwrapped, self.env.spec
        self._controller = Controller(next(iter(entrant.policies.values()))(self.env), spec, 1)
        self.env.reset(Episodes(int(self.rng.integers(LARGEST_SEED)), "test", 0, 1))
        is_open, is_exit = (each[::-1].T for each in self._world.terrain(0))
        self.grid = OrthogonalVonNeumannGrid(is_open.shape, random=self.random)
        for name, cells in (("wall", ~is_open), ("exit", is_exit)):
            self.grid.create_property_layer(name, False, bool).data = cells
        count = self._world.settings.assassins
        self.assassins = [self.assassin_type(self, seat) for seat in range(count)]
        self.samurai = self.samurai_type(self, count)
        self.outcome: str | None = None
        self.totals = dict.fromkeys(EVENTS, 0)
        self._features = np.zeros((1, len(spec.agents), len(FEATURES)), np.float32)
        self.datacollector = mesa.DataCollector(
            {"outcome": "outcome", "distance": lambda model: model.feature("distance")}
            | {name: lambda model, name=name: model.feature(name) for name in _TEAM_FEATURES}
            | {name: lambda model, name=name: model.totals[name] for name in EVENTS},
            {"cell": lambda agent: agent.cell.coordinate, "action": "action", "reward": "reward"},
        )
        self._show()

    def feature(self, name: str) -> float:
        """One of those that `explain` reads. Where Assassins differ, the least."""
        return float(self._features[..., FEATURES.index(name)].min())

    def step(self) -> None:
        if self.outcome:
            raise TeamlensError(f"The episode has ended in {self.outcome}. Make a new model.")
        batch, spec = self.env.batch, self.env.spec
        decision = self._controller.decide(batch)
        players = [*self.assassins, self.samurai][: len(spec.agents)]
        for agent in players:
            choices, agent.action = spec.agents[agent.seat].heads[0].choices, None
            if batch.acting[0, agent.seat]:
                agent.action = choices[decision.actions[0, agent.seat, 0]]
                agent.step()
                if agent.action not in choices:
                    raise unknown("action", str(agent.action), choices)
                decision.actions[0, agent.seat, 0] = choices.index(agent.action)
        self.env.step(decision)
        for agent in players:
            agent.reward = float(batch.rewards[0, agent.seat])
        for name, count in zip(EVENTS, batch.events[0].sum(axis=0).tolist(), strict=True):
            self.totals[name] += count
        if batch.finished[0] != NO_EPISODE:
            self.outcome, self.running = spec.outcomes[batch.outcome[0]], False
        self._show()

    def _show(self) -> None:
        figures = (*self.assassins, self.samurai)
        for agent, (column, row) in zip(figures, self._world.places(0), strict=True):
            agent.cell = self.grid[column, self.grid.height - 1 - row]
        self._world.features(self._features, np.zeros(self._features.shape[:2], np.int32))
        self.datacollector.collect(self)
