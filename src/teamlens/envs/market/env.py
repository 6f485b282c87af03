"""`market` as an Env."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.env import Blueprint, Episodes
from teamlens.core.fields import Head
from teamlens.core.policy import Policy
from teamlens.core.routines import Call
from teamlens.core.spec import Agent, Spec
from teamlens.envs.compiled import BoundEnv
from teamlens.envs.market import observation, world
from teamlens.envs.market.rules import play_bars, start_markets
from teamlens.envs.market.scripts import CASH, INFORMED, LONG, MOMENTUM, REVERSION, Script
from teamlens.envs.market.settings import MarketSettings

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist

ADVERSARY = "adversary"
_STEPS_A_PERIOD = 1_000_000
_ACCOUNTS_IN_ALL_LANES = 2**20
_PPO = {"lr": 7e-3, "gamma": 0.95, "gae_lambda": 0.7, "minibatches": 4, "horizon": 16}
_PPO |= {"entropy": 0.01, "entropy_falls": True}


class Market(BoundEnv):
    """Traders buy, sell or hold one asset, on simulated prices or a file of real ones."""

    settings_type = MarketSettings
    default_steps = 16_000_000
    enforces_masks = False
    scripts: ClassVar[Mapping[str, Callable[[Any], Policy]]] = {
        "buy-and-hold": partial(Script, LONG),
        "cash": partial(Script, CASH),
        "momentum": partial(Script, MOMENTUM),
        "mean-reversion": partial(Script, REVERSION),
    }
    # A reward is nearly all noise. With less entropy, PPO soon settles for always being long.
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "*": {"past_share": 0, "gamma": 0.9, "width": 32},
        "ppo": _PPO,
        "mappo": _PPO,
        "dqn": {"n_step": 3, "batch_size": 4096},
        "q": {"lr": 0.004, "epsilon_end": 0.1},
    }

    def __init__(self, settings: MarketSettings, lanes: int) -> None:
        super().__init__(settings, lanes)
        self.worlds, self.record = world.empty_worlds(settings, lanes), settings.record
        self.impose(settings.stress)

    def impose(self, stress: str) -> None:
        """Before `reset`: take another `env.stress`."""
        self.rules = world.rules_from(self.settings.model_copy(update={"stress": stress}))
        self._state_and_rules = (
            self.worlds,
            self.rules,
            self.record.tape if self.record else world.NO_TAPE,
        )

    @classmethod
    def declare(cls, settings: MarketSettings) -> Spec:
        columns, record = observation.column_names(settings), settings.record
        names = (
            [f"trader_{n}" for n in range(settings.traders)] if settings.traders > 1 else ["trader"]
        )
        views = observation.trader_views(columns)
        agents = [_agent(name, "trader", len(columns), world.ORDERS, views) for name in names]
        if settings.adversary:
            size, view = (
                len(columns) + len(observation.ADVERSARY_EXTRAS),
                observation.adversary_view(columns),
            )
            agents.append(_agent(ADVERSARY, ADVERSARY, size, world.MOVES, (view,)))
        return Spec(
            agents=tuple(agents),
            time_limit=len(record.times) if record else settings.max_cycles,
            expected_steps=int(np.diff(record.tape.test_edges).max()) if record else None,
            outcomes=("timeout",),
            events=world.EVENTS,
            features=columns,
            is_bound=True,
            most_lanes=min(2**16, _ACCOUNTS_IN_ALL_LANES // settings.accounts),
            stakes=None if len(agents) == 1 else "zero-sum" if len(names) == 1 else "general-sum",
            history=record.history if record else None,
        )

    @classmethod
    def blueprint(cls, settings: MarketSettings) -> Blueprint:
        blueprint = super().blueprint(settings)
        if settings.signal:
            informed = partial(Script, INFORMED)
            return replace(blueprint, scripts={**cls.scripts, "informed": informed})
        if (record := settings.record) is None:
            return blueprint
        too_few = (
            f"Only {record.cutoffs[0] - record.first_bar} bars are left to train on: too short a "
            "history. Give more bars, or lower env.test_share or env.warm_up, or set a later "
            "env.test_from."
        )
        return replace(
            blueprint,
            default_budget={"steps": _STEPS_A_PERIOD * settings.periods},
            remarks=(*record.notes, f"Adjustment: {record.adjustment}"),
            inputs=record.inputs,
            untrainable=None if record.can_train else too_few,
        )

    def world_arrays(self) -> Tree:
        return self.worlds._asdict()

    def _begin(self, streams: Sequence[Episodes]) -> None:
        if record := self.record:
            cutoff, last = record.cutoffs[streams[0].period], len(record.times) - 1
            self.worlds.deal[0] = {
                "train": (world.AT_RANDOM, record.first_bar, cutoff),
                "test": (world.AS_TESTS, 0, 0),
                "outside": (world.WHOLE, record.first_bar, last),
            }[streams[0].split]
        super()._begin(streams)

    def starting(self, lanes: Mask) -> Call:
        return partial(start_markets, *self._state_and_rules, lanes, self.batch)

    def playing(self, actions: Array) -> Call:
        return partial(play_bars, *self._state_and_rules, actions, self.batch)

    def observing(self, seats: Mask, observations: Array) -> Call:
        return partial(observation.observe_markets, *self._state_and_rules, seats, observations)

    def features(self, features: Array, contexts: Array) -> None:
        features[:] = self.batch.observations[..., : features.shape[-1]]

    def infos(self, lane: int, agent: int) -> dict[str, Any]:
        status = self.worlds.statuses[lane]
        told = {"date": self.record.dates[int(status["bar"])]} if self.record else {}
        if agent < self.rules.traders:
            account = self.worlds.accounts[lane, agent]
            told |= {"equity": float(account["equity"]), "position": int(account["position"])}
        return told

    def artist(self, lane: int) -> "Artist":
        from teamlens.envs.market.artist import MarketArtist

        return MarketArtist(self, lane)


def _agent(name: str, role: str, size: int, choices: tuple[str, ...], views: Any) -> Agent:
    heads = (Head(name="action", choices=choices),)
    return Agent(
        name=name,
        team=name,
        role=role,
        observation_shape=(size,),
        heads=heads,
        noop=(0,),
        views=views,
    )
