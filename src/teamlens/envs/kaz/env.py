"""`kaz` as an Env."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch
from teamlens.core.env import Blueprint
from teamlens.core.fields import Head
from teamlens.core.policy import Policy
from teamlens.core.spec import Agent, Spec
from teamlens.envs.compiled import CompiledEnv
from teamlens.envs.kaz import observation, pixels
from teamlens.envs.kaz.aim import Aim
from teamlens.envs.kaz.features import FEATURES, measure_games
from teamlens.envs.kaz.rules import play_games, start_games
from teamlens.envs.kaz.settings import KazSettings
from teamlens.envs.kaz.world import (
    ACTIONS,
    EVENTS,
    HEIGHT,
    OUTCOMES,
    WAIT,
    WIDTH,
    World,
    empty_worlds,
    rules_from,
)

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist

_LANES_TO_PLAY, _LANES_TO_OBSERVE, _LANES_TO_PAINT = 1024, 512, 32
"""The fewest that are worth a thread."""

# With a short sight, each archer must guard its own side, which takes a network and a stake each.
_FOR_PIXELS: Mapping[str, Mapping[str, Any]] = {
    "*": {
        "sharing": "agent",
        "team_spirit": 0.5,
        "gamma": 0.99,
        "gae_lambda": 0.9,
        "entropy": 0.003,
    },
    "ppo": {"horizon": 64, "minibatches": 16},
    "dqn": {"team_spirit": 0, "gamma": 0.98, "n_step": 10},
}


class Kaz(CompiledEnv):
    """Knights and archers hold a line against zombies, for one point per kill."""

    settings_type = KazSettings
    default_steps = 10_000_000
    checks_for_nan = False
    scripts: ClassVar[Mapping[str, Callable[[Any], Policy]]] = {"aim": Aim}
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {"*": {"standardise": False}}

    def __init__(self, settings: KazSettings, lanes: int) -> None:
        super().__init__(settings, lanes)
        self.rules = rules_from(settings)
        self.worlds = empty_worlds(settings, lanes)
        self._masks = observation.mask_width(settings)
        self._rows = observation.observation_shape(settings)[0]

    @classmethod
    def declare(cls, settings: KazSettings) -> Spec:
        sees_pixels = settings.obs == "pixels"
        agents = tuple(
            Agent(
                name=f"{role}_{rank}",
                team="defenders",
                role=role,
                observation_shape=(0,) if sees_pixels else observation.observation_shape(settings),
                image_shape=(pixels.FRAMES, pixels.SIDE, pixels.SIDE) if sees_pixels else (0, 0, 0),
                observation_bounds=(-observation.BOUND, observation.BOUND),
                heads=(Head(name="action", choices=ACTIONS),),
                noop=(WAIT,),
            )
            for role, count in (("archer", settings.num_archers), ("knight", settings.num_knights))
            for rank in range(count)
        )
        layout = observation.observation_layout(settings, [agent.name for agent in agents])
        return Spec(
            agents=agents,
            time_limit=settings.max_cycles,
            outcomes=OUTCOMES,
            events=EVENTS,
            features=FEATURES,
            extent=(WIDTH, HEIGHT),
            layout=None if sees_pixels else layout,
        )

    @classmethod
    def blueprint(cls, settings: KazSettings) -> Blueprint:
        blueprint = super().blueprint(settings)
        if settings.obs == "vector":
            return blueprint
        return replace(blueprint, default_budget={"steps": 3_000_000}, tuned=_FOR_PIXELS)

    def world_arrays(self) -> Tree:
        return self.worlds._asdict()

    def start(self, lanes: Mask) -> None:
        start_games(self.worlds, lanes, self.batch.key, self.rules)

    def play(self, actions: Array) -> None:
        self.threads.share(self._play, actions, self.worlds, self.batch, least=_LANES_TO_PLAY)

    def observe(self, seats: Mask, observations: Array) -> None:
        if observations is self.batch.final_observations:  # few lanes end at once
            self._observe(seats, self.worlds, observations)
        else:
            by_lane = seats, self.worlds, observations
            self.threads.share(self._observe, *by_lane, least=_LANES_TO_OBSERVE)

    def paint(self, seats: Mask, images: Array) -> None:
        batch = self.batch
        goes_on = (batch.tick > 0) | (images is batch.final_images)
        by_lane = seats, self.worlds, goes_on, batch.images, images
        self.threads.share(self._paint, *by_lane, least=_LANES_TO_PAINT)

    def global_state(self) -> Array:
        # The state lacks an observation's own row and its distance column.
        rows, width = observation.observation_shape(self.settings)
        states = np.zeros((self.lanes, rows - 1, width - 1), np.float32)
        entities = np.empty(self._rows, observation.ENTITY)
        observation.write_states(self.worlds, self.rules.archers, self._masks, entities, states)
        return states

    def features(self, features: Array, contexts: Array) -> None:
        measure_games(self.worlds, self.batch.alive, features, contexts)

    def artist(self, lane: int) -> "Artist":
        from teamlens.envs.kaz.art.artist import KazArtist

        return KazArtist(self, lane)

    def _play(self, actions: Array, worlds: World, batch: Batch) -> None:
        play_games(worlds, actions, self.rules, batch)

    def _observe(self, seats: Mask, worlds: World, observations: Array) -> None:
        archers, entities = self.rules.archers, np.empty(self._rows, observation.ENTITY)
        observation.observe_games(worlds, archers, self._masks, seats, entities, observations)

    def _paint(self, seats: Mask, worlds: World, *stacking: Array) -> None:
        pixels.paint_games(worlds, self.rules.archers, seats, *stacking)
