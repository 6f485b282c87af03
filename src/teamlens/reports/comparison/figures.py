"""A comparison's figures, as SVG that a paper can take."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from teamlens.core.intervals import Estimate
from teamlens.reports.charts import GREYS, PALETTE
from teamlens.studies.compare.aggregates import THRESHOLDS
from teamlens.studies.compare.curves import resampled
from teamlens.studies.compare.results import Comparison, Task
from teamlens.studies.compare.sorting import Contestant

MOST_LINES, _MOST_ROWS, _MOST_THIN_LINES, _POINTS, _WIDTH = 14, 40, 10, 60, 9.0
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "teamlens",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREYS[0],
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e9ebef",
    "legend.frameon": False,
}


def draw_figures(
    comparison: Comparison, contestants: Sequence[Contestant]
) -> dict[tuple[str, int | None], bytes]:
    """By kind, and the task's place if it shows one."""
    found, figures = {(each.task, each.method): each for each in contestants}, {}
    methods = dict.fromkeys(each.method for task in comparison.tasks for each in task.entries)
    looks = {
        method: {"color": PALETTE[n % len(PALETTE)], "ls": ("-", "--", ":")[n // len(PALETTE) % 3]}
        for n, method in enumerate(methods)
    }

    def each_figure() -> Iterator[tuple[str, int | None, Figure]]:
        for place, task in enumerate(comparison.tasks):
            yield "seeds", place, _seeds(task, looks)
            shown = [found[task.name, each.method] for each in task.entries[:MOST_LINES]]
            yield "curves", place, _curves(task, shown, looks)
        if comparison.improvements:
            yield "aggregates", None, _aggregates(comparison, looks)
            yield "profiles", None, _profiles(comparison, looks)
            yield "improvement", None, _improvement(comparison, looks)

    with rc_context(_STYLE):
        for kind, place, figure in each_figure():
            figure.savefig(
                svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None}
            )
            figures[kind, place] = svg.getvalue()
    return figures


Looks = Mapping[str, Mapping[str, Any]]


def _rows(labels: Sequence[str], panels: int = 1) -> tuple[Figure, Any]:
    figure = Figure((_WIDTH, 0.95 + 0.3 * len(labels)), layout="constrained")
    axes = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
    axes[0].set_yticks(range(len(labels)), labels)
    axes[0].set_ylim(len(labels) - 0.5, -0.5)
    for each in axes:
        each.grid(False, axis="y")
        each.tick_params(axis="y", length=0)
    return figure, axes


def _interval(axes: Any, row: int, estimate: Estimate, colour: str) -> None:
    if estimate.low is not None and estimate.high is not None:
        axes.barh(row, estimate.high - estimate.low, 0.56, estimate.low, color=colour, alpha=0.25)
    axes.plot([estimate.mean] * 2, [row - 0.28, row + 0.28], color=colour, lw=2)
    axes.use_sticky_edges = False


def _legend(figure: Figure, methods: Sequence[str], looks: Looks) -> None:
    handles = [Line2D([], [], lw=2, **looks[each]) for each in methods]
    columns = max(1, min(len(methods), 110 // (8 + max(map(len, methods)))))
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(methods) // columns))
    figure.legend(handles, methods, loc="outside upper left", ncols=columns)


def _seeds(task: Task, looks: Looks) -> Figure:
    entries = task.entries[:_MOST_ROWS]
    figure, (axes,) = _rows([*(each.method for each in entries), *task.baselines])
    for row, entry in enumerate(entries):
        colour, seeds = looks[entry.method]["color"], len(entry.seeds)
        _interval(axes, row, entry.score, colour)
        spread = np.linspace(-0.2, 0.2, seeds + 2)[1:-1]
        size = 4.5 if seeds <= 30 else 2
        axes.plot([each.score for each in entry.seeds], row + spread, "o", color=colour, ms=size)
    for row, score in enumerate(task.baselines.values(), len(entries)):
        axes.plot(score, row, "D", color=GREYS[1], ms=5)
    axes.set_xlabel(task.score)
    return figure


def _curves(task: Task, contestants: Sequence[Contestant], looks: Looks) -> Figure:
    figure = Figure((_WIDTH, 3.1), layout="constrained")
    by_steps, by_time = figure.subplots(1, 2, sharey=True)
    for axes, axis in ((by_steps, "steps"), (by_time, "seconds")):
        for each in contestants:
            x, returns = resampled(each, task.team, axis, _POINTS)
            look = looks[each.method]
            if len(returns) <= _MOST_THIN_LINES:
                axes.plot(x, returns.T, color=look["color"], lw=0.6, alpha=0.35)
            else:
                band = np.percentile(returns, [10, 90], axis=0)
                axes.fill_between(x, *band, color=look["color"], alpha=0.12, lw=0)
            axes.plot(x, returns.mean(axis=0), lw=1.8, **look)
        axes.set_xlim(left=0)
    by_steps.set(xlabel="steps", ylabel="return in training")
    by_steps.xaxis.set_major_formatter(EngFormatter(sep=""))
    by_time.set_xlabel("seconds of learning")
    _legend(figure, [each.method for each in contestants], looks)
    return figure


def _aggregates(comparison: Comparison, looks: Looks) -> Figure:
    titles = {"iqm": "IQM", "mean": "Mean", "median": "Median", "optimality_gap": "Optimality gap"}
    shown = comparison.aggregates[:_MOST_ROWS]
    figure, panels = _rows([each.method for each in shown], len(titles))
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        axes.set_title(title)
        axes.locator_params("x", nbins=3)
        for row, each in enumerate(shown):
            _interval(axes, row, getattr(each, name), looks[each.method]["color"])
    figure.supxlabel("normalised score", fontsize="medium")
    figure.set_figheight(figure.get_figheight() + 0.2)
    return figure


def _profiles(comparison: Comparison, looks: Looks) -> Figure:
    figure, shown = Figure((_WIDTH, 3.0), layout="constrained"), comparison.aggregates[:MOST_LINES]
    axes = figure.subplots()
    for each in shown:
        share, low, high = np.array([[*dict(at).values()] for at in each.profile], float).T
        axes.plot(THRESHOLDS, share, lw=1.8, **looks[each.method])
        axes.fill_between(THRESHOLDS, low, high, color=looks[each.method]["color"], alpha=0.1, lw=0)
    axes.set(xlabel="normalised score", ylabel="seeds above it", xlim=(0, 1), ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, [each.method for each in shown], looks)
    return figure


def _improvement(comparison: Comparison, looks: Looks) -> Figure:
    shown = comparison.improvements[:_MOST_ROWS]
    figure, (axes,) = _rows([f"{each.first}  >  {each.second}" for each in shown])
    for row, each in enumerate(shown):
        _interval(axes, row, each.probability, looks[each.first]["color"])
    axes.axvline(0.5, color=GREYS[1], lw=0.8)
    axes.set(xlabel="probability of improvement", xlim=(-0.01, 1.01))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure
