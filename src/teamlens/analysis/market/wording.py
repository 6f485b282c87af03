"""A backtest's tables, as the terminal and the report share them."""

from collections.abc import Mapping
from typing import NamedTuple

from teamlens.analysis.market.backtest import HOLDER, Backtest, Contest
from teamlens.analysis.market.performance import Performance

LEGEND = (
    "Return (after costs), risk (its deviation) and turnover are per year. Intervals come from a "
    "block bootstrap. In the further tables, buy-and-hold has its return and Sharpe ratio."
)


class Listing(NamedTuple):
    titles: list[str]
    rows: list[list[str]]


def scope(backtest: Backtest) -> str:
    bars = next(iter(backtest.overall.values())).bars
    if backtest.first_date is None:
        return f"{bars:,} fresh simulated bars."
    return (
        f"{bars:,} bars from {backtest.first_date} to {backtest.last_date}, walking forward: no "
        "policy trades a bar that it was trained on, or an earlier one."
    )


def percent(share: float) -> str:
    return f"{share:z,.1%}" if abs(share) < 1e4 else "over 1,000,000%"


def sharpe_text(performance: Performance) -> str:
    sharpe = performance.sharpe
    return f"{sharpe.mean:z.2f} ({sharpe.low:z.2f}, {sharpe.high:z.2f})" if sharpe else "–"


def contenders(title: str, every: Mapping[str, Performance]) -> Listing:
    titles = [title, "return", "risk", "Sharpe (95%)", "drawdown", "turnover", "exposure"]
    rows = [
        [
            str(name),
            *map(percent, (each.annual_return, each.volatility)),
            sharpe_text(each),
            percent(each.max_drawdown),
            f"{each.turnover:,.1f}×",
            f"{each.exposure:z.2f}",
        ]
        for name, each in every.items()
    ]
    return Listing(titles, rows)


def parts(title: str, contests: Mapping[str, Contest]) -> Listing:
    """The trader's figures, then buy-and-hold's return and Sharpe ratio."""
    has_paths = title != "regime"  # whose bars do not follow one another
    middle = "drawdown" if has_paths else "bars"
    rows = []
    for label, contest in contests.items():
        own, holder = next(iter(contest.values())), contest[HOLDER]
        sharpe = holder.sharpe
        rows.append(
            [
                label,
                percent(own.annual_return),
                sharpe_text(own),
                percent(own.max_drawdown) if has_paths else f"{own.bars:,}",
                percent(holder.annual_return) + (f", {sharpe.mean:z.2f}" if sharpe else ""),
            ]
        )
    titles = [title, "return", "Sharpe (95%)", middle, HOLDER]
    return Listing(titles, rows)


def crowd_text(backtest: Backtest) -> str:
    returns = ", ".join(f"{name} {percent(each)}" for name, each in backtest.crowd.items())
    return f"The scripted traders made, a year: {returns}." if returns else ""
