"""Charts of an explanation."""

import textwrap

import numpy as np

from teamlens.analysis.explain.explanation import Explanation, Plots
from teamlens.reports.charts import PALETTE, Figure, escape, figure

_DEPENDENCE_PLOTS = 3
_LOW_TO_HIGH = [[0, PALETTE[0]], [0.5, "#b9bec7"], [1, PALETTE[5]]]


def feature_label(name: str) -> str:
    return name.removeprefix("feature_")


def shap_summary(explanation: Explanation, plots: Plots) -> Figure:
    jitter, swarms = np.random.default_rng(0), []
    for row, plot in enumerate(plots):
        known = ~np.isnan(plot["values"])
        values = plot["values"][known]
        ranks = (
            np.searchsorted(np.sort(values), values)
            + np.searchsorted(np.sort(values), values, "right")
        ) / 2
        marker = {"size": 5, "opacity": 0.75, "colorscale": _LOW_TO_HIGH, "cmin": 0, "cmax": 1}
        swarms.append(
            {
                "x": plot["shap"][known].round(4).tolist(),
                "y": (row + jitter.uniform(-0.3, 0.3, len(values))).round(2).tolist(),
                "mode": "markers",
                "marker": marker | {"color": (ranks / max(1, len(values))).round(2).tolist()},
                "hoverinfo": "x",
            }
        )
    names = [
        textwrap.wrap(feature_label(each.name), 24) for each in explanation.features[: len(plots)]
    ]
    rows = {
        "tickvals": list(range(len(plots))),
        "ticktext": ["<br>".join(map(escape, lines)) for lines in names],
        "range": [len(plots) - 0.4, -0.6],
        "zeroline": False,
    }
    return figure(swarms, "SHAP value", yaxis=rows, height=70 + 40 * len(plots))


def dependence_plots(explanation: Explanation, plots: Plots) -> dict[str, Figure]:
    figures = {}
    for feature, plot in zip(explanation.features, plots[:_DEPENDENCE_PLOTS], strict=False):
        known = ~np.isnan(plot["values"])
        values, names = plot["values"][known], plot["categories"]
        points = {
            "x": [escape(names[int(value)]) for value in values]
            if names
            else [float(f"{v:.5g}") for v in values],
            "y": plot["shap"][known].round(4).tolist(),
            "mode": "markers",
            "marker": {"size": 5, "opacity": 0.5, "color": PALETTE[0]},
            "hoverinfo": "x+y",
        }
        figures[feature_label(feature.name)] = figure([points], "", "SHAP value", height=210)
    return figures
