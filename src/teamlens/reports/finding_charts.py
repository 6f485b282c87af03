"""Charts of a diagnosis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from teamlens.analysis.findings import Finding
from teamlens.analysis.overview import Success
from teamlens.reports.charts import (
    GREYS,
    LIGHT_TO_DARK,
    PALETTE,
    Figure,
    escape,
    figure,
    rows_layout,
)

_MOST_LABELLED_CELLS = 120
_MOST_ACTIONS = 30


def return_histogram(success: Success) -> Figure:
    returns = success.returns
    whole = bool((returns == returns.round()).all()) and np.ptp(returns) <= 60
    edges = (
        np.arange(returns.min() - 0.5, returns.max() + 1)
        if whole
        else np.histogram_bin_edges(returns, 40)
    )
    width = float(edges[1] - edges[0])
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": (edges[:-1] + width / 2).tolist(),
            "y": (np.histogram(returns[rows], edges)[0] / len(returns)).tolist(),
            "width": 0.9 * width,
            "marker": {"color": colour},
        }
        for name, rows, colour in (
            ("success", returns >= success.threshold, PALETTE[0]),
            ("below the threshold", returns < success.threshold, PALETTE[1]),
        )
    ]
    at = {"x0": success.threshold, "x1": success.threshold, "y0": 0, "y1": 1, "yref": "paper"}
    line = {"type": "line", **at, "line": {"dash": "dot", "width": 1.5, "color": GREYS[1]}}
    layout = {"barmode": "stack", "shapes": [line], "height": 240, "yaxis": {"tickformat": ".0%"}}
    return figure(bars, "team return", "episodes", **layout)


def contribution_chart(finding: Finding) -> Figure:
    series = {
        "Shapley, random stand-in": [dict(part) for part in finding.parts],
        "Shapley, idle stand-in": [part.extras["no_op"] for part in finding.parts],
        "lost without it alone": [part.extras["leave_one_out"] for part in finding.parts],
    }
    names, colours = [part.name for part in finding.parts], (PALETTE[0], PALETTE[4], GREYS[0])
    bars = [
        _effect_bars(names, effects, colour) | {"name": label}
        for (label, effects), colour in zip(series.items(), colours, strict=True)
        if effects[0]
    ]
    return figure(bars, "team return", **rows_layout(len(names), 56 if len(names) <= 12 else 24))


def effects_chart(finding: Finding, title: str) -> Figure:
    names = [part.name for part in finding.parts]
    bars = _effect_bars(names, [dict(part) for part in finding.parts], PALETTE[0])
    return figure([bars], title, **rows_layout(len(names)))


def role_profiles(shares: dict[str, dict[str, float]]) -> Figure:
    table = np.array([list(row.values()) for row in shares.values()])
    common = np.sort(np.argsort(-table.sum(axis=0))[:_MOST_ACTIONS])
    actions = [list(next(iter(shares.values())))[index] for index in common]
    cells = _labelled_cells(actions, list(shares), table[:, common].round(3).tolist(), "%{z:.0%}")
    layout = rows_layout(len(shares), 36 if len(shares) <= 12 else 16)
    return figure([cells | {"zmin": 0}], xaxis={"type": "category", "side": "top"}, **layout)


def cross_play_matrix(details: dict[str, Any]) -> Figure:
    seeds = [str(seed) for seed in details["seeds"]]
    cells = _labelled_cells(seeds, seeds, details["matrix"], "%{z:.3r}")
    layout = {"xaxis": {"type": "category"}, **rows_layout(len(seeds), 40)}
    return figure([cells], "seed of the other agents", "seed of one agent", **layout)


def position_maps(heatmaps: dict[str, Any]) -> dict[str, Figure]:
    (left, right), (bottom, top) = heatmaps["x"], heatmaps["y"]
    figures = {}
    for name, shares in heatmaps["maps"].items():
        dx, dy = (right - left) / len(shares[0]), (top - bottom) / len(shares)
        cells = {
            "type": "heatmap",
            # The root keeps rarely visited places visible beside the busiest cell.
            "z": np.sqrt(shares).round(3).tolist(),
            "x0": left + dx / 2,
            "dx": dx,
            "y0": bottom + dy / 2,
            "dy": dy,
            "colorscale": "Cividis",
            "showscale": False,
            "hoverinfo": "x+y",
        }
        bare = {"showgrid": False, "zeroline": False, "constrain": "domain", "nticks": 4}
        locked = {"scaleanchor": "x"} if 0.25 < (top - bottom) / (right - left) < 4 else {}
        figures[name] = figure([cells], xaxis=bare, yaxis=bare | locked, height=250)
    return figures


def _effect_bars(names: Sequence[str], effects: Sequence[dict[str, Any]], colour: str) -> Figure:
    return {
        "type": "bar",
        "orientation": "h",
        "y": [escape(name) for name in names],
        "x": [each["effect"] for each in effects],
        "error_x": {
            "array": [each["high"] - each["effect"] for each in effects],
            "thickness": 1.2,
            "width": 3,
        },
        "marker": {"color": colour},
    }


def _labelled_cells(x: Sequence[str], y: Sequence[str], z: list[list[float]], label: str) -> Figure:
    few = len(x) * len(y) <= _MOST_LABELLED_CELLS
    return {
        "type": "heatmap",
        "x": [*map(escape, x)],
        "y": [*map(escape, y)],
        "z": z,
        "colorscale": LIGHT_TO_DARK,
        "showscale": not few,
        "xgap": 2,
        "ygap": 2,
        "texttemplate": label if few else "",
        "hovertemplate": f"%{{y}}, %{{x}}: {label}<extra></extra>",
    }
