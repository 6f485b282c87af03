"""What `evaluate`, `explain` and `report` do with a trader, in place of a team's tests."""

from pathlib import Path
from typing import TYPE_CHECKING

from teamlens.analysis.market.backtest import Desk, MarketEvaluation, run_backtest
from teamlens.core.files import write_file
from teamlens.runs.scores import Evaluation

if TYPE_CHECKING:
    from teamlens.analysis.explain.explanation import Explanation


def with_backtest(evaluation: Evaluation, desk: Desk) -> MarketEvaluation:
    return MarketEvaluation(**dict(evaluation), backtest=run_backtest(desk))


def write_market_report(
    evaluation: Evaluation, desk: Desk, page: Path
) -> tuple[MarketEvaluation, "Explanation"]:
    from teamlens.analysis.market.drivers import explain_positions
    from teamlens.reports.market_page import market_page

    tested, (explanation, plots) = with_backtest(evaluation, desk), explain_positions(desk)
    write_file(page, market_page(desk, tested, explanation, plots).encode())
    return tested, explanation
