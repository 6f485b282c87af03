"""`train` and `resume`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from teamlens.api.showing import write_report
from teamlens.api.workshop import Workshop, workshop
from teamlens.core.display import html_text
from teamlens.core.files import user_path
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.opening import is_matrix
from teamlens.envs.request import EnvLike
from teamlens.runs.curve import curves_table
from teamlens.runs.dispatch import chores_left
from teamlens.runs.entrants import run_entrant
from teamlens.runs.folder import REPORT, STUDY, RunFolder
from teamlens.runs.keys import TRAINING, gather_keys
from teamlens.runs.opening import read_checkpoints
from teamlens.runs.progress import Listener, Logger
from teamlens.runs.recipes import LearnerLike
from teamlens.runs.scores import Evaluation
from teamlens.runs.setup import FreshRun, Setup
from teamlens.runs.teachers import copy_teachers, teachers_of
from teamlens.runs.training import extend_budget, parse_budget, plan_from_keys, prepare_resume
from teamlens.runs.wording import seeds_text

if TYPE_CHECKING:
    import polars as pl

    from teamlens.analysis.diagnosis import Diagnosis
    from teamlens.analysis.explain.explanation import Explanation
    from teamlens.api.studying import Study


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

    def _repr_html_(self) -> str:
        shown = (self.evaluation, self.diagnosis, self.explanation)
        title = html_text(f"Seed {seeds_text(self.seeds)} in {self.path}")
        return title + "".join(each._repr_html_() for each in shown if each)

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
    jobs: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    report: bool = True,
    progress: bool | Listener = True,
    tensorboard: bool = False,
    logger: Logger | None = None,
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
        jobs: How many seeds train at once. By default one per core, unless they are brief.
        workers: Processes for an environment that is not compiled: by default one per core,
            and 0 to run it in this one.
        ray: The address of a Ray cluster to train on.
        report: Whether to evaluate the team and write `report.html`.
        progress: False for silence, or a function to call with each `Progress`.
        tensorboard: Whether to write the learning curves for TensorBoard, into the run's folder.
        logger: A function to call with each row of the learning curves, as a dictionary.
    """
    keys = gather_keys(settings, TRAINING, config)
    with workshop(jobs, ray, progress, logger, tensorboard) as shop:
        budget = parse_budget(seconds, steps)
        manifest = plan_from_keys(env, algo, keys, workers, budget, seed, seeds)
        teachers_of(manifest, Path())  # which refuses a teacher that does not fit
        with RunFolder.create(user_path(out) if out else None, manifest, copy_teachers) as folder:
            code = Setup(None if is_matrix(env) else env, algo=algo)
            return _complete(folder, code, report, shop)


@closing_workers()
def resume(
    run: str | PathLike[str],
    *,
    env: EnvLike | None = None,
    algo: LearnerLike | None = None,
    seconds: float | None = None,
    steps: float | None = None,
    jobs: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    report: bool = True,
    progress: bool | Listener = True,
    tensorboard: bool = False,
    logger: Logger | None = None,
) -> "Run | Study":
    """Finish a run or a study; or, given a new budget, train that much more on a fresh schedule."""
    budget, code = parse_budget(seconds, steps), Setup(env, algo=algo).for_team(run)
    with workshop(jobs, ray, progress, logger, tensorboard) as shop:
        if (user_path(run) / STUDY).exists():
            from teamlens.api.studying import resume_study

            return resume_study(
                user_path(run), replace(code, workers=workers), budget, report, shop
            )
        with RunFolder.reopen(user_path(run)) as folder:
            prepare_resume(folder, code.env, code.algo, workers)
            extend_budget(folder, budget)
            return _complete(folder, code, report, shop)


def _complete(folder: RunFolder, code: Setup, report: bool, shop: Workshop) -> Run:
    seeds, chores = folder.manifest.seeds, chores_left(folder)
    if remarks := folder.manifest.env.blueprint.remarks:
        shop.bar.say(f"Note: {remarks[0]} `teamlens check` tells more.")
    if chores:
        shop.train(folder.path, chores)
    else:
        shop.bar.say(f"Seed {seeds_text(seeds)}: budget spent. --steps or --seconds extend it.")
    if not report:
        return Run(folder.path, seeds, env=code.env, algo=code.algo)
    shop.bar.say("Evaluating, diagnosing and writing the report")
    page = folder.path / REPORT
    entrant = run_entrant(str(folder.path), folder, seeds, folder.manifest.env)
    shown = write_report(entrant, page, code)
    return Run(folder.path, seeds, page, *shown, env=code.env, algo=code.algo)
