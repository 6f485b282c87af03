"""Means with 95% confidence intervals."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from teamlens.core.arrays import Array
from teamlens.core.plain import PlainData


class Estimate(PlainData):
    """`low` and `high` are None when there is a single sample."""

    mean: float
    low: float | None
    high: float | None


def estimate_mean(samples: ArrayLike) -> Estimate:
    """Student's t interval for the mean of independent samples."""
    values = np.asarray(samples, np.float64)
    if len(values) < 2:
        return Estimate(mean=float(values.mean()), low=None, high=None)
    return around(float(values.mean()), float(values.var(ddof=1)) / len(values), len(values) - 1)


def estimate_known(samples: Iterable[float | None]) -> Estimate | None:
    """Of those that are not None, if there are any."""
    known = [each for each in samples if each is not None]
    return estimate_mean(known) if known else None


def estimate_crossed_mean(table: ArrayLike) -> Estimate:
    """The mean of a table of seeds by episodes, where every seed played the same episodes.

    The seeds' means alone would miss the luck that they share, so the variance that the episodes
    have in common is added, with Satterthwaite's degrees of freedom.
    """
    values = np.asarray(table, np.float64)
    seeds, episodes = values.shape
    if min(seeds, episodes) < 2:
        return estimate_mean(values.ravel())
    by_seed, by_episode = values.mean(axis=1), values.mean(axis=0)
    noise = residual_variance(values)
    between = by_seed.var(ddof=1) / seeds
    shared = max(0.0, by_episode.var(ddof=1) - noise / seeds) / episodes
    spread = between**2 / (seeds - 1) + shared**2 / (episodes - 1)
    freedom = (between + shared) ** 2 / spread if spread else 1
    return around(float(values.mean()), float(between + shared), float(freedom))


def residual_variance(table: Array) -> float:
    """What neither the rows nor the columns account for."""
    residuals = table - table.mean(axis=1, keepdims=True) - table.mean(axis=0) + table.mean()
    return float((residuals**2).sum() / ((table.shape[0] - 1) * (table.shape[1] - 1)))


def around(mean: float, variance: float, freedom: float) -> Estimate:
    """The t interval of an estimate with this variance and these degrees of freedom."""
    from scipy.special import stdtrit

    margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
    return Estimate(mean=mean, low=mean - margin, high=mean + margin)
