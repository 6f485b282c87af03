"""The report's charts, as Plotly figure dictionaries."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import polars as pl

from teamlens.core.intervals import Estimate
from teamlens.reports.wording import contenders
from teamlens.runs.scores import Evaluation

Figure = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
_BASELINE_GREYS = ("#a3a9b3", "#565e6c", "#262b34")
_DASHES = ("dot", "dash", "dashdot")
_MOST_LEGEND_ENTRIES = 12


def team_curve(curves: pl.DataFrame, evaluation: Evaluation, team: str) -> Figure:
    """Each seed's training return, over lines for what the baselines score."""
    lines = list(_seed_lines(curves, f"team/{team}"))
    span = [0, max(each.trained_steps for each in evaluation.seeds.values())]
    for index, (name, scores) in enumerate(evaluation.baselines.items()):
        style = {"color": _BASELINE_GREYS[1], "dash": _DASHES[index % len(_DASHES)], "width": 1.5}
        lines.append(_line(name, span, [scores.teams[team].mean] * 2, style))
    return _figure(lines, "environment steps", "team return per episode")


def agent_curves(curves: pl.DataFrame, colours: Mapping[str, str]) -> Figure:
    lines = []
    for index, curve in enumerate(_by_seed(curves)):
        for agent, colour in colours.items():
            line = _line(
                agent,
                curve["steps"].to_list(),
                _values(curve[f"agent/{agent}"]),
                {"color": colour, "width": 1.6},
            )
            lines.append({**line, "legendgroup": line["name"], "showlegend": index == 0})
    return _figure(lines, "environment steps", "own return per episode")


def learner_curve(curves: pl.DataFrame, column: str) -> Figure:
    figure = _figure(list(_seed_lines(curves, column)), "", "")
    figure["layout"].update(showlegend=False, margin={"l": 8, "r": 8, "t": 8, "b": 8})
    return figure


def agent_bars(evaluation: Evaluation) -> Figure:
    colours = (PALETTE[0], *_BASELINE_GREYS)
    bars = [
        {
            "type": "bar",
            "name": escape(name),
            "x": [escape(agent) for agent in scores.agents],
            "y": [each.mean for each in scores.agents.values()],
            "error_y": {"array": [*map(_margin, scores.agents.values())], "thickness": 1.2},
            "marker": {"color": colours[index % len(colours)]},
        }
        for index, (name, scores) in enumerate(contenders(evaluation).items())
    ]
    figure = _figure(bars, "", "own return per episode")
    figure["layout"]["xaxis"]["type"] = "category"
    return figure


def _margin(estimate: Estimate) -> float:
    return 0.0 if estimate.high is None else estimate.high - estimate.mean


def _seed_lines(curves: pl.DataFrame, column: str) -> Iterator[Figure]:
    for index, curve in enumerate(_by_seed(curves)):
        style = {"color": PALETTE[index % len(PALETTE)], "width": 2}
        yield _line(
            f"seed {curve['seed'][0]}", curve["steps"].to_list(), _values(curve[column]), style
        )


def _by_seed(curves: pl.DataFrame) -> list[pl.DataFrame]:
    return curves.partition_by("seed") if len(curves) else []


def _values(column: pl.Series) -> list[float]:
    return column.round_sig_figs(4).to_list()


def _line(name: str, x: list[int], y: list[float], style: Figure) -> Figure:
    # Plotly reads tags in labels, so users' names are escaped here too.
    mode = "lines" if len(x) > 1 else "markers"
    return {"name": escape(name), "x": x, "y": y, "mode": mode, "line": style}


def _figure(traces: list[Figure], x_title: str, y_title: str) -> Figure:
    axis = {"gridcolor": "#e9ebef", "zerolinecolor": "#c9cdd4", "automargin": True}
    entries = sum(trace.get("showlegend", True) for trace in traces)
    layout = {
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#343a46"},
        "margin": {"l": 56, "r": 12, "t": 8, "b": 44},
        "xaxis": {**axis, "title": {"text": x_title}, "rangemode": "tozero"},
        "yaxis": {**axis, "title": {"text": y_title}, "hoverformat": ".3~f"},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "showlegend": entries <= _MOST_LEGEND_ENTRIES,
        "dragmode": False,
    }
    return {"data": traces, "layout": layout}
