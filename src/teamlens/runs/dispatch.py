"""Hands what is left of some runs to workers, and writes what they send back."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.core.machine import free_memory, usable_cores
from teamlens.runs.checkpoint import Checkpoint
from teamlens.runs.folder import RunFolder
from teamlens.runs.manifest import Manifest
from teamlens.runs.progress import Listener, Logger, Progress
from teamlens.runs.replica import Pace, Replica
from teamlens.runs.spending import Job
from teamlens.runs.teachers import teachers_of
from teamlens.runs.workers import Processes, Workers

_MOST_JOBS = 1024
_SECONDS_WORTH_A_PROCESS, _COMPILED_STEP = 12, 3e-6
_PROCESS_BYTES = 700_000_000


@dataclass(frozen=True)
class Chore:
    """The seeds that train together, in one period of a run."""

    run: Path
    folder: RunFolder
    seeds: range


def chores_left(folder: RunFolder) -> list[Chore]:
    """Seed by seed, so that a run that is stopped has some whole ones."""
    chores = []
    for seeds in folder.manifest.cohorts:
        for period in folder.periods:
            saved = period.cohort_checkpoint(seeds)
            if not (saved and period.is_finished(saved.position)):
                chores.append(Chore(folder.path, period, seeds))
    return chores


def local_workers(manifests: Sequence[Manifest], jobs: int | None) -> Workers:
    """For one chore of each manifest. A process takes seconds to start, so brief work gets none."""
    if jobs is not None and not 1 <= jobs <= _MOST_JOBS:
        raise TeamlensError(f"jobs cannot be {jobs}: it must be from 1 to {_MOST_JOBS:,}.")
    size = max(1, min(jobs or usable_cores(), len(manifests)))
    if size == 1 or all(each.is_bound for each in manifests):
        return Workers(size)
    if jobs is None:
        distinct = {id(each): each for each in manifests}.values()
        size = min(size, int(free_memory() // max(map(_bytes_needed, distinct))))
        is_brief = sum(map(_likely_seconds, manifests)) < _SECONDS_WORTH_A_PROCESS
        if size < 2 or is_brief or any(map(_stays_here, distinct)):
            return Workers()
    return Processes(size)


def train_chores(
    chores: Sequence[Chore],
    workers: Workers,
    listener: Listener,
    logger: Logger | None,
    on_failure: Callable[[Chore, Exception], None] | None = None,
) -> None:
    """Without `on_failure`, the first that fails stops the rest."""
    if chores:
        compile_for(workers, chores[0].folder.manifest, chores[0].run)

    def train(chore: Chore) -> None:
        try:
            _train(chore, workers, listener, logger)
        except Exception as error:
            if on_failure is None:
                raise
            with workers.lock:
                on_failure(chore, error)

    workers.map(train, chores)


def compile_for(workers: Workers, manifest: Manifest, home: Path) -> None:
    """Compiling first keeps it from threads, where Ctrl-C could not stop it."""
    if type(workers) is Workers and workers.size > 1:
        seeds, teachers = manifest.cohorts[0][:1], teachers_of(manifest, home)
        with closing(Replica(manifest, seeds, teachers=teachers)) as first:
            first.play(1, Pace(0))


def _train(chore: Chore, workers: Workers, listener: Listener, logger: Logger | None) -> None:
    folder, seeds = chore.folder, chore.seeds
    saved, teachers = folder.cohort_checkpoint(seeds), teachers_of(folder.manifest, chore.run)

    def hear(news: Progress | Checkpoint) -> None:
        nonlocal saved
        if isinstance(news, Progress):
            return listener(news)
        folder.save_cohort(seeds, news)
        before, saved = saved, news
        for row in _new_rows(chore, before, news) if logger else ():
            logger(row)  # type: ignore[misc]
        return None

    def job() -> Job:
        return Job(chore.run, folder.manifest, seeds, saved, teachers)

    try:
        workers.call(job(), hear, job)
    except TeamlensError as error:
        if saved is None:
            raise
        kept = f"The checkpoint at step {saved.position.steps:,} in {folder.path} is intact."
        raise TeamlensError(f"{error} {kept}") from error


def _new_rows(chore: Chore, before: Checkpoint | None, after: Checkpoint) -> list[dict[str, Any]]:
    if not len(after.curve):
        return []
    manifest, rows = chore.folder.manifest, after.curve.since(len(before.curve) if before else 0)
    frame = rows.frame([seed for seed in chore.seeds for _ in range(len(rows))])
    period = {"period": manifest.period_number} if manifest.spec.history else {}
    return [{"run": chore.run, **period, **row} for row in frame.iter_rows(named=True)]


def _likely_seconds(manifest: Manifest) -> float:
    budget = manifest.budget
    return budget.seconds or (budget.steps or 0) * (manifest.spec.step_cost or _COMPILED_STEP)


def _bytes_needed(manifest: Manifest) -> float:
    spec, lanes = manifest.spec, manifest.lanes
    own = (e.kind.bytes_needed(spec, e.agents, e.parsed, lanes) for e in manifest.learners.values())
    return _PROCESS_BYTES + sum(own) + lanes * manifest.env.blueprint.lane_bytes


def _stays_here(manifest: Manifest) -> bool:
    """A GPU is best left to one run, and `--workers 0` asks for no processes."""
    is_debugged = bool(manifest.spec.step_cost) and not manifest.env.blueprint.workers
    return is_debugged or manifest.uses_gpu
