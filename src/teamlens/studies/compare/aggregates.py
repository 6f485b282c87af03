"""Scores across tasks, with stratified bootstrap intervals (Agarwal et al., 2021).

Each function takes normalised scores by task and seed.
"""

from collections.abc import Callable

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.intervals import Estimate
from teamlens.core.plain import PlainData
from teamlens.studies.differences import chance_of_improvement

RESAMPLES = 2000
THRESHOLDS = np.linspace(0, 1, 41)
_MOST_NUMBERS = 2_000_000


class Aggregate(PlainData):
    method: str
    seeds: int
    """Of each task."""
    iqm: Estimate
    mean: Estimate
    median: Estimate
    optimality_gap: Estimate
    profile: list[Estimate]
    """For each of THRESHOLDS: the share of seeds above it."""


def aggregate(method: str, scores: Array) -> Aggregate:
    iqm, mean, median, gap, *profile = _bootstrap(_figures, scores)
    return Aggregate(
        method=method,
        seeds=scores.shape[1],
        iqm=iqm,
        mean=mean,
        median=median,
        optimality_gap=gap,
        profile=profile,
    )


def improvement(first: Array, second: Array) -> Estimate:
    """The chance that a seed of the first beats one of the second, on a task drawn at random."""

    def chance(ours: Array, theirs: Array) -> Array:
        by_draw: Array = chance_of_improvement(ours, theirs).mean(axis=1, keepdims=True)
        return by_draw

    return _bootstrap(chance, first, second)[0]


def _figures(scores: Array) -> Array:
    """By draw."""
    pooled, by_task = np.sort(scores.reshape(len(scores), -1)), scores.mean(axis=2)
    quarter = pooled.shape[1] // 4
    return np.column_stack(
        [
            pooled[:, quarter : pooled.shape[1] - quarter].mean(axis=1),
            by_task.mean(axis=1),
            np.median(by_task, axis=1),
            1 - np.minimum(pooled, 1).mean(axis=1),
            *((pooled > threshold).mean(axis=1) for threshold in THRESHOLDS),
        ]
    )


def _bootstrap(figures: Callable[..., Array], *tables: Array) -> list[Estimate]:
    """Seeds are drawn again within each task."""
    (points,) = figures(*(each[None] for each in tables)).tolist()
    if min(each.shape[1] for each in tables) < 2:
        return [Estimate(mean=each, low=None, high=None) for each in points]
    generator, draws = np.random.default_rng(0), []
    block = max(1, min(RESAMPLES, _MOST_NUMBERS // max(each.size for each in tables)))
    for _ in range(0, RESAMPLES, block):
        picks = [generator.integers(each.shape[1], size=(block, *each.shape)) for each in tables]
        drawn = (np.take_along_axis(t[None], p, 2) for t, p in zip(tables, picks, strict=True))
        draws.append(figures(*drawn))
    lows, highs = np.percentile(np.concatenate(draws), [2.5, 97.5], axis=0).tolist()
    return [Estimate(mean=m, low=a, high=b) for m, a, b in zip(points, lows, highs, strict=True)]
