"""Technical indicators, kept up one bar at a time, so none can know a later bar.

They are ratios of prices, measured in the volatility so far. A price's level changes nothing.
"""

import math

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import Record, inlined, kernel

NAMES = (
    *("trend_week", "trend_month", "trend_quarter", "above_average", "macd", "rsi"),
    *("volatility", "volatility_ratio", "drawdown", "volume"),
)
_FIELDS = (
    *("bars", "variance", "usual_variance", "week", "month", "quarter"),
    *("average", "fast_average", "slow_average", "gain", "loss", "peak", "volume", "usual_volume"),
)
INDICATORS = np.dtype([(name, np.float32) for name in _FIELDS])
"""The averages and the peak count from the latest close: 0.01 is 1% above it."""
_WEEK, _MONTH, _QUARTER, _YEAR = 5, 20, 60, 250
_MACD_FAST, _MACD_SLOW, _RSI = 12, 26, 14
_AVERAGE_SPREAD, _DRAWDOWN_SPREAD = 2.2, 10.0
"""Their sizes in a random walk, in deviations of a bar."""
_LEAST_VARIANCE, _LARGEST = 1e-14, np.float32(6)


@inlined
def begin(own: Record, variance: float) -> None:
    """With a `variance` above 0, as after a quiet year at that level."""
    own.bars, own.variance, own.usual_variance = _YEAR * (variance > 0), variance, variance
    own.week = own.month = own.quarter = own.gain = own.loss = 0
    own.average = own.fast_average = own.slow_average = own.peak = 0
    own.volume = own.usual_volume = variance > 0


@inlined
def take_in(own: Record, growth: float, volume: float) -> None:
    """`growth` is the close over the one before."""
    change, shrink = growth - 1, 1 / growth
    own.bars = min(own.bars + 1, _YEAR)
    fast, slow = max(_rate(_MONTH), 1 / own.bars), max(_rate(_YEAR), 1 / own.bars)
    own.variance += fast * (change * change - own.variance)
    own.usual_variance += slow * (change * change - own.usual_variance)
    own.week += _rate(_WEEK) * (change - own.week)
    own.month += _rate(_MONTH) * (change - own.month)
    own.quarter += _rate(_QUARTER) * (change - own.quarter)
    own.average = ((1 + own.average) * shrink - 1) * (1 - _rate(_MONTH))
    own.fast_average = ((1 + own.fast_average) * shrink - 1) * (1 - _rate(_MACD_FAST))
    own.slow_average = ((1 + own.slow_average) * shrink - 1) * (1 - _rate(_MACD_SLOW))
    own.gain += (max(change, 0.0) - own.gain) * (1 / _RSI)
    own.loss += (max(-change, 0.0) - own.loss) * (1 / _RSI)
    own.peak = max(0.0, (1 + own.peak) * shrink - 1) * (1 - 1 / _YEAR)
    own.volume = volume
    own.usual_volume += fast * (volume - own.usual_volume)


@inlined
def deviation(own: Record) -> float:
    return math.sqrt(own.variance + _LEAST_VARIANCE)


@inlined
def trend_quarter(own: Record, per_deviation: float) -> float:
    return float(own.quarter * per_deviation * math.sqrt(_QUARTER))


@inlined
def above_average(own: Record, per_deviation: float) -> float:
    return float(-own.average * per_deviation * (1 / _AVERAGE_SPREAD))


@inlined
def describe(own: Record, seen: Array, first: int) -> float:
    """Write the values of NAMES from the column `first` on. Returns 1 / the deviation."""
    spread = deviation(own)
    per, per_usual = 1 / spread, 1 / math.sqrt(own.usual_variance + _LEAST_VARIANCE)
    values = (
        own.week * per * math.sqrt(_WEEK),
        own.month * per * math.sqrt(_MONTH),
        trend_quarter(own, per),
        above_average(own, per),
        (own.fast_average - own.slow_average) * per,
        (own.gain - own.loss) / (own.gain + own.loss + _LEAST_VARIANCE),
        100 * spread,
        spread * per_usual - 1,
        -own.peak * per_usual * (1 / _DRAWDOWN_SPREAD),
        (own.volume - own.usual_volume) / (own.usual_volume + _LEAST_VARIANCE),
    )
    for place in range(len(NAMES)):
        seen[first + place] = bounded(values[place])
    return per


@inlined
def bounded(value: float) -> np.float32:
    return min(max(np.float32(value), -_LARGEST), _LARGEST)


@inlined
def _rate(span: int) -> float:
    return 2 / (span + 1)


@kernel
def replay(growths: Array, volumes: Array, table: Array) -> None:
    """The indicators at each close of a record. The first has no growth."""
    begin(table[0], 0.0)
    for bar in range(1, len(table)):
        table[bar] = table[bar - 1]
        take_in(table[bar], growths[bar], volumes[bar])
