"""The chance that redrawn actions would give as large a sum as the one observed."""

import numpy as np
from scipy.special import expit, logit, ndtr

from teamlens.core.arrays import Array

_NEWTON_STEPS = 40


def redraw_p_value(chances: Array, weights: Array, observed: float) -> float:
    """Two-sided, for the sum of `(drawn - chances) * weights` with independent 0/1 draws.

    A saddlepoint approximation (Barndorff-Nielsen's form). Unlike a normal one it holds far into
    the tail, and when surprises are rare.
    """
    matter = (weights != 0) & (chances > 0) & (chances < 1)
    p, y = (
        chances[matter].astype(np.float64),
        np.sign(observed) * weights[matter].astype(np.float64),
    )
    if len(p) == 0 or observed == 0:
        return 1.0
    odds, target = logit(p), abs(observed) + p @ y
    tilt, low, high = 0.0, 0.0, 60 / np.abs(y).max()
    for _ in range(_NEWTON_STEPS):
        tilted = expit(odds + tilt * y)
        miss, variance = tilted @ y - target, (tilted * (1 - tilted)) @ (y * y)
        if abs(miss) <= 1e-3 * np.sqrt(variance):
            break
        low, high = (low, tilt) if miss > 0 else (tilt, high)
        step = tilt - miss / max(variance, 1e-300)
        tilt = step if low < step < high else (low + high) / 2
    rate = tilt * target - (np.logaddexp(0, odds + tilt * y) - np.logaddexp(0, odds)).sum()
    if rate < 1e-6:
        return 1.0
    root = np.sqrt(2 * rate)
    saddlepoint = ndtr(-root - np.log(max(tilt * np.sqrt(variance), 1e-300) / root) / root)
    # Chernoff's bound takes over at the very edge of what is possible.
    return float(min(1, 2 * min(saddlepoint, np.exp(-rate))))
