"""`compare`."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, cast

from teamlens.api.defaults import BUDGET, EPISODES
from teamlens.core.errors import TeamlensError
from teamlens.core.files import user_path
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.request import EnvLike
from teamlens.runs.allowance import Allowance
from teamlens.runs.entrants import Entrant
from teamlens.runs.evaluation import fresh_episodes
from teamlens.runs.naming import fresh_path
from teamlens.runs.recipes import LearnerLike
from teamlens.runs.setup import Setup
from teamlens.studies.compare.comparing import play_task, weigh
from teamlens.studies.compare.gathering import gather_runs
from teamlens.studies.compare.results import Comparison
from teamlens.studies.compare.sorting import sort_runs
from teamlens.studies.study import COMPARISON, is_study

RunLike = str | PathLike[str]
_SCORING_SHARE = 0.5


@closing_workers()
def compare(
    *runs: RunLike | Iterable[RunLike],
    team: str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    budget: float = BUDGET,
    out: RunLike | None = None,
    report: bool = True,
    env: EnvLike | Sequence[EnvLike] | None = None,
    algo: LearnerLike | None = None,
    workers: int | None = None,
) -> Comparison:
    """Score every seed of some runs on the same fresh episodes, and test which methods differ.

    Args:
        runs: Runs, single seeds of them or studies; one by one, or as a list.
        team: Whose return is the score, where there are several. The default is the first.
        episodes: For each seed. The default is 200, within `budget`.
        seed: Chooses the episodes.
        budget: The seconds to keep within, by playing fewer episodes and diagnosing fewer runs.
        out: The report's folder. By default `comparison` in a study, or a fresh one under `runs/`.
        report: Whether to diagnose the runs, and write the page, tables and figures.
        env: Your own environments among those of the runs, as a list or with commas.
        algo: The same for your own learners.
        workers: As for `train`.
    """
    named: list[Any] = [
        one for each in runs for one in ([each] if isinstance(each, str | PathLike) else each)
    ]
    if not named:
        raise TeamlensError("Name the runs to compare, or a study.")
    if out is None and len(named) == 1 and is_study(user_path(named[0])):
        out = user_path(named[0]) / COMPARISON
    entrants, notes = gather_runs(named, Setup(cast(Any, env), None, algo, workers))
    if not entrants:
        raise TeamlensError("No seed has finished training. `teamlens resume` goes on with it.")
    folder = user_path(out) if out else None
    return compare_entrants(entrants, notes, folder, report, team, episodes, seed, budget)


def compare_entrants(
    entrants: Sequence[Entrant],
    notes: Sequence[str],
    folder: Path | None,
    report: bool = True,
    team: str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    budget: float = BUDGET,
) -> Comparison:
    time, chosen = (
        Allowance(budget),
        fresh_episodes(seed, EPISODES if episodes is None else episodes),
    )
    if report:
        from teamlens.reports.comparison.files import check_room, write_comparison
        from teamlens.studies.compare.diagnosing import with_diagnoses

        if folder:
            check_room(folder)
    tasks = sort_runs(entrants)
    seconds = budget * (_SCORING_SHARE if report else 1) / len(tasks) if episodes is None else None
    comparison = weigh([play_task(each, team, chosen, seconds) for each in tasks], notes)
    if not report:
        return comparison
    contestants = [each for task in tasks for each in task]
    comparison = with_diagnoses(comparison, contestants, chosen, time)
    page = write_comparison(comparison, contestants, folder or fresh_path(COMPARISON))
    return comparison.model_copy(update={"report": page})
