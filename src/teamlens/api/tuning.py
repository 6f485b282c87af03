"""`tune`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from teamlens.api.defaults import TRIALS
from teamlens.api.workshop import Workshop, workshop
from teamlens.core.errors import TeamlensError
from teamlens.core.files import user_path
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.request import EnvLike
from teamlens.runs.dispatch import compile_for
from teamlens.runs.folder import locked
from teamlens.runs.keys import TRAINING, alternatives, gather_keys
from teamlens.runs.naming import fresh_path
from teamlens.runs.progress import Listener, Progress
from teamlens.runs.recipes import LearnerLike
from teamlens.runs.training import parse_budget, plan_from_keys
from teamlens.runs.wording import number, setting_text
from teamlens.studies.scoring import score_meaning
from teamlens.studies.tuning.folder import claim, write_settings
from teamlens.studies.tuning.problem import Problem
from teamlens.studies.tuning.recheck import RECHECK_SEEDS, recheck
from teamlens.studies.tuning.results import Recheck, Trial, Tuning
from teamlens.studies.tuning.search import Search, import_optuna

_MOST_TRIALS = 10_000


@closing_workers()
def tune(
    env: EnvLike,
    algo: LearnerLike | None = None,
    *,
    trials: int = TRIALS,
    seconds: float | None = None,
    steps: float | None = None,
    seed: int = 0,
    seeds: int | None = None,
    search: Mapping[str, Any] | None = None,
    keep: Collection[str] = (),
    team: str | None = None,
    settings: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool | Listener = True,
) -> Tuning:
    """Search a learner's settings, recheck the winner on fresh seeds, and write it as TOML.

    Args:
        trials: How many to have in all, those of an earlier call with this `out` included.
        seconds, steps: A trial's budget. The default is a quarter of a network's usual one, and
            all of a table's.
        seeds: For each trial. The default is 1, or in a classical game up to 20.
        search: Further settings or other values to try, such as `{"algo.width": [64, 128]}` or
            `{"algo.lr": "1e-4..1e-2"}`.
        keep: Settings to leave as they are.
        team: Whose return is the score, where there are several. The default is the first.
        settings: Where the search starts, and what it does not vary.
        out: The search's folder. If it holds this search already, that goes on where it stopped.

    The other arguments are those of `train`.
    """
    import_optuna()
    if not 1 <= trials <= _MOST_TRIALS:
        raise TeamlensError(f"trials cannot be {trials}: it must be from 1 to {_MOST_TRIALS:,}.")
    keys, budget = gather_keys(settings, TRAINING, config), parse_budget(seconds, steps)
    with workshop(jobs, ray, progress) as shop:
        plan = plan_from_keys(env, algo, keys, workers, budget, seed)
        problem = Problem.of(
            plan, algo, keys, team, search or {}, alternatives(keep), budget, seeds
        )
        path = user_path(out) if out else fresh_path(f"tune-{plan.env.name.split('/')[-1]}")
        with locked(path):
            problem = replace(problem, episodes=claim(path, problem))
            try:
                ended, winner, checked = _search(problem, path, trials, shop)
            except KeyboardInterrupt:
                shop.bar.say(f"Stopped. The same command with --out {path} goes on from here.")
                raise
            is_worse = checked.difference and checked.difference.verdict == "worse"
            best = problem.keys_at(problem.first_point if is_worse else winner.settings)
            return Tuning(
                path=path,
                env=plan.env.name,
                algo=problem.learner.name,
                score=score_meaning(plan.env, problem.team),
                trials=ended,
                winner=winner.number,
                recheck=checked,
                settings=best,
                config=write_settings(path, best),
            )


def _search(
    problem: Problem, path: Path, trials: int, shop: Workshop
) -> tuple[list[Trial], Trial, Recheck]:
    search, bar, start = Search(problem, path), shop.bar, problem.start
    left, bar.names_runs, bar.names_seeds = max(0, trials - len(search.trials)), True, False

    def listen(progress: Progress) -> None:
        shop.listener(replace(progress, seed=start.seeds[0], share=min(progress.share, 0.999)))

    def ended(trial: Trial) -> None:
        bar.retire(Path(f"trial {trial.number}"), start.seeds[0])
        point = " ".join(f"{key}={setting_text(value)}" for key, value in trial.settings.items())
        result = trial.state if trial.score is None else number(trial.score)
        bar.say(f"Trial {trial.number}: {result}  {point}  {trial.failure or ''}".rstrip())

    with bar, shop.place.workers([start] * (left + 2 * RECHECK_SEEDS)) as workers:
        bar.say(f"Tuning in {path} (a first run compiles its code, which takes a while)")
        bar.expect(left)
        compile_for(workers, start, Path())
        workers.map(lambda _: search.try_one(workers, listen, ended), range(left))
        ended_trials = search.trials
        if not (scored := [each for each in ended_trials if each.score is not None]):
            raise TeamlensError(f"No trial finished. The first: {ended_trials[0].failure}")
        winner = max(scored, key=lambda each: each.score or 0)
        bar.say(f"Rechecking trial {winner.number} on fresh seeds")
        bar.expect(0)
        bar.names_seeds = True
        return ended_trials, winner, recheck(problem, winner, workers, shop.listener)
