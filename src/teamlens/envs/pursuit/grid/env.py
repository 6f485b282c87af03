"""`pursuit` as an Env."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.env import Blueprint, Episodes
from teamlens.core.fields import Head
from teamlens.core.kernels import kernel
from teamlens.core.machine import check_memory
from teamlens.core.model import Model
from teamlens.core.policy import Policy
from teamlens.core.spec import Spec
from teamlens.core.streams import Key, branch, root_key
from teamlens.envs.compiled import CompiledEnv
from teamlens.envs.pursuit.game import DEEP_DEFAULTS, cast, shared_spec
from teamlens.envs.pursuit.grid import observation
from teamlens.envs.pursuit.grid.atlas import CELL, MOVES, cell_count, empty_atlas
from teamlens.envs.pursuit.grid.features import FEATURES, measure_games
from teamlens.envs.pursuit.grid.mapmaking import STYLES, Design, enter_drawing, provide_maps
from teamlens.envs.pursuit.grid.rules import play_games, start_games
from teamlens.envs.pursuit.grid.samurai import SAMURAI_ACTIONS, repulsions
from teamlens.envs.pursuit.grid.scripts import Greedy, ShortestPath
from teamlens.envs.pursuit.grid.settings import PursuitSettings
from teamlens.envs.pursuit.grid.world import empty_scratch, empty_worlds, rules_from

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist

_SUPPLY = np.dtype([("key", np.uint64), ("maps", np.int64)])
"""Where maps come from. With 0 `maps`, every episode gets a fresh one."""
_CELLS_IN_ALL_LANES = 2**20
_CELLS_PER_REPEAT, _MOST_REPEATS = 10, 256
_QUICK_CELLS, _SECONDS_IF_SLOW = 80 * 80, 60


class Pursuit(CompiledEnv):
    """Assassins hunt a Samurai who runs for the exit of a grid with walls."""

    settings_type = PursuitSettings
    default_learner = "q"
    default_steps = 10_000_000
    checks_for_nan = False
    brief_columns = observation.CODES
    scripts: ClassVar[Mapping[str, Callable[[Any], Policy]]] = {
        "greedy": Greedy,
        "shortest-path": ShortestPath,
    }
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "*": DEEP_DEFAULTS,
        "ppo": {"lr": 3e-3},
        "q": {
            "sharing": "role",
            "gamma": 0.95,
            "hint": 0,
            "epsilon_start": 0.3,
            "exploration": 0.6,
        },
    }

    def __init__(self, settings: PursuitSettings, lanes: int) -> None:
        super().__init__(settings, lanes)
        self.rules, self.worlds = rules_from(settings), empty_worlds(settings.assassins, lanes)
        slots = 1 if settings.has_one_map else max(settings.maps, lanes)
        self.atlas = empty_atlas(settings.shape, slots)
        self.scratch = empty_scratch(self.atlas, repulsions(settings.repulsion, settings.sight))
        self._spare_routes = self.atlas.routes[0].copy()
        self._design = Design(
            settings.size, STYLES.index(settings.style), settings.most_blocked, settings.exit_size
        )
        self._supply = np.zeros(1, _SUPPLY)
        # Training plays a map several times in a row, while its paths are at hand.
        self._repeats = min(cell_count(settings.shape) // _CELLS_PER_REPEAT, _MOST_REPEATS)
        if settings.map:
            enter_drawing(self.atlas, settings.signs)
            self.worlds.statuses["map_key"] = self.atlas.charts["key"]

    @classmethod
    def declare(cls, settings: PursuitSettings) -> Spec:
        moves, sprints = ((Head(name="move", choices=each),) for each in (MOVES, SAMURAI_ACTIONS))
        agents = cast(settings, moves, sprints, observation.observation_size(settings))
        views, steps = observation.discrete_views(settings), 1 + settings.samurai_has_turns
        return shared_spec(
            settings.assassins,
            agents=tuple(agent.model_copy(update={"views": views}) for agent in agents),
            time_limit=settings.rounds * steps,
            features=FEATURES,
            extent=settings.shape[::-1],
            is_grid=True,
            most_lanes=max(2, _CELLS_IN_ALL_LANES // cell_count(settings.shape)),
            layout=observation.observation_layout(settings),
            takes_turns=settings.samurai_has_turns,
        )

    @classmethod
    def blueprint(cls, settings: PursuitSettings) -> Blueprint:
        blueprint = replace(super().blueprint(settings), model=partial(_model, settings))
        cells = cell_count(settings.shape)
        if cells > _QUICK_CELLS:
            blueprint = replace(blueprint, default_budget={"seconds": _SECONDS_IF_SLOW})
        if settings.has_one_map:
            remark = "There is one map, so evaluation differs from training only in its starts."
            return replace(blueprint, remarks=(remark,))
        check_memory(settings.maps * cells * CELL.itemsize, "These maps", "Lower env.maps.")
        return blueprint

    def world_arrays(self) -> Tree:
        return {**self.worlds._asdict(), "supply": self._supply}

    def reset(self, episodes: Episodes) -> None:
        settings, is_training = self.settings, episodes.split == "train"
        self._supply[0] = (
            (root_key(episodes.seed, f"maps/{episodes.split}"), settings.maps * is_training)
            if settings.map_seed is None
            else (root_key(settings.map_seed, "map"), 1)
        )
        super().reset(episodes)

    def restore(self, snapshot: Tree) -> None:
        super().restore(snapshot)
        self._provide_maps(np.ones(self.lanes, bool))

    def start(self, lanes: Mask) -> None:
        if not self.settings.map:
            _deal_maps(self.worlds.statuses, lanes, self.batch.episode, self._supply, self._repeats)
            self._provide_maps(lanes)
        start_games(self.worlds, self.atlas, self.rules, self.scratch, lanes, self.batch)

    def play(self, actions: Array) -> None:
        self._final_ticks = self.batch.tick + 1  # an ending sets the batch's to 0
        play_games(self.worlds, self.atlas, self.rules, self.scratch, actions, self.batch)

    def observe(self, seats: Mask, observations: Array) -> None:
        state = self.worlds, self.atlas, self.rules, seats
        observation.write_codes(*state, observations)
        if observations.shape[-1] > self.brief_columns:
            is_final = observations is self.batch.final_observations
            clock = (self._final_ticks if is_final else self.batch.tick) / self.spec.time_limit
            observation.write_descriptions(*state, clock, observations)

    def features(self, features: Array, contexts: Array) -> None:
        measure_games(self.worlds, self.atlas, features, contexts)

    def artist(self, lane: int) -> "Artist":
        from teamlens.envs.pursuit.grid.artist import grid_artist

        return grid_artist(self, lane)

    def terrain(self, lane: int) -> tuple[Mask, Mask]:
        """By row from the top and column: which cells are open, and which are exits."""
        ground = self.atlas.maps[self.worlds.statuses["slot"][lane]]
        inside = ground.reshape(-1, self.atlas.stride)[1:-1, 1:-1]
        return inside["open"], inside["to_exit"] == 0

    def places(self, lane: int) -> list[tuple[int, int]]:
        """The column and row of each Assassin, then of the Samurai."""
        cells = (*self.worlds.assassins["cell"][lane], self.worlds.statuses["samurai"][lane])
        return [(int(c % self.atlas.stride) - 1, int(c // self.atlas.stride) - 1) for c in cells]

    def _provide_maps(self, lanes: Mask) -> None:
        provide_maps(self.atlas, self.worlds.statuses, lanes, self._design, self._spare_routes)


def _model(settings: PursuitSettings) -> Model:
    from teamlens.envs.pursuit.grid.model import write_out

    return write_out(settings, Pursuit)


@kernel
def _deal_maps(
    statuses: Array, lanes: Mask, episodes: Array, supplies: Array, repeats: int
) -> None:
    supply = supplies[0]
    for lane in range(len(lanes)):
        if lanes[lane]:
            number = episodes[lane] // repeats % supply.maps if supply.maps else episodes[lane]
            statuses[lane].slot = number if supply.maps else lane
            statuses[lane].map_key = branch(Key(supply.key), number)
