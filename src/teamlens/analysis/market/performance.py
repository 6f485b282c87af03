"""Return, risk and turnover, with intervals from a circular block bootstrap."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from teamlens.analysis.market.ledger import Ledger
from teamlens.core.arrays import Array
from teamlens.core.intervals import Estimate
from teamlens.core.plain import PlainData

_RESAMPLES, _MOST_BLOCKS = 1000, 1000
_NO_RISK, _LARGEST_LOG = 1e-12, 50


class Performance(PlainData):
    """Rates are per year. Of several seeds or draws, each figure is their mean."""

    bars: int
    annual_return: float
    """Compounded, after costs."""
    volatility: float
    sharpe: Estimate | None
    """Over cash that earns nothing. None where no risk was taken."""
    max_drawdown: float
    """Over the whole test of real prices; the mean over simulated episodes."""
    turnover: float
    """In multiples of the equity."""
    exposure: float
    """The mean, from -1 for short to 1 for long."""


def measure(ledgers: Sequence[Ledger], bars_per_year: float, is_stitched: bool) -> Performance:
    """Each seed's ledger must have the same bars."""
    returns = np.array([each.returns for each in ledgers])
    growth = np.minimum(np.log1p(returns).mean(axis=1) * bars_per_year, _LARGEST_LOG)
    paths = (equity_paths(each, is_stitched) for each in ledgers)
    return Performance(
        bars=returns.shape[1],
        annual_return=np.expm1(growth).mean(),
        volatility=returns.std(axis=1).mean() * bars_per_year**0.5,
        sharpe=sharpe_ratio(returns, bars_per_year),
        max_drawdown=np.mean([drawdowns(each).max(axis=1).mean() for each in paths]),
        turnover=np.mean([each.traded for each in ledgers]) * bars_per_year,
        exposure=float(np.mean([each.exposure for each in ledgers])),
    )


def equity_paths(ledger: Ledger, is_stitched: bool) -> Array:
    """The log of the equity, by path and close, from 0. A simulated episode is a path."""
    return running_sums(ledger, np.log1p(ledger.returns), is_stitched)


def running_sums(ledger: Ledger, values: Array, is_stitched: bool) -> Array:
    paths = np.unique(ledger.episode * (not is_stitched), return_inverse=True)[1]
    steps = 1 + np.arange(len(paths)) - np.searchsorted(paths, paths)
    table = np.zeros((paths[-1] + 1, steps.max() + 1))
    table[paths, steps] = values
    return table.cumsum(axis=1)


def drawdowns(log_equity: Array) -> Array:
    below: Array = -np.expm1(log_equity - np.maximum.accumulate(log_equity, axis=1))
    return below


def sharpe_ratio(returns: Array, bars_per_year: float) -> Estimate | None:
    """`returns` are by seed and bar. The interval is the bootstrap's middle 95%."""
    if returns.std(axis=1).max() < _NO_RISK:
        return None

    def ratio(means: Array, squares: Array) -> Array:
        spreads = np.sqrt(np.maximum(squares - means**2, 0))
        each = np.divide(means, spreads, out=np.zeros_like(means), where=spreads > _NO_RISK)
        ratios: Array = each.mean(axis=0) * bars_per_year**0.5
        return ratios

    moments = np.concatenate([returns, returns**2])
    low, high = np.quantile(ratio(*np.split(resampled_means(moments), 2)), [0.025, 0.975])
    return Estimate(mean=float(ratio(*np.split(moments.mean(axis=1), 2))), low=low, high=high)


def block_length(bars: int) -> int:
    return max(round(bars ** (1 / 3)), ceil(bars / _MOST_BLOCKS))


def resampled_means(series: Array) -> Array:
    """By series and resample. All series are cut at the same places (Politis and Romano, 1992)."""
    bars = series.shape[1]
    length = block_length(bars)
    sums = np.c_[np.zeros(len(series)), series, series[:, : length - 1]].cumsum(axis=1)
    blocks = (sums[:, length:] - sums[:, :-length]) / length
    starts = np.random.default_rng(0).integers(bars, size=(_RESAMPLES, round(bars / length)))
    return np.array([each[starts].mean(axis=1) for each in blocks])
