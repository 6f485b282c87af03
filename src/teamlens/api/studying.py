"""`study`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from teamlens.api.comparing import compare_entrants
from teamlens.api.workshop import Workshop, workshop
from teamlens.core.display import html_text
from teamlens.core.errors import TeamlensError
from teamlens.core.files import user_path
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.request import EnvLike
from teamlens.runs.dispatch import Chore, chores_left
from teamlens.runs.folder import RunFolder, locked
from teamlens.runs.manifest import Budget
from teamlens.runs.naming import fresh_path
from teamlens.runs.progress import Listener, Logger
from teamlens.runs.recipes import LearnerLike
from teamlens.runs.setup import FreshRun, Setup
from teamlens.runs.training import extend_budget, prepare_resume
from teamlens.runs.wording import seeds_text
from teamlens.runs.workers import describe
from teamlens.studies.compare.gathering import finished_entrants
from teamlens.studies.compare.results import Comparison
from teamlens.studies.grid import Grid
from teamlens.studies.own_code import hand_over_code
from teamlens.studies.study import COMPARISON, lay_out_study, runs_in


@dataclass(frozen=True)
class Study(FreshRun):
    """It can stand wherever its folder's path can."""

    path: Path
    runs: tuple[Path, ...]
    failures: Mapping[str, str]
    """By run and seed: why it did not finish."""
    comparison: Comparison | None = field(default=None, repr=False)

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        failed = (f"{name} failed: {cause}" for name, cause in self.failures.items())
        text = map(html_text, [f"A study of {len(self.runs)} runs in {self.path}", *failed])
        return "".join(text) + (self.comparison._repr_html_() if self.comparison else "")


@closing_workers()
def study(
    env: EnvLike | Sequence[EnvLike] | None = None,
    algo: LearnerLike | Sequence[LearnerLike] | None = None,
    *,
    grid: Mapping[str, Any] | None = None,
    seconds: float | None = None,
    steps: float | None = None,
    seed: int | None = None,
    seeds: int | None = None,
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
) -> Study:
    """Train every environment with every learner and every point of a grid, and compare them.

    Args:
        env: One environment or a list of them; or a TOML file that names them.
        algo: The learners to try, as a list or with commas. `a+b` gives each seat its own.
        grid: Keys and the values to try, such as `{"algo.lr": [1e-3, 3e-3]}`.
        seeds: For each run. The default is 5.
        config: A TOML file, which may also hold `[study]` and `[grid]`.
        out: The study's folder. If it holds this study already, that goes on where it stopped.
        report: Whether to compare the runs, into the folder `comparison`.

    The other arguments are those of `train`.
    """
    if isinstance(env, list | tuple) and len(env) == 1 and isinstance(env[0], str):
        env = env[0]
    if config is None and isinstance(env, str | PathLike) and Path(env).suffix.lower() == ".toml":
        env, config = None, env
    given = {"envs": env, "algos": algo, "seconds": seconds, "steps": steps}
    asked = Grid.of(config, settings or {}, grid or {}, given | {"seed": seed, "seeds": seeds})
    with workshop(jobs, ray, progress, logger, tensorboard) as shop:
        cells, path = asked.cells(workers), user_path(out) if out else fresh_path("study")
        failures = {e.name: str(e.plan) for e in cells if isinstance(e.plan, TeamlensError)}
        for name, cause in failures.items():
            shop.bar.say(f"{name} cannot run: {cause}")
        with locked(path):
            done = _complete(path, lay_out_study(path, cells, workers), failures, report, shop)
    envs: Any = asked.envs
    return replace(done, env=envs, algo=[one for each in asked.algos for one in each])


def resume_study(
    path: Path, setup: Setup, budget: Budget | None, report: bool, shop: Workshop
) -> Study:
    with locked(path):
        folders = [*map(RunFolder.open, runs_in(path))]
        codes = hand_over_code([each.manifest for each in folders], setup)
        for folder, code in zip(folders, codes, strict=True):
            prepare_resume(folder, code.env, code.algo, setup.workers)
        for folder in folders:
            extend_budget(folder, budget)
        done = _complete(path, folders, {}, report, shop)
    return replace(done, env=setup.env, algo=setup.algo)


def _complete(
    path: Path, folders: Sequence[RunFolder], failures: dict[str, str], report: bool, shop: Workshop
) -> Study:
    def note_failure(chore: Chore, error: Exception) -> None:
        name = f"{chore.run.name}, seed {seeds_text(chore.seeds)}"
        failures[name] = describe(error)
        shop.bar.retire(chore.run, chore.seeds[0])
        shop.bar.say(f"{name} failed: {failures[name]}")

    # Seed by seed, so that a study that is stopped has something of every run.
    chores = sorted((c for each in folders for c in chores_left(each)), key=lambda c: c.seeds[0])
    shop.bar.names_runs, runs = True, tuple(each.path for each in folders)
    if chores:
        shop.train(path, chores, note_failure)
    opened = ((str(each.path), each, each.manifest.seeds) for each in folders if report)
    entrants, notes = finished_entrants(opened)
    if not entrants:
        return Study(path, runs, failures)
    shop.bar.say("Comparing the runs")
    return Study(path, runs, failures, compare_entrants(entrants, notes, path / COMPARISON))
