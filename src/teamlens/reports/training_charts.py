"""Charts of the learning curves."""

from collections.abc import Collection
from itertools import cycle

import polars as pl

from teamlens.reports.charts import GREYS, PALETTE, Figure, escape, figure
from teamlens.runs.scores import Evaluation
from teamlens.runs.wording import MOST_LISTED_SEEDS

_DASHES = ("dot", "dash", "dashdot")
_MOST_POINTS = 3000
"""In one chart, over all its lines."""
_STEPS_AXIS = {"rangemode": "tozero"}


def team_curve(curves: pl.DataFrame, evaluation: Evaluation, team: str) -> Figure:
    """Each seed's training return, over lines for what the baselines score."""
    lines = _seed_lines(curves, f"team/{team}")
    span = [0, max(each.trained_steps for each in evaluation.seeds.values())]
    for index, (name, scores) in enumerate(evaluation.baselines.items()):
        style = {"color": GREYS[1], "dash": _DASHES[index % len(_DASHES)], "width": 1.5}
        level = [scores.teams[team].mean] * 2
        lines.append({"name": escape(name), "x": span, "y": level, "mode": "lines", "line": style})
    return figure(lines, "environment steps", "team return per episode", xaxis=_STEPS_AXIS)


def curve_alone(curves: pl.DataFrame, team: str) -> Figure:
    lines = _seed_lines(curves, f"team/{team}")
    return figure(lines, "environment steps", "reward per episode", xaxis=_STEPS_AXIS)


def agent_curves(curves: pl.DataFrame, agents: Collection[str]) -> Figure:
    first = curves.filter(seed=curves["seed"][0])
    lines = [
        _line(agent, first, f"agent/{agent}", colour, len(agents))
        for agent, colour in zip(agents, cycle(PALETTE))
    ]
    return figure(lines, "environment steps", "own return per episode", xaxis=_STEPS_AXIS)


def learner_curves(curves: pl.DataFrame) -> dict[str, Figure]:
    return {
        column.removeprefix("learner/").replace("/", ": "): figure(
            _seed_lines(curves, column), showlegend=False, height=150
        )
        for column in curves.columns
        if column.startswith("learner/")
    }


def _seed_lines(curves: pl.DataFrame, column: str) -> list[Figure]:
    if curves["seed"].n_unique() > MOST_LISTED_SEEDS:
        return _band(curves, column)
    seeds = curves.partition_by("seed")
    return [
        _line(f"seed {curve['seed'][0]}", curve, column, PALETTE[index % len(PALETTE)], len(seeds))
        for index, curve in enumerate(seeds)
    ]


def _band(curves: pl.DataFrame, column: str) -> list[Figure]:
    value, row = pl.col(column), pl.int_range(pl.len()).over("seed").alias("row")
    edges = {"low": value.quantile(0.1), "high": value.quantile(0.9), "mean": value.mean()}
    rows = curves.group_by(row).agg(pl.col("steps").mean(), **edges).sort("row")
    low, high, mean = (_line("mean of the seeds", rows, name, PALETTE[0], 1) for name in edges)
    faint = {"line": {"width": 0}, "showlegend": False, "hoverinfo": "skip"}
    return [
        low | faint,
        high | faint | {"fill": "tonexty", "fillcolor": "rgba(0,114,178,0.18)"},
        mean,
    ]


def _line(name: str, curve: pl.DataFrame, column: str, colour: str, lines: int) -> Figure:
    stride = 1 + len(curve) * lines // _MOST_POINTS
    steps, values = (
        curve[each].reverse().gather_every(stride).reverse() for each in ("steps", column)
    )
    return {
        "name": escape(name),
        "x": steps.to_list(),
        "y": values.round_sig_figs(4).to_list(),
        "mode": "lines" if len(steps) > 1 else "markers",
        "line": {"color": colour, "width": 1.8},
    }
