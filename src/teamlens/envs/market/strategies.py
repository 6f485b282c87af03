"""The positions that scripted traders want, in a seat or in the crowd."""

from teamlens.core.kernels import inlined

USUAL_THRESHOLD = 0.5


@inlined
def follow_trend(position: int, trend: float, threshold: float) -> int:
    """Enter once the trend passes the threshold, and leave when it turns."""
    if abs(trend) > threshold:
        return 1 if trend > 0 else -1
    return position if position * trend > 0 else 0


@inlined
def bet_on_the_mean(position: int, above_average: float, threshold: float) -> int:
    return follow_trend(position, -above_average, 2 * threshold)
