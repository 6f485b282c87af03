"""Learning curves on a common grid, and marl-eval's JSON of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.studies.compare.results import Comparison
from teamlens.studies.compare.sorting import Contestant

_MARL_EVAL_POINTS = 20


class Curves(NamedTuple):
    x: Array
    returns: Array
    """By seed and point. NaN before a seed has ended an episode; its last return once it stops."""


def resampled(contestant: Contestant, team: str, axis: str, points: int) -> Curves:
    """Each point is the mean of the training episodes that ended since the point before."""
    tables = [each.curve for each in contestant.source.checkpoints.values()]
    cohort_sizes = contestant.source.cohort_sizes if axis == "seconds" else {}
    saved = contestant.source.checkpoints.items()
    places = [each.curve[axis] / cohort_sizes.get(seed, 1) for seed, each in saved]
    end = max((each[-1] for each in places if len(each)), default=1.0) or 1e-9
    x, returns = np.linspace(0, end, points + 1)[1:], np.full((len(tables), points), np.nan)
    for row, table, own in zip(returns, tables, places, strict=True):
        if len(table):
            bins = np.searchsorted(x, own).clip(max=points - 1)
            episodes = np.bincount(bins, table["episodes"], points)
            sums = np.bincount(bins, table["episodes"] * table[f"team/{team}"], points)
            (known,) = np.nonzero(episodes)
            row[:] = np.interp(x, x[known], sums[known] / episodes[known], left=np.nan)
    return Curves(x, returns)


def marl_eval_data(comparison: Comparison, contestants: Sequence[Contestant]) -> dict[str, Any]:
    """Steps hold returns in training, and `absolute_metrics` the final score."""
    found = {(each.task, each.method): each for each in contestants}
    data: dict[str, Any] = {}
    for task in comparison.tasks:
        for entry in task.entries:
            curves = resampled(
                found[task.name, entry.method], task.team, "steps", _MARL_EVAL_POINTS
            )
            runs = {
                f"run_{place + 1}": _marl_eval_run(curves.x, curves.returns[place], seed.score)
                for place, seed in enumerate(entry.seeds)
            }
            # marl-eval joins names with commas.
            data.setdefault(task.name, {})[entry.method.replace(",", ";")] = runs
    return {"teamlens": data}


def _marl_eval_run(x: Array, returns: Array, score: float) -> dict[str, Any]:
    """It takes no gaps, so each holds the nearest return."""
    known = ~np.isnan(returns)
    whole = np.interp(x, x[known], returns[known]) if known.any() else np.full(len(x), score)
    steps = {
        f"step_{place + 1}": {"step_count": round(count), "return": [value]}
        for place, (count, value) in enumerate(zip(x.tolist(), whole.tolist(), strict=True))
    }
    return steps | {"absolute_metrics": {"return": [score]}}
