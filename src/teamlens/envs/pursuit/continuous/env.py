"""`pursuit-continuous` as an Env."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.fields import Head
from teamlens.core.policy import Policy
from teamlens.core.spec import Spec
from teamlens.envs.compiled import CompiledEnv
from teamlens.envs.pursuit.continuous import observation
from teamlens.envs.pursuit.continuous.rules import play_games, start_games
from teamlens.envs.pursuit.continuous.scripts import Greedy
from teamlens.envs.pursuit.continuous.world import SPRINT, Rules, World
from teamlens.envs.pursuit.game import DEEP_DEFAULTS, GameSettings, cast, pay_from, shared_spec

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist


class ContinuousSettings(GameSettings):
    assassins: int = Field(3, ge=1, le=200, description="How many hunt the Samurai.")
    size: float = Field(16, ge=8, le=1000, description="The side of the field.")
    obstacles: int = Field(10, ge=0, le=200, description="Round obstacles, as far as they fit.")
    sight: float = Field(
        4,
        gt=0,
        le=2000,
        description="How far obstacles are seen, and the Samurai notices Assassins.",
    )
    panic: float = Field(
        1.5, ge=0, le=2000, description="The Samurai may sprint if an Assassin is this close."
    )
    repulsion: float = Field(
        1.0, ge=0, le=1000, description="The strength of an Assassin in the Samurai's field."
    )
    max_cycles: int | None = Field(
        None, ge=1, le=10**6, description="The time limit, in steps. `auto`: 10 × the size."
    )


class ContinuousPursuit(CompiledEnv):
    """The pursuit with continuous places and actions, among round obstacles."""

    settings_type = ContinuousSettings
    default_steps = 10_000_000
    checks_for_nan = False
    scripts: ClassVar[Mapping[str, Callable[[Any], Policy]]] = {"greedy": Greedy}
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "*": DEEP_DEFAULTS | {"gamma": 0.98, "entities": 3},
        "ppo": {"lr": 3e-3},
    }

    def __init__(self, settings: ContinuousSettings, lanes: int) -> None:
        super().__init__(settings, lanes)
        self.rules = Rules(
            float(settings.size),
            settings.samurai == "learner",
            float(settings.sight),
            float(settings.panic),
            float(settings.repulsion),
            settings.least_stamina,
            settings.stamina,
            pay_from(settings),
        )
        places = np.zeros((lanes, settings.assassins + 1, 2))
        self.worlds = World(
            places,
            places.copy(),
            np.zeros((lanes, settings.obstacles, 3)),
            np.zeros((lanes, 1), np.int64),
        )

    @classmethod
    def declare(cls, settings: ContinuousSettings) -> Spec:
        walks, runs = (
            tuple(Head.continuous(axis, -most, most) for axis in "xy") for most in (1.0, SPRINT)
        )
        counts = settings.assassins, settings.obstacles
        return shared_spec(
            settings.assassins,
            agents=cast(settings, walks, runs, observation.observation_size(*counts)),
            time_limit=settings.max_cycles or round(10 * settings.size),
            features=observation.FEATURES,
            extent=(settings.size, settings.size),
            layout=observation.observation_layout(*counts),
        )

    def world_arrays(self) -> Tree:
        return self.worlds._asdict()

    def start(self, lanes: Mask) -> None:
        start_games(self.worlds, self.rules, lanes, self.batch.key)

    def play(self, actions: Array) -> None:
        play_games(self.worlds, self.rules, actions, self.batch)

    def observe(self, seats: Mask, observations: Array) -> None:
        observation.observe_games(self.worlds, self.rules, seats, observations)

    def features(self, features: Array, contexts: Array) -> None:
        observation.measure_games(self.worlds, self.rules, features)

    def artist(self, lane: int) -> "Artist":
        from teamlens.envs.pursuit.continuous.artist import plane_artist

        return plane_artist(self, lane)
