"""Means with 95% confidence intervals."""

import numpy as np
from numpy.typing import ArrayLike

from teamlens.core.plain import PlainData


class Estimate(PlainData):
    """`low` and `high` are None when there is a single sample."""

    mean: float
    low: float | None
    high: float | None


def estimate_mean(samples: ArrayLike) -> Estimate:
    """Student's t interval for the mean of independent samples."""
    from scipy.special import stdtrit

    values = np.asarray(samples, np.float64)
    mean = float(values.mean())
    if len(values) < 2:
        return Estimate(mean=mean, low=None, high=None)
    margin = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(mean=mean, low=mean - margin, high=mean + margin)
