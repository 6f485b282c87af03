"""What a trader's position follows, as SHAP values of a model that imitates it."""

import numpy as np

from teamlens.analysis.explain.explanation import Explanation, Plots, explain_numbers
from teamlens.analysis.explain.landmarks import Feature
from teamlens.analysis.findings import not_measurable
from teamlens.analysis.market.backtest import Desk
from teamlens.envs.market.observation import POSITION

_MOST_BARS, _STRETCHES = 12_000, 60
"""Neighbouring bars are alike, so whole stretches are held out."""


def explain_positions(desk: Desk) -> tuple[Explanation, Plots]:
    """Of the first seed. The position before is left out: it would only say that traders hold."""
    ledger = desk.books[desk.name][0]
    rows = np.arange(0, len(ledger.position), 1 + len(ledger.position) // _MOST_BARS)
    if not np.ptp(positions := ledger.position[rows].astype(float)):
        reason = "The trader never changed its position, so nothing drove it."
        return Explanation(skill=not_measurable(reason, None)), []
    features = [
        Feature(name, ledger.seen[rows, column], False, None)
        for column, name in enumerate(desk.entrant.env.spec.features)
        if column != POSITION and np.ptp(ledger.seen[rows, column])
    ]
    stretches = np.arange(len(rows)) * _STRETCHES // len(rows)
    caveat = "This is what the trader reacts to. Whether it is right to is the edge's test."
    return explain_numbers(features, positions, stretches, "the position", caveat)
