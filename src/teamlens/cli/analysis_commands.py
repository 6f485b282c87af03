"""`diagnose`, `explain` and `report`, which take a team or a log."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import teamlens
from teamlens.api.defaults import BUDGET, EPISODES, EXPLAINED_EPISODES
from teamlens.cli.findings import print_diagnosis, print_explanation
from teamlens.cli.options import (
    AlgoOption,
    Assignments,
    Budget,
    EnvOption,
    EpisodeSeed,
    Json,
    Team,
    Workers,
    pairs_from,
)
from teamlens.cli.terminal import show

_LOGS = "For logs"
Subject = Annotated[
    str,
    Argument(metavar="TEAM|LOG", help="A run, a log, or with --env a script or `file.py:policy`."),
]
Episodes = Annotated[int, Option(help="The episodes to play, if the budget allows.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=YOURS", help="Such as episode=run_id.", rich_help_panel=_LOGS),
]
Features = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Columns known before the action.", rich_help_panel=_LOGS),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns to leave out.", rich_help_panel=_LOGS)
]
Time = Annotated[str | None, Option(help="A column of timestamps.", rich_help_panel=_LOGS)]
Tick = Annotated[str | None, Option(help="A step's length, such as 5s.", rich_help_panel=_LOGS)]
EpisodeBy = Annotated[
    str | None, Option(help="A column, or a length such as 1h.", rich_help_panel=_LOGS)
]
TimeFormat = Annotated[str | None, Option(help="Such as %d/%m/%Y %H:%M.", rich_help_panel=_LOGS)]


def _keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments, as its Python function takes them."""
    keywords = {name: value for name, value in arguments.items() if name != "json"}
    keywords["settings"] = pairs_from(keywords["settings"], "--set")
    keywords["columns"] = pairs_from(keywords["columns"], "--column")
    return keywords


def diagnose(
    subject: Subject,
    env: EnvOption = None,
    team: Team = None,
    episodes: Episodes = EPISODES,
    seed: EpisodeSeed = 0,
    settings: Assignments = None,
    budget: Budget = BUDGET,
    exploit: Annotated[
        bool, Option("--exploit", help="Train challengers against each side.")
    ] = False,
    exploit_steps: Annotated[float | None, Option(help="Steps for each challenger.")] = None,
    json: Json = False,
    algo: AlgoOption = None,
    workers: Workers = None,
    columns: Columns = None,
    features: Features = None,
    ignore: Ignore = None,
    time: Time = None,
    tick: Tick = None,
    episode_by: EpisodeBy = None,
    time_format: TimeFormat = None,
) -> None:
    """Test whether a team coordinates, and who carries it."""
    diagnosis = teamlens.diagnose(**_keywords(locals()))
    show(diagnosis, json, print_diagnosis)


def explain(
    subject: Subject,
    env: EnvOption = None,
    team: Team = None,
    episodes: Episodes = EXPLAINED_EPISODES,
    seed: EpisodeSeed = 0,
    settings: Assignments = None,
    budget: Budget = BUDGET,
    json: Json = False,
    algo: AlgoOption = None,
    workers: Workers = None,
    columns: Columns = None,
    features: Features = None,
    ignore: Ignore = None,
    time: Time = None,
    tick: Tick = None,
    episode_by: EpisodeBy = None,
    time_format: TimeFormat = None,
) -> None:
    """Find what predicts how episodes end."""
    explanation = teamlens.explain(**_keywords(locals()))
    show(explanation, json, print_explanation)


def report(
    subject: Subject,
    env: EnvOption = None,
    team: Team = None,
    episodes: Episodes = EPISODES,
    seed: EpisodeSeed = 0,
    settings: Assignments = None,
    budget: Budget = BUDGET,
    success: Annotated[float | None, Option(help="The team return that counts as success.")] = None,
    out: Annotated[Path | None, Option(help="The file to write. Default: RUN/report.html.")] = None,
    algo: AlgoOption = None,
    workers: Workers = None,
    columns: Columns = None,
    features: Features = None,
    ignore: Ignore = None,
    time: Time = None,
    tick: Tick = None,
    episode_by: EpisodeBy = None,
    time_format: TimeFormat = None,
) -> None:
    """Write the evaluation, diagnosis and explanation as one offline HTML file."""
    print("Report:", teamlens.report(**_keywords(locals())))
