"""How long a seed took to reach its final level."""

from typing import NamedTuple

import numpy as np

from teamlens.runs.checkpoint import CurveTable

_PARTS, _FINAL_PARTS, _LEAST_PARTS = 40, 4, 12
_SHARE_OF_RANGE, _NOISE_WIDTHS = 0.05, 3


class Convergence(NamedTuple):
    steps: int
    seconds: float


def convergence(curve: CurveTable, team: str) -> Convergence | None:
    """The point from which the training return stays near the level of its last tenth: within 5%
    of the curve's range, or three times its noise. None if only the last fifth does, or if
    nothing was learned to tell from noise."""
    steps, seconds, weights, returns = (
        curve[column] for column in ("steps", "seconds", "episodes", f"team/{team}")
    )
    parts = np.unique(np.ceil(_PARTS * steps / steps.max(initial=1)), return_inverse=True)[1]
    if parts.max(initial=0) + 1 < _LEAST_PARTS:
        return None
    means = np.bincount(parts, weights * returns) / np.bincount(parts, weights)
    final = means[-max(2, len(means) * _FINAL_PARTS // _PARTS) :].mean()
    # Second differences leave out a steady trend. For pure noise their median size is 1.65 sigma.
    noise = np.median(np.abs(np.diff(means, 2))) / 1.65
    away = np.abs(means - final) > max(_SHARE_OF_RANGE * np.ptp(means), _NOISE_WIDTHS * noise)
    if np.ptp(means) <= 2 * _NOISE_WIDTHS * noise:
        return None
    settled = np.flatnonzero(away).max(initial=-1) + 1
    if settled >= 0.8 * len(means):
        return None
    row = np.flatnonzero(parts == settled)[-1]
    return Convergence(int(steps[row]), float(seconds[row]))
