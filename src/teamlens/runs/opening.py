"""Opens a run, or one seed of it."""

from collections.abc import Iterable
from os import PathLike, fspath
from pathlib import Path

from teamlens.core.arrays import Tree
from teamlens.core.errors import TeamlensError
from teamlens.core.files import user_path
from teamlens.runs.checkpoint import Checkpoint
from teamlens.runs.folder import MANIFEST, SEED_PREFIX, RunFolder, resume_command
from teamlens.runs.manifest import Manifest
from teamlens.runs.recipes import LearnerLike
from teamlens.runs.setup import Setup
from teamlens.runs.wording import seeds_text


def is_one_seed(path: Path) -> bool:
    return path.name.startswith(SEED_PREFIX) and (path.parent / MANIFEST).exists()


def open_seeds(path: Path, algo: LearnerLike | None) -> tuple[RunFolder, tuple[int, ...]]:
    """A run and its seeds; `RUN/seed-3` stands for that seed alone."""
    folder = RunFolder.open(path.parent if is_one_seed(path) else path)
    folder.manifest = folder.manifest.using(algo)
    if is_one_seed(path):
        return folder, (known_seed(folder, path.name.removeprefix(SEED_PREFIX)),)
    return folder, folder.manifest.seeds


def open_seed(
    run: str | PathLike[str], seed: int | None, algo: LearnerLike | None
) -> tuple[Manifest, int, Tree]:
    """A run's `seed`, by default its first, with the weights of its last period."""
    folder, seeds = open_seeds(user_path(run), Setup(algo=algo).for_team(run).algo)
    chosen = seeds[0] if seed is None else known_seed(folder, seed)
    if chosen not in seeds:
        raise TeamlensError(f"{fspath(run)} is one seed, and not seed {seed}. Name the whole run.")
    return folder.manifest, chosen, read_checkpoints(folder, [chosen])[chosen].weights


def known_seed(folder: RunFolder, seed: int | str) -> int:
    if str(seed) not in map(str, seeds := folder.manifest.seeds):
        raise TeamlensError(f"{folder.path} has no seed {seed}. Its seeds: {seeds_text(seeds)}.")
    return int(seed)


def read_checkpoints(folder: RunFolder, seeds: Iterable[int]) -> dict[int, Checkpoint]:
    """Those of `seeds` that have begun, of which there must be one."""
    if not (found := folder.checkpoints(seeds)):
        raise TeamlensError(
            f"Training was stopped before it began. Start it with {resume_command(folder.path)}."
        )
    return found
