"""`spread` as an Env."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.fields import Head
from teamlens.core.policy import Policy
from teamlens.core.settings import Settings
from teamlens.core.spec import Agent, Spec
from teamlens.envs.compiled import CompiledEnv
from teamlens.envs.spread import observation
from teamlens.envs.spread.assign import Assign
from teamlens.envs.spread.rules import ACTIONS, World, play_games, start_games

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist


class SpreadSettings(Settings):
    """Names and defaults are mpe2's."""

    N: int = Field(3, ge=1, le=500, description="Agents, and landmarks.")
    local_ratio: float = Field(
        0.5, ge=0, le=1, description="The weight of an agent's collisions; distances get the rest."
    )
    max_cycles: int = Field(25, ge=1, le=10**6, description="The time limit, in steps.")
    continuous_actions: bool = Field(
        False, description="An amount from 0 to 1 for each of the five moves, in place of one move."
    )


class Spread(CompiledEnv):
    """Agents cover as many landmarks between them, without bumping into one another."""

    settings_type = SpreadSettings
    default_steps = 15_000_000
    checks_for_nan = False
    scripts: ClassVar[Mapping[str, Callable[[Any], Policy]]] = {"assign": Assign}
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "*": {"standardise": False, "gamma": 0.92, "gae_lambda": 0.8, "lr": 4e-3, "entities": 6},
        "ppo": {"entropy": 0.025, "entropy_falls": True},
    }

    def __init__(self, settings: SpreadSettings, lanes: int) -> None:
        super().__init__(settings, lanes)
        self.worlds = World(*np.zeros((len(World._fields), lanes, settings.N, 2)))

    @classmethod
    def declare(cls, settings: SpreadSettings) -> Spec:
        heads: tuple[Head, ...] = (Head(name="action", choices=ACTIONS),)
        if settings.continuous_actions:
            heads = tuple(Head.continuous(name, 0, 1) for name in ACTIONS)
        names = [f"agent_{index}" for index in range(settings.N)]
        agents = tuple(
            Agent(
                name=name,
                team="agents",
                role="agent",
                observation_shape=(observation.observation_size(settings.N),),
                heads=heads,
                noop=(0,) * len(heads),
            )
            for name in names
        )
        return Spec(
            agents=agents,
            time_limit=settings.max_cycles,
            outcomes=("timeout",),
            events=("collision",),
            features=observation.FEATURES,
            extent=(observation.FIELD, observation.FIELD),
            layout=observation.observation_layout(names),
        )

    def world_arrays(self) -> Tree:
        return self.worlds._asdict()

    def start(self, lanes: Mask) -> None:
        start_games(self.worlds, lanes, self.batch.key)

    def play(self, actions: Array) -> None:
        play_games(self.worlds, actions, self.settings.local_ratio, self.batch)

    def observe(self, seats: Mask, observations: Array) -> None:
        observation.observe_games(self.worlds, seats, observations)

    def global_state(self) -> Array:
        views = np.zeros_like(self.batch.observations)
        self.observe(np.ones_like(self.batch.alive), views)
        return views.reshape(self.lanes, -1)

    def features(self, features: Array, contexts: Array) -> None:
        observation.measure_games(self.worlds, features)

    def artist(self, lane: int) -> "Artist":
        from teamlens.envs.spread.artist import SpreadArtist

        return SpreadArtist(self, lane)
