"""`report` and `watch`."""

import webbrowser
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from teamlens.api.defaults import BUDGET, EPISODES
from teamlens.core.errors import TeamlensError
from teamlens.core.files import user_path, write_file
from teamlens.core.machine import cache_folder
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.request import EnvLike
from teamlens.runs.allowance import Allowance
from teamlens.runs.entrants import Entrant, TeamLike, resolve_team
from teamlens.runs.evaluation import (
    available_episodes,
    check_size,
    evaluate_entrant,
    fit_to_budget,
    fresh_episodes,
)
from teamlens.runs.folder import REPORT
from teamlens.runs.recipes import LearnerLike
from teamlens.runs.scores import Evaluation
from teamlens.runs.setup import Setup

if TYPE_CHECKING:
    from teamlens.analysis.diagnosis import Diagnosis
    from teamlens.analysis.explain.explanation import Explanation

_EVALUATION_SHARE, _REPLAY_SHARE = 0.2, 0.1
_EVALUATION_STRETCH = 3.5
"""In a slow environment a score matters more than tests that could not be run anyway."""


class Shown(NamedTuple):
    evaluation: Evaluation
    diagnosis: "Diagnosis | None"
    explanation: "Explanation"


@closing_workers()
def report(
    subject: TeamLike,
    env: EnvLike | None = None,
    *,
    team: str | None = None,
    episodes: int = EPISODES,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    budget: float = BUDGET,
    success: float | None = None,
    out: str | PathLike[str] | None = None,
    algo: LearnerLike | None = None,
    workers: int | None = None,
    **log_options: Any,
) -> Path:
    """Evaluate, diagnose and explain, in one offline HTML file. Returns its path.

    Args:
        success: The team return at or above which an episode counts as a success.
        out: The file. The default is `report.html` in a run's folder, or `LOG-report.html`.

    The other arguments are those of `diagnose`.
    """
    from teamlens.analysis.overview import overview_of_log
    from teamlens.api.analysing import open_if_log
    from teamlens.reports.pages import log_page

    if out:
        _check_ending(user_path(out), ".html")
    if log := open_if_log(subject, Setup(env, settings, algo), team, log_options):
        page = user_path(out or log.path.resolve().with_name(f"{log.path.resolve().stem}-{REPORT}"))
        write_file(page, log_page(log, overview_of_log(log, success)).encode())
        return page
    setup = Setup(env, settings, algo, workers)
    entrant = resolve_team(subject, setup)
    if not (out or entrant.run):
        raise TeamlensError("Only a run has a folder for its report. Name the file with --out.")
    page = user_path(out or Path(entrant.name, REPORT))
    write_report(
        entrant,
        page,
        setup,
        team=team,
        episodes=episodes,
        seed=seed,
        budget=budget,
        success=success,
    )
    return page


@closing_workers()
def watch(
    subject: TeamLike,
    env: EnvLike | None = None,
    *,
    gif: str | PathLike[str] | None = None,
    episode: int = 0,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    algo: LearnerLike | None = None,
    workers: int | None = None,
) -> Path:
    """Replay an evaluation episode in the browser, or write it to `gif`. Returns the file."""
    from teamlens.reports.gif import replay_gif
    from teamlens.reports.pages import replay_page
    from teamlens.runs.replays import record_replay

    if gif is not None:
        _check_ending(user_path(gif), ".gif")
    chosen = fresh_episodes(seed, first=episode)
    entrant = resolve_team(subject, Setup(env, settings, algo, workers))
    if episode >= (count := len(available_episodes(entrant, chosen.part(0, episode + 1)))):
        raise TeamlensError(f"episode cannot be {episode}: this test has only 0 to {count - 1}.")
    replay = record_replay(entrant.env, next(iter(entrant.policies.values())), chosen)
    if replay is None:
        raise TeamlensError(f"The environment {entrant.env.name!r} has no drawing to watch.")
    if gif is not None:
        write_file(user_path(gif), replay_gif(replay))
        return user_path(gif)
    page = cache_folder() / "replay.html"
    write_file(page, replay_page(entrant, replay).encode())
    webbrowser.open(page.resolve().as_uri())
    return page


def write_report(
    entrant: Entrant,
    page: Path,
    setup: Setup,
    *,
    team: str | None = None,
    episodes: int = EPISODES,
    seed: int = 0,
    budget: float = BUDGET,
    success: float | None = None,
) -> Shown:
    from teamlens.analysis.overview import overview_of_team
    from teamlens.api.analysing import diagnose_command, enough_episodes
    from teamlens.reports.pages import team_page
    from teamlens.runs.replays import record_range

    allowance, chosen = Allowance(budget), enough_episodes(seed, episodes)
    name, chosen = entrant.team_named(team), available_episodes(entrant, chosen)
    check_size(entrant, chosen)
    affordable = fit_to_budget(entrant, chosen, _EVALUATION_SHARE * budget, _EVALUATION_STRETCH)
    evaluated = evaluate_entrant(entrant, affordable, episodes, with_baselines=True)
    if entrant.is_trader:
        from teamlens.analysis.market.backtest import Desk
        from teamlens.api.trading import write_market_report

        desk = Desk(entrant, team, affordable)
        evaluation, explanation = write_market_report(evaluated.evaluation, desk, page)
        return Shown(evaluation, None, explanation)
    replays = record_range(entrant, evaluated, name, _REPLAY_SHARE * budget)
    command = diagnose_command(entrant, team, chosen, setup)
    overview = overview_of_team(entrant, evaluated, team, chosen, allowance, success, command)
    write_file(page, team_page(entrant, overview, replays).encode())
    return Shown(evaluated.evaluation, overview.diagnosis, overview.explanation)


def _check_ending(path: Path, ending: str) -> None:
    # A slip of the tab key must not replace a checkpoint with a picture.
    if path.suffix.lower() != ending:
        raise TeamlensError(f"The file to write must end in {ending}, and {path} does not.")
