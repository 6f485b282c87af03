"""Offline HTML pages: the report of a team or a log, and a replay alone."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from teamlens.analysis.diagnosis import QUESTIONS
from teamlens.analysis.games import wording as goal_wording
from teamlens.analysis.logs.reader import Log
from teamlens.analysis.overview import Overview
from teamlens.reports import finding_charts, shap_charts, training_charts
from teamlens.reports.influence_graph import influence_graph
from teamlens.reports.replay_data import player_data
from teamlens.reports.strategy_charts import strategy_charts
from teamlens.runs import wording
from teamlens.runs.curve import curves_table
from teamlens.runs.entrants import Entrant
from teamlens.runs.replays import Replay


def team_page(entrant: Entrant, overview: Overview, replays: Mapping[str, Replay]) -> str:
    return _report(overview, player=player_data(replays), **about(entrant))


def about(entrant: Entrant) -> dict[str, Any]:
    curves = curves_table(entrant.run.checkpoints if entrant.run else {})
    return {"name": _title(entrant), "entrant": entrant, "curves": curves}


def log_page(log: Log, overview: Overview) -> str:
    return _report(overview, name=log.path.resolve().name, entrant=None, play=log.play, player=None)


def replay_page(entrant: Entrant, replay: Replay) -> str:
    player = player_data({"": replay})
    return render("watch.html", name=_title(entrant), env=entrant.env.name, player=player)


def _title(entrant: Entrant) -> str:
    return entrant.run.folder.path.resolve().name if entrant.run else entrant.name


def _report(overview: Overview, **values: Any) -> str:
    return charted_page("report.html", **vars(overview), overview=overview, **values)


def charted_page(template: str, **values: Any) -> str:
    plotly = files("plotly").joinpath("package_data", "plotly.min.js").read_text("utf-8")
    return render(template, **values, plotly=plotly)


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("teamlens.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters["file_name"] = lambda path: Path(path).name
    templates.globals.update(
        wording=wording,
        questions=QUESTIONS,
        finding_charts=finding_charts,
        shap_charts=shap_charts,
        training_charts=training_charts,
        goal_wording=goal_wording,
        strategy_charts=strategy_charts,
        influence_graph=influence_graph,
    )
    return templates
