"""From what a user asks of a study to the runs that it takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from teamlens.core.code import name_for
from teamlens.core.errors import TeamlensError
from teamlens.core.settings import Settings, parse_settings, plain_key
from teamlens.envs import ENVIRONMENTS
from teamlens.envs.opening import MATRIX, env_name, is_matrix
from teamlens.envs.request import EnvLike
from teamlens.runs.keys import TRAINING, alternatives, dotted_keys, gather_keys
from teamlens.runs.manifest import Budget, Manifest
from teamlens.runs.naming import slug
from teamlens.runs.recipes import EnvRecipe, LearnerLike, OneLearner, each_learner, learner_kind
from teamlens.runs.sides import check_keys_used, keys_for
from teamlens.runs.teachers import teachers_of
from teamlens.runs.training import parse_budget, plan_from_keys
from teamlens.runs.wording import setting_text

SECTIONS = (*TRAINING, "study", "grid")
MOST_RUNS = 1000
_LONGEST_NAME = 90
_PLURALS = {"env": "envs", "algo": "algos"}


class _Outline(Settings):
    """The table `[study]`."""

    envs: Any = None
    algos: Any = None
    seed: int = 0
    seeds: int = 5
    steps: float | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Cell:
    """One run of a study, or why it cannot be."""

    name: str
    env: EnvLike
    algo: Sequence[OneLearner]
    plan: Manifest | TeamlensError
    choices: frozenset[tuple[str, int]] = field(repr=False)
    """Which alternative it takes of each list."""


@dataclass(frozen=True)
class Grid:
    envs: Sequence[EnvLike]
    algos: Sequence[Sequence[OneLearner]]
    """An empty one stands for the environment's default."""
    fixed: Mapping[str, Any]
    varied: Mapping[str, Sequence[Any]]
    budget: Budget | None
    seed: int
    seeds: int

    @classmethod
    def of(
        cls,
        config: str | PathLike[str] | None,
        settings: Mapping[str, Any],
        grid: Mapping[str, Any],
        given: Mapping[str, Any],
    ) -> "Grid":
        """The rest overrides `config`. `given` is for `[study]`, and may hold None."""
        keys = gather_keys({**settings, "grid": grid}, SECTIONS, config)
        set_now, varied_now = (
            {*map(plain_key, dotted_keys(gather_keys(each, SECTIONS)))} for each in (settings, grid)
        )
        for key in set_now & varied_now:
            raise TeamlensError(f"{key} is both set and in the grid. Leave out one of the two.")
        written = {_PLURALS.get(plain_key(k), k): value for k, value in keys["study"].items()}
        said = {key: value for key, value in given.items() if value is not None}
        if {"steps", "seconds"} & said.keys():
            written |= {"steps": None, "seconds": None}
        outline = parse_settings(_Outline, written | said, "study.")
        if not (envs := environments(outline.envs)):
            raise TeamlensError("A study needs an environment: give ENV, or `envs` in [study].")
        varied = dotted_keys(gather_keys(keys["grid"], TRAINING))
        varied = {
            key: alternatives(values)
            for key, values in varied.items()
            if plain_key(key) not in set_now
        }
        for key in (key for key, values in varied.items() if not values):
            raise TeamlensError(f"The grid gives no values for {key}.")
        algos = _lineups(outline.algos)
        if (runs := len(envs) * len(algos) * prod(map(len, varied.values()))) > MOST_RUNS:
            raise TeamlensError(f"This grid has {runs:,} runs, and a study at most {MOST_RUNS:,}.")
        fixed = dotted_keys({section: keys[section] for section in TRAINING})
        fixed = {k: v for k, v in fixed.items() if plain_key(k) not in map(plain_key, varied)}
        budget = parse_budget(outline.seconds, outline.steps)
        return cls(envs, algos, fixed, varied, budget, outline.seed, outline.seeds)

    def cells(self, workers: int | None) -> list[Cell]:
        """An alternative that fits in no run is a mistake, and is refused before any trains."""
        every = gather_keys({**self.fixed, **self.varied}, TRAINING)
        if entrants := [one for algo in self.algos for one in algo]:
            check_keys_used(every["algo"], entrants)
        cells = [*self._each_cell(workers, entrants)]
        sound = {c for cell in cells if isinstance(cell.plan, Manifest) for c in cell.choices}
        for cell in cells:
            if isinstance(cell.plan, TeamlensError) and not cell.choices <= sound:
                raise cell.plan
        distinct: dict[str, Cell] = {}
        for cell in cells:
            first = distinct.setdefault(cell.name.casefold(), cell)
            if _essence(first) != _essence(cell):
                raise TeamlensError(
                    f"Two different runs would share the folder {cell.name}. Give their "
                    "environments, learners or files different names."
                )
        return [*distinct.values()]

    def _each_cell(self, workers: int | None, entrants: Sequence[OneLearner]) -> Iterator[Cell]:
        lists = {"env": self.envs, "algo": self.algos, **self.varied}
        opened: list[dict[str, EnvRecipe]] = [{} for _ in self.envs]
        for places in product(*(range(len(each)) for each in lists.values())):
            env, algo, *values = (own[n] for own, n in zip(lists.values(), places, strict=True))
            varied = dict(zip(self.varied, values, strict=True))
            keys = gather_keys({**self.fixed, **varied}, TRAINING)
            keys["env"] = self._keys_of(env, keys["env"])
            if _fields_of(env) is not None and any(_fields_of(e) is None for e in self.envs):
                keys["spec"] = {}
            if algo:
                keys["algo"] = keys_for(keys["algo"], algo, entrants)
            plan: Manifest | TeamlensError
            try:
                job = self.budget, self.seed, self.seeds, opened[places[0]]
                plan = plan_from_keys(env, algo, keys, workers, *job)
                teachers_of(plan, Path())
            except TeamlensError as error:
                plan = error
            used = {key: value for key, value in varied.items() if key in dotted_keys(keys)}
            choices = frozenset(zip(lists, places, strict=True))
            yield Cell(_name(env, algo, used), env, algo, plan, choices)

    def _keys_of(self, env: EnvLike, values: Mapping[str, Any]) -> dict[str, Any]:
        """Without those that another environment has, and that this one is not known to have."""
        others = {name for each in self.envs for name in _fields_of(each) or ()}
        foreign = others - (_fields_of(env) or set())
        return {key: value for key, value in values.items() if plain_key(key) not in foreign}


def environments(given: Any) -> list[EnvLike]:
    """From one, a list, or text with commas. A list of numbers is one game's payoffs."""
    if isinstance(given, str) and not Path(given).exists():
        return alternatives(given)
    if isinstance(given, list | tuple) and not all(map(_is_numbers, given)):
        return [*given]
    return [] if given is None or (_is_numbers(given) and not len(given)) else [given]


def _is_numbers(given: Any) -> bool:
    return isinstance(given, list | tuple | np.ndarray)


def _lineups(given: LearnerLike | None) -> list[list[OneLearner]]:
    """Commas part the alternatives, and `+` the seats of one."""
    if not given:
        return [[]]
    options = each_learner(given) if isinstance(given, str | type) else given
    lineups = [each_learner(e.split("+") if isinstance(e, str) else e) for e in options]
    for one in (one for lineup in lineups for one in lineup):
        learner_kind(one)
    return lineups


def _fields_of(env: EnvLike) -> set[str] | None:
    name = MATRIX if is_matrix(env) else env
    if not (isinstance(name, str) and name in ENVIRONMENTS.paths):
        return None
    return {*map(plain_key, ENVIRONMENTS[name].settings_type.model_fields)}


def _name(env: EnvLike, algo: Sequence[OneLearner], values: Mapping[str, Any]) -> str:
    """It depends on nothing else in the study, which so can grow."""
    is_file = is_matrix(env) and isinstance(env, str | PathLike)
    parts = [
        Path(fspath(env)).stem if is_file else env_name(env).rpartition("/")[2],  # type: ignore[arg-type]
        "-vs-".join(name_for(each).rpartition(":")[2] for each in algo),
        *(f"{key.partition('.')[2]}={_value_text(value)}" for key, value in sorted(values.items())),
    ]
    name = "_".join(slug(part) for part in parts if part)
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 9]}-{crc32(repr(parts).encode()):08x}"


def _value_text(value: Any) -> str:
    """`1e-3` in a flag and 0.001 in a file are one run."""
    try:
        return (
            setting_text(value)
            if isinstance(value, bool)
            else f"{float(value):.12g}".replace("+", "")
        )
    except (TypeError, ValueError):
        is_file = isinstance(value, str | PathLike) and Path(value).suffix
        return Path(value).name if is_file else str(value)


def _essence(cell: Cell) -> Any:
    plan = cell.plan.model_dump() if isinstance(cell.plan, Manifest) else str(cell.plan)
    return plan, cell.algo, None if is_matrix(cell.env) else cell.env
