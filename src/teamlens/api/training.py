"""`train` and `resume`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from teamlens.api.showing import write_report
from teamlens.core.errors import TeamlensError
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.opening import env_name, is_matrix, is_trusted
from teamlens.envs.request import EnvLike
from teamlens.reports.progress_bar import ProgressBar
from teamlens.runs.curve import curves_table
from teamlens.runs.entrants import FreshRun, Setup, read_checkpoints, run_entrant
from teamlens.runs.fit import check_fit
from teamlens.runs.folder import REPORT, RunFolder, resume_command
from teamlens.runs.keys import gather_keys
from teamlens.runs.progress import Listener
from teamlens.runs.recipes import LearnerLike
from teamlens.runs.scores import Evaluation
from teamlens.runs.spending import train_run
from teamlens.runs.teachers import copy_teachers, teachers_of
from teamlens.runs.training import parse_budget, plan_from_keys, prepare_resume
from teamlens.runs.wording import seeds_text

if TYPE_CHECKING:
    import polars as pl

    from teamlens.analysis.diagnosis import Diagnosis
    from teamlens.analysis.explain.explanation import Explanation


@dataclass(frozen=True)
class Run(FreshRun):
    """A trained run. It can stand wherever a run folder's path can."""

    path: Path
    seeds: tuple[int, ...]
    report: Path | None = None
    evaluation: Evaluation | None = field(default=None, repr=False)
    diagnosis: "Diagnosis | None" = field(default=None, repr=False)
    explanation: "Explanation | None" = field(default=None, repr=False)
    """What the report shows, or None without one. A trader has no diagnosis."""

    def __fspath__(self) -> str:
        return str(self.path)

    def curve(self) -> "pl.DataFrame":
        """The learning curves of all seeds."""
        return curves_table(read_checkpoints(RunFolder.open(self.path), self.seeds))


@closing_workers()
def train(
    env: EnvLike,
    algo: LearnerLike | None = None,
    *,
    seconds: float | None = None,
    steps: float | None = None,
    seed: int = 0,
    seeds: int = 1,
    settings: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    report: bool = True,
    progress: bool | Listener = True,
) -> Run:
    """Train a team, and by default evaluate it and write a report.

    Args:
        env: A built-in's name, a PettingZoo id, "gym:MODULE:ID", "module:callable",
            "file.py:callable", a function that makes the environment, a .nfg file, or a matrix
            game's payoffs by player, such as `[A, B]`.
        algo: A learner's name, or your own class; or one for each team or agent, as a list or
            with commas. Each environment has a default.
        seconds: A budget of learning time for each seed, after start-up. Seeds that train
            together, as a classical game's do, share it.
        steps: A budget of environment steps for each seed. Each environment has a default.
        seed: The first seed.
        seeds: How many consecutive seeds to train, into one folder.
        settings: Keys and values such as `{"env.spawn_delay": 6, "algo.lr": 1e-3}`.
        config: A TOML file of the same keys, which `settings` override.
        out: The run's folder. By default, a fresh one under `runs/`.
        workers: Processes for an environment that is not compiled: by default one per core,
            and 0 to run it in this one.
        report: Whether to evaluate the team and write `report.html`.
        progress: False for silence, or a function to call with each `Progress`.
    """
    keys = gather_keys(settings, ("env", "algo", "spec"), Path(config) if config else None)
    manifest = plan_from_keys(env, algo, keys, workers, parse_budget(seconds, steps), seed, seeds)
    teachers_of(manifest, Path())  # which refuses a teacher that does not fit
    with RunFolder.create(Path(out) if out else None, manifest, copy_teachers) as folder:
        return _complete(
            folder, Setup(None if is_matrix(env) else env, algo=algo), report, progress
        )


@closing_workers()
def resume(
    run: str | PathLike[str],
    *,
    env: EnvLike | None = None,
    algo: LearnerLike | None = None,
    seconds: float | None = None,
    steps: float | None = None,
    workers: int | None = None,
    report: bool = True,
    progress: bool | Listener = True,
) -> Run:
    """Finish a run's budget; or, given a new one, train that much more on a fresh schedule."""
    budget, code = parse_budget(seconds, steps), Setup(env, algo=algo).for_team(run)
    env, algo = code.env, code.algo
    with RunFolder.reopen(Path(run)) as folder:
        own = folder.manifest.env
        if env is not None and is_trusted(own.name) and env_name(env) != own.name:
            raise TeamlensError(
                f"{folder.path} was trained on {own.name!r} and cannot go on with "
                f"{env_name(env)!r}."
            )
        folder.checkpoints(
            folder.manifest.seeds[:1]
        )  # tells of damage before it looks like a misfit
        recipe = own.again(env, workers)
        if recipe.spec.payoffs != folder.manifest.spec.payoffs:
            raise TeamlensError(f"{folder.path} was trained on other payoffs. Leave out --env.")
        folder.manifest = folder.manifest.using(algo).model_copy(update={"env": recipe})
        check_fit(folder.manifest, recipe.spec)
        prepare_resume(folder, budget)
        return _complete(folder, Setup(env, algo=algo), report, progress)


def _complete(folder: RunFolder, code: Setup, report: bool, progress: bool | Listener) -> Run:
    seeds = folder.manifest.seeds
    with ProgressBar(seeds, shown=progress is True) as bar:
        try:
            bar.say(
                f"Training in {folder.path} (a first run compiles its code, which takes a while)"
            )
            if remarks := folder.manifest.env.blueprint.remarks:
                bar.say(f"Note: {remarks[0]} `teamlens check` tells more.")
            if spent := train_run(folder, progress if callable(progress) else bar.update):
                bar.say(f"Seed {seeds_text(spent)}: budget spent. --steps or --seconds extend it.")
        except KeyboardInterrupt:
            bar.say(f"Stopped. {resume_command(folder.path)} goes on from the last checkpoint.")
            raise
        if not report:
            return Run(folder.path, seeds, env=code.env, algo=code.algo)
        bar.say("Evaluating, diagnosing and writing the report")
    page = folder.path / REPORT
    entrant = run_entrant(str(folder.path), folder, seeds, folder.manifest.env)
    shown = write_report(entrant, page, code)
    return Run(folder.path, seeds, page, *shown, env=code.env, algo=code.algo)
