"""`report` and `watch`."""

import webbrowser
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from teamlens.api.defaults import EPISODES
from teamlens.core.errors import TeamlensError
from teamlens.core.files import write_file
from teamlens.core.machine import cache_folder
from teamlens.runs.entrants import Entrant, resolve_run, resolve_team
from teamlens.runs.evaluation import evaluate_entrant, fresh_episodes
from teamlens.runs.folder import REPORT
from teamlens.runs.keys import gather_keys
from teamlens.runs.scores import Evaluation


def report(
    run: str | PathLike[str],
    env: str | None = None,
    *,
    episodes: int = EPISODES,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
) -> Path:
    """Evaluate a run and write one offline HTML file, by default `report.html` in its folder."""
    page = Path(out) if out else Path(run, REPORT)
    _check_ending(page, ".html")
    evaluate_and_report(resolve_run(Path(run), env, {}), episodes, seed, page)
    return page


def watch(
    team: str | PathLike[str],
    env: str | None = None,
    *,
    gif: str | PathLike[str] | None = None,
    episode: int = 0,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Replay an evaluation episode in the browser, or write it to `gif`. Returns the file."""
    from teamlens.reports.gif import replay_gif
    from teamlens.reports.pages import replay_page
    from teamlens.runs.replays import record_replay

    if gif is not None:
        _check_ending(Path(gif), ".gif")
    chosen = fresh_episodes(seed, first=episode)
    entrant = resolve_team(team, env, gather_keys(settings, ["env"])["env"])
    replay = record_replay(entrant.env, next(iter(entrant.policies.values())), chosen)
    if replay is None:
        raise TeamlensError(f"The environment {entrant.env.name!r} has no drawing to watch.")
    if gif is not None:
        write_file(Path(gif), replay_gif(replay))
        return Path(gif)
    page = cache_folder() / "replay.html"
    write_file(page, replay_page(entrant, replay).encode())
    webbrowser.open(page.resolve().as_uri())
    return page


def evaluate_and_report(entrant: Entrant, episodes: int, seed: int, page: Path) -> Evaluation:
    from teamlens.reports.pages import report_page
    from teamlens.runs.replays import record_replay

    evaluated = evaluate_entrant(entrant, fresh_episodes(seed, episodes))
    # The replay is of the median episode, never a flattering one.
    played = [
        (float(total), key, int(number))
        for key, totals in evaluated.totals.items()
        for total, number in zip(totals.returns.sum(axis=1), totals.episode, strict=True)
    ]
    _, key, number = played[
        np.argsort([total for total, *_ in played], stable=True)[len(played) // 2]
    ]
    replay = record_replay(entrant.env, entrant.policies[key], fresh_episodes(seed, first=number))
    write_file(page, report_page(entrant, evaluated.evaluation, replay, key).encode())
    return evaluated.evaluation


def _check_ending(path: Path, ending: str) -> None:
    # A slip of the tab key must not replace a checkpoint with a picture.
    if path.suffix.lower() != ending:
        raise TeamlensError(f"The file to write must end in {ending}, and {path} does not.")
