"""Equity, drawdown, exposure and turnover over a backtest."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from teamlens.analysis.market.backtest import HOLDER, Desk
from teamlens.analysis.market.ledger import Ledger
from teamlens.analysis.market.performance import drawdowns, equity_paths, running_sums
from teamlens.core.arrays import Array
from teamlens.reports.charts import GREYS, PALETTE, Figure, escape, figure

_MOST_POINTS, _EXPOSURE_BARS = 900, 21
_COLOURS = {HOLDER: GREYS[2], "cash": GREYS[0], "momentum": PALETTE[1], "random": PALETTE[3]}
_COLOURS |= {"mean-reversion": PALETTE[2], "informed": PALETTE[5]}
Paths = Callable[[Ledger], Array]


def market_charts(desk: Desk) -> dict[str, Figure]:
    """Each seed, draw or simulated episode gives a path, and their median is drawn."""
    is_stitched, pair = desk.record is not None, (desk.name, HOLDER)
    log_equity = partial(equity_paths, is_stitched=is_stitched)

    def exposure(ledger: Ledger) -> Array:
        sums = running_sums(ledger, ledger.exposure, is_stitched)
        closes = np.arange(sums.shape[1])
        back = np.maximum(0, closes - max(_EXPOSURE_BARS, len(closes) // 200))
        means: Array = (sums - sums[:, back]) / np.maximum(1, closes - back)
        return means

    def turnover(ledger: Ledger) -> Array:
        return running_sums(ledger, ledger.traded, is_stitched)

    every, small = tuple(desk.books), dict[str, Any](height=230, showlegend=False)
    equity = _lines(desk, every, lambda ledger: np.exp(log_equity(ledger).clip(-80, 80)))
    falls = _lines(desk, pair, lambda ledger: -drawdowns(log_equity(ledger)))
    chart = partial(figure, x_title="" if is_stitched else "bar", shapes=_period_marks(desk))
    return {
        "equity": chart(equity, y_title="equity", height=380, yaxis=_equity_axis(equity)),
        "drawdown": chart(falls, yaxis={"tickformat": ".0%"}, **small),
        "exposure, as a running mean": chart(_lines(desk, pair[:1], exposure), **small),
        "turnover so far": chart(_lines(desk, pair, turnover), **small),
    }


def _lines(desk: Desk, names: tuple[str, ...], paths_of: Paths) -> list[Figure]:
    lines, record = [], desk.record
    for name in reversed(dict.fromkeys(names)):
        paths = np.concatenate([paths_of(each) for each in desk.books[name]])
        closes = np.unique(np.linspace(0, paths.shape[1] - 1, _MOST_POINTS).astype(int))
        x = (
            record.dates[closes + record.cutoffs[0]].cast(str).to_list()
            if record
            else closes.tolist()
        )
        low, middle, high = np.quantile(paths[:, closes], [0.1, 0.5, 0.9], axis=0)
        is_own = name == desk.name
        if is_own and len(paths) > 1:
            faint = {"x": x, "line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
            band = {"fill": "tonexty", "fillcolor": "rgba(0,114,178,0.15)"}
            lines += [faint | {"y": _short(low)}, faint | band | {"y": _short(high)}]
        style = (
            {"color": PALETTE[0], "width": 2.2}
            if is_own
            else {"color": _COLOURS[name], "width": 1.2}
        )
        line = {"name": escape(name), "x": x, "y": _short(middle), "line": style}
        lines.append(line | {"legendrank": names.index(name)})
    return [each | {"mode": "lines"} for each in lines]


def _short(values: Array) -> list[float]:
    return [float(f"{each:.4g}") for each in values]


def _equity_axis(lines: list[Figure]) -> dict[str, Any]:
    lowest, highest = (extreme(extreme(each["y"]) for each in lines) for extreme in (min, max))
    return (
        {"type": "log", "tickformat": ".3~g", "dtick": "D2" if highest < 1e3 * lowest else 1}
        if highest > 5 * lowest
        else {}
    )


def _period_marks(desk: Desk) -> list[Figure]:
    record, style = desk.record, {"color": GREYS[0], "width": 1, "dash": "dot"}
    days = [str(record.dates[bar]) for bar in record.cutoffs[1:].tolist()] if record else []
    upright = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": style}
    return [upright | {"x0": day, "x1": day} for day in days]
