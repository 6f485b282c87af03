"""Tests whether a trader's timing beats a passive holder with the same mean exposure.

Being long in a rising market is no edge. The usual alpha allows for that, but it is biased towards
traders who buy after falls, because its beta is fitted in hindsight. Here the holder's exposure
depends only on earlier bars, and still ends with the trader's mean (recursive demeaning). On a
random walk with any drift, the difference in returns then has a mean of zero, less the costs.
"""

from collections.abc import Sequence

import numpy as np

from teamlens.analysis.findings import Finding, Verdict, t_part
from teamlens.analysis.market.ledger import Ledger
from teamlens.analysis.market.performance import block_length, resampled_means
from teamlens.core.arrays import Array

_MARGIN = 0.01
"""Of return a year: an edge too small to matter."""
_ROUNDING = 1e-9


def passive_exposure(exposure: Array) -> Array:
    """The trader's mean so far, plus a share of each departure from it in every later bar."""
    bars = len(exposure)
    so_far = np.r_[exposure[0], exposure.cumsum()[:-1] / np.arange(1, bars)]
    made_up = ((exposure - so_far)[:-1] / np.arange(bars - 1, 0, -1)).cumsum()
    passive: Array = so_far + np.r_[0, made_up]
    return passive


def find_edge(ledgers: Sequence[Ledger], bars_per_year: float) -> Finding:
    """Seeds and draws get one test, of their mean on each bar. So none can be picked for its
    luck, and they add no bars."""
    beyond = [each.returns - passive_exposure(each.exposure) * each.market for each in ledgers]
    gains = np.mean(beyond, axis=0, keepdims=True) * bars_per_year
    bars, error = gains.shape[1], float(resampled_means(gains).std())
    freedom = max(1, bars / block_length(bars) - 1)
    part = t_part("timing", float(gains.mean()), error, freedom, _MARGIN, one_sided=True)
    verdict: Verdict = "detected" if part.low > _ROUNDING else part.verdict
    amount = (
        f"{part.effect:+z.1%} a year after costs ({part.low:+z.1%} to {part.high:+z.1%}), beside "
        "a passive holder with the same mean exposure"
    )
    sentence = f"No edge was found. The trader's timing made {amount}."
    if verdict == "detected":
        sentence = f"There is an edge on these bars: the trader's timing made {amount}."
    elif all(np.ptp(each.position) == 0 for each in ledgers):
        held = {-1: "short", 0: "in cash", 1: "long"}[int(ledgers[0].position[0])]
        sentence = f"No edge was found. The trader stayed {held} throughout."
    elif verdict == "inconclusive":
        sentence += f" One below {part.smallest_detectable:.1%} a year could have gone unseen."
    return Finding(
        verdict=verdict,
        sentence=sentence,
        effect=part.effect,
        low=part.low,
        high=part.high,
        unit="return per year",
        samples=bars,
        smallest_detectable=part.smallest_detectable,
    )
