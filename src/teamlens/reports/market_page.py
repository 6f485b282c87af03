"""The report of a trader."""

from teamlens.analysis.explain.explanation import Explanation, Plots
from teamlens.analysis.market import wording
from teamlens.analysis.market.backtest import Desk, MarketEvaluation
from teamlens.envs.market.world import STRESSES
from teamlens.reports.market_charts import market_charts
from teamlens.reports.pages import about, charted_page


def market_page(
    desk: Desk, evaluation: MarketEvaluation, explanation: Explanation, plots: Plots
) -> str:
    return charted_page(
        "market.html",
        **about(desk.entrant),
        evaluation=evaluation,
        backtest=evaluation.backtest,
        explanation=explanation,
        shap_plots=plots,
        charts=market_charts(desk),
        market=wording,
        stresses=STRESSES,
        has_band=len(desk.books[desk.name]) > 1,
        has_regimes=desk.settings.regimes and not desk.record,
    )
