"""The values that a search tries for each setting.

Numbers come as a ladder of round values. The sampler sees their order, and the winner reads well.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.settings import parse_settings, plain_key
from teamlens.runs.keys import alternatives
from teamlens.runs.recipes import LearnerRecipe

_RUNGS = 9
_EXPLORING = {
    "epsilon_end": (0, 0.005, 0.02, 0.05, 0.1, 0.2),
    "exploration": (0.05, 0.1, 0.25, 0.5, 0.8),
}
_GAMMA = (0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998)
_FOR_NETWORKS: Mapping[str, Sequence[float]] = {
    "lr": (1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 1e-2),
    "gamma": _GAMMA,
    "gae_lambda": (0.6, 0.7, 0.8, 0.9, 0.95, 0.98),
    "entropy": (0.001, 0.003, 0.01, 0.03, 0.1),
    "clip": (0.1, 0.2, 0.3),
    "minibatches": (8, 16, 32),
    "n_step": (1, 3, 5, 10),
    "target_rate": (0.002, 0.005, 0.01, 0.02, 0.05),
    "batch_size": (256, 512, 1024),
    **_EXPLORING,
}
_FOR_TABLES: Mapping[str, Sequence[float]] = {
    "lr": (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1),
    "gamma": _GAMMA,
    **_EXPLORING,
    "decrease": (0, 0.01, 0.03, 0.1, 0.3),
    "decay": (0.9, 0.97, 0.99, 0.995, 0.999),
    "losing": (1.5, 2, 4, 8),
    "recency": (0, 1, 3, 10),
    "tolerance": (0.1, 0.25, 0.5, 0.9),
}
_SCALES = ("weight", "leniency", "heat", "softness", "eta", "delta", "adapt", "temperature_start")
"""Tried from a tenth to ten times their default, whose unit may be that of the rewards."""


def search_space(
    usual: LearnerRecipe,
    start: Mapping[str, Any],
    search: Mapping[str, Any],
    keep: Collection[str],
    is_one_step: bool,
) -> dict[str, list[Any]]:
    """By setting. Each list holds the value that the search starts from."""
    fields = usual.kind.settings_type.model_fields
    known = _FOR_NETWORKS if "width" in fields else _FOR_TABLES
    space: dict[str, Sequence[Any]] = {k: v for k, v in known.items() if k in fields}
    space |= {
        name: [_rounded(usual.settings[name] * factor) for factor in (0.1, 0.3, 1, 3, 10)]
        for name in _SCALES
        if name in fields
    }
    for name in _idle(start, is_one_step):
        space.pop(name, None)
    space = {k: [v for v in values if _fits(usual, k, v)] for k, values in space.items()}
    for key in keep:
        space.pop(_setting(key, fields), None)
    for key, given in search.items():
        name = _setting(key, fields)
        space[name] = [_checked(usual, name, each) for each in _values(key, given, start[name])]
    if not space:
        raise TeamlensError(
            f"No setting of {usual.name} is tuned by default. Name some: --search KEY=LOW..HIGH."
        )
    return {name: _with_start(values, start[name]) for name, values in space.items()}


def is_ladder(values: Sequence[Any]) -> bool:
    return all(isinstance(each, int | float) and not isinstance(each, bool) for each in values)


def _idle(start: Mapping[str, Any], is_one_step: bool) -> list[str]:
    """The settings that could change nothing."""
    is_soft = start.get("explore") == "boltzmann"
    idle = [*_EXPLORING] if is_soft else ["temperature_start"]
    return idle + ["gamma", "gae_lambda", "n_step"] * is_one_step


def _setting(key: str, fields: Collection[str]) -> str:
    if plain_key(key).startswith(("env.", "spec.")):
        raise TeamlensError(
            f"{key} would change the task, and only a learner's settings are tuned."
        )
    if (name := plain_key(key).removeprefix("algo.")) not in fields:
        raise unknown("setting", name, fields, "algo.")
    return name


def _values(key: str, given: Any, start: Any) -> list[Any]:
    if not (isinstance(given, str) and (ends := re.fullmatch(r"(.+?)\.\.(.+)", given))):
        return alternatives(given)
    try:
        low, high = map(float, ends.groups())
    except ValueError:
        low = high = np.nan
    if not -np.inf < low < high < np.inf:
        raise TeamlensError(f"{key} cannot be searched over {given}: write LOW..HIGH, or a,b,c.")
    ladder = (np.geomspace if 0 < 4 * low <= high else np.linspace)(low, high, _RUNGS).tolist()
    if isinstance(start, int) or start is None:
        return [*map(round, ladder)]
    digits = 2 if 4 * low <= high else 4
    return [low, *(_rounded(each, digits) for each in ladder[1:-1]), high]


def _rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")


def _checked(usual: LearnerRecipe, name: str, value: Any) -> Any:
    settings = parse_settings(usual.kind.settings_type, usual.settings | {name: value}, "algo.")
    return settings.model_dump(mode="json")[name]


def _fits(usual: LearnerRecipe, name: str, value: Any) -> bool:
    try:
        _checked(usual, name, value)
    except TeamlensError:
        return False
    return True


def _with_start(values: Sequence[Any], start: Any) -> list[Any]:
    every = [*values, start]
    distinct = [each for place, each in enumerate(every) if each not in every[:place]]
    return sorted(distinct) if is_ladder(distinct) else distinct
