"""Any written-out `Game` as an Env."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.env import Blueprint
from teamlens.core.fields import Field, Head
from teamlens.core.game import ENDED, Branches, Game
from teamlens.core.kernels import inlined, kernel, unsigned
from teamlens.core.policy import Policy
from teamlens.core.routines import Call
from teamlens.core.spec import Agent, Spec
from teamlens.core.streams import uniform, world_key
from teamlens.core.translation import MASK_KEY
from teamlens.core.views import Factor, View
from teamlens.envs.compiled import BoundEnv
from teamlens.envs.games.script import Equilibrium

_MOST_SOLVED_CELLS = 2_500
"""Past this, finding an equilibrium for the script could take long, or fail."""
_FEW_STATES, _SMALL_BATCHES = 100, {"lanes": 64, "horizon": 16}


class GameEnv(BoundEnv):
    """Players with a common payoff are one team. Otherwise each is a team of its own."""

    default_learner = "q"
    brief_columns, enforces_masks = 1, False
    scripts: ClassVar[Mapping[str, Callable[[Any], Policy]]] = {"equilibrium": Equilibrium}
    noop: ClassVar[tuple[float] | None] = None

    def __init__(self, settings: Any, lanes: int) -> None:
        super().__init__(settings, lanes)
        self.game, self.states = _written(type(self), settings), np.zeros(lanes, np.int64)
        self._openings = np.cumsum(self.game.start)
        # Where every action is always legal, the kernels have no mask to copy.
        self._legal = self.game.legal[: _has_masks(self.game) * len(self.game.legal)]

    @classmethod
    @abstractmethod
    def write(cls, settings: Any) -> Game: ...

    @classmethod
    def declare(cls, settings: Any) -> Spec:
        return _spec_of(cls, settings)

    @classmethod
    def blueprint(cls, settings: Any) -> Blueprint:
        game, plain = _written(cls, settings), super().blueprint(settings)
        span = float(np.ptp(game.rewards_by_player, axis=1).max()) or 1.0
        usual = {"gamma": game.gamma, "sharing": "agent"}
        usual |= {"temperature_start": 12 * span, "temperature_end": span / 40}
        tuned: dict[str, Mapping[str, Any]] = {"q": {"past_share": 0}}
        if len(game.start) < _FEW_STATES:
            tuned |= dict.fromkeys(("ppo", "mappo"), _SMALL_BATCHES)
        tuned |= {**cls.tuned, "*": usual | {**cls.tuned.get("*", {})}}
        is_small_duel = len(game.players) == 2 and len(game.joint.parts) <= _MOST_SOLVED_CELLS
        is_solvable = is_small_duel or game.stakes == "common-payoff"
        scripts = cls.scripts if is_solvable else {}
        return replace(plain, game=lambda: game, tuned=tuned, scripts=scripts)

    def world_arrays(self) -> Tree:
        return {"states": self.states}

    def starting(self, lanes: Mask) -> Call:
        return partial(_start, self._openings, self._legal, lanes, self.batch, self.states)

    def playing(self, actions: Array) -> Call:
        rules = self.game.branches, self.game.joint.strides, len(self.game.joint.parts)
        return partial(_play, *rules, self._legal, actions, self.batch, self.states)

    def observing(self, seats: Mask, observations: Array) -> Call:
        return partial(_observe, self.game.observations, self.states, seats, observations)


@lru_cache(8)
def _written(kind: type[GameEnv], settings: Any) -> Game:
    return kind.write(settings)


@lru_cache(8)
def _spec_of(kind: type[GameEnv], settings: Any) -> Spec:
    game = _written(kind, settings)
    states, _, numbers = game.observations.shape
    bounds = (0.0, max(1.0, float(game.observations.max())))
    seen = Field(kind="numbers", path=("observation",), shape=(numbers,), limits=bounds)
    mask = Field(kind="mask", path=(MASK_KEY,), shape=game.sizes[:1], dtype="int8", limits=(0, 1))
    agents = tuple(
        Agent(
            name=name,
            team="players" if game.stakes == "common-payoff" else name,
            role="player",
            observation_shape=(numbers,),
            observation_bounds=bounds,
            observed_as=(mask, seen) if _has_masks(game) else (),
            heads=(Head(name="action", choices=actions),),
            noop=kind.noop,
            views=(View(name="state", factors=(Factor(name="state", column=0, size=states),)),),
        )
        for name, actions in zip(game.players, game.actions, strict=True)
    )
    return Spec(
        agents=agents,
        # A matrix game ends by itself, after one round.
        time_limit=1 if game.is_static else settings.time_limit,
        outcomes=game.outcomes,
        is_bound=True,
        stakes=game.stakes,
        payoffs=tuple(game.payoffs.ravel().tolist()) if game.is_static else (),
    )


def _has_masks(game: Game) -> bool:
    return bool((game.legal.sum(axis=2) != game.sizes).any())


@inlined
def _enter(legal: Mask, batch: Batch, states: Array, lane: int, state: int) -> None:
    states[lane] = state
    for player in range(legal.shape[1] if len(legal) else 0):
        for action in range(legal.shape[2]):
            batch.legal[lane, player, action] = legal[state, player, action]


@kernel
def _start(openings: Array, legal: Mask, lanes: Mask, batch: Batch, states: Array) -> None:
    for lane in range(len(lanes)):
        if lanes[lane]:
            state, draw = 0, uniform(world_key(batch.key[lane]), 0) if openings[0] < 1 else 0.0
            while openings[state] <= draw * openings[-1]:
                state += 1
            _enter(legal, batch, states, lane, state)


@kernel
def _play(
    branches: Branches,
    strides: Array,
    joint_actions: int,
    legal: Mask,
    actions: Array,
    batch: Batch,
    states: Array,
) -> None:
    for lane in range(len(states)):
        if batch.episode[lane] == NO_EPISODE:
            continue
        cell = states[lane] * joint_actions
        for player, stride in enumerate(strides):
            cell += actions[lane, player, 0] * stride
        branch, last = branches.first[unsigned(cell)], branches.first[unsigned(cell + 1)] - 1
        draw = uniform(world_key(batch.key[lane]), 1 + batch.tick[lane]) if branch < last else 0.0
        while branch < last and draw >= branches.chance[branch]:
            draw, branch = draw - branches.chance[branch], branch + 1
        successor = branches.successor[unsigned(branch)]
        for player in range(len(strides)):
            batch.rewards[lane, player] = branches.rewards[unsigned(branch), player]
            batch.terminated[lane, player] = successor == ENDED
        if successor == ENDED:
            batch.outcome[lane] = branches.outcome[unsigned(branch)]
        else:
            _enter(legal, batch, states, lane, successor)


@kernel
def _observe(seen: Array, states: Array, seats: Mask, observations: Array) -> None:
    for lane in range(len(states)):
        for player in range(seats.shape[1]):
            for column in range(observations.shape[2] if seats[lane, player] else 0):
                observations[lane, player, column] = seen[unsigned(states[lane]), player, column]
