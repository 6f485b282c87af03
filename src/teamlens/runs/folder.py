"""A run on disk. `docs/runs.md` describes the files."""

import io
import json
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
from filelock import FileLock, Timeout
from pydantic import ValidationError

from teamlens.core.errors import TeamlensError
from teamlens.core.files import PARTIAL_FILES, write_file, writing
from teamlens.runs.checkpoint import Checkpoint, Position
from teamlens.runs.manifest import Manifest
from teamlens.runs.naming import fresh_path
from teamlens.runs.records import (
    damaged,
    read_record,
    read_saved,
    write_record,
)

MANIFEST, REPORT, CHECKPOINT, CURVE = (
    "run.json",
    "report.html",
    "checkpoint.safetensors",
    "curve.parquet",
)
STUDY, TUNING = "study.json", "tuning.json"
SEED_PREFIX = "seed-"


class RunFolder:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest

    @classmethod
    def open(cls, path: Path) -> Self:
        file = path / MANIFEST
        if not file.exists():
            if any(path.glob(f"{SEED_PREFIX}*/{CHECKPOINT}")):
                raise damaged(file, "it is missing")
            if (path / STUDY).exists():
                raise TeamlensError(
                    f"{path} is a study. Name one of the runs in it, or use `teamlens compare`."
                )
            if (path / TUNING).exists():
                raise TeamlensError(
                    f"{path} holds a search, which repeating its `teamlens tune` command continues."
                )
            if (path.parent / MANIFEST).exists():
                raise TeamlensError(f"{path} is not a whole run. Use its folder, {path.parent}.")
            cause = f"it holds no {MANIFEST}" if path.exists() else "there is no such folder"
            if any(path.glob(f"*/{MANIFEST}")):
                cause += f", and {path / STUDY} is missing. Name one of the runs in it"
            raise TeamlensError(f"{path} is not a run: {cause}.")
        try:
            manifest = Manifest.model_validate(read_record(file))
            manifest.env.kept_in(path)
            return cls(path, manifest)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "contents"
            raise damaged(file, f"{place}: {fault['msg']}") from None
        except ValueError as error:
            raise damaged(file, str(error)) from None

    @classmethod
    @contextmanager
    def create(
        cls, path: Path | None, manifest: Manifest, furnish: Callable[[Manifest, Path], Manifest]
    ) -> Iterator[Self]:
        """Make a run that no other process can train while the context lasts. `furnish` copies in
        what the manifest refers to."""
        path = path or fresh_path(manifest.env.name)
        with locked(path):
            yield cls.lay_out(path, manifest, furnish)

    @classmethod
    def lay_out(
        cls, path: Path, manifest: Manifest, furnish: Callable[[Manifest, Path], Manifest]
    ) -> Self:
        """`create`, for a caller that holds the lock."""
        check_vacant(path)
        folder = cls(path, manifest)
        for key, copy in manifest.env.blueprint.inputs.items():
            write_file(path / copy.place(key), copy.content)
        folder.save_manifest(furnish(manifest, path))
        return folder

    @classmethod
    @contextmanager
    def reopen(cls, path: Path) -> Iterator[Self]:
        """Open a run that no other process can train while the context lasts."""
        cls.open(path)  # first, so that a wrong path is not left with a lock file
        with locked(path):
            yield cls.open(path)

    @property
    def periods(self) -> list["RunFolder"]:
        """Where each period's checkpoints lie, from the first. The last is this folder."""
        earlier = (
            RunFolder(self.path / f"period-{n + 1}", self.manifest.model_copy(update={"period": n}))
            for n in range(self.manifest.spec.periods - 1)
        )
        return [*earlier, self]

    def save_manifest(self, manifest: Manifest) -> None:
        write_record(self.path / MANIFEST, json.loads(manifest.model_dump_json()))
        self.manifest = manifest

    def save_cohort(self, seeds: range, checkpoint: Checkpoint) -> None:
        write_file(self._file(seeds, CHECKPOINT), checkpoint.to_bytes())
        # A copy for other tools. It is never read back, so it cannot disagree with the weights.
        table = io.BytesIO()
        checkpoint.curve.frame(np.repeat(seeds, len(checkpoint.curve))).write_parquet(
            table, compression="lz4"
        )
        write_file(self._file(seeds, CURVE), table.getvalue())

    def checkpoints(self, seeds: Iterable[int]) -> dict[int, Checkpoint]:
        """Those of `seeds` that have begun, each on its own."""
        wanted, found = set(seeds), dict[int, Checkpoint]()
        for cohort in self.manifest.cohorts:
            if not wanted.isdisjoint(cohort) and (saved := self.cohort_checkpoint(cohort)):
                found |= {
                    n: saved.of_seed(n - cohort[0], len(cohort)) for n in cohort if n in wanted
                }
        return found

    def cohort_checkpoint(self, seeds: range) -> Checkpoint | None:
        """None for seeds whose turn has not come yet."""
        file = self._file(seeds, CHECKPOINT)
        if not file.exists():
            if self._file(seeds, CURVE).exists():
                raise damaged(file, "it is missing")
            return None
        try:
            checkpoint = Checkpoint.from_bytes(read_saved(file))
        except ValueError as error:
            raise damaged(file, str(error)) from None
        if checkpoint.fingerprint != self.manifest.fingerprint(seeds):
            raise damaged(file, f"it was trained with other settings than {MANIFEST} gives")
        return checkpoint

    def is_finished(self, position: Position) -> bool:
        is_current = position.budget == len(self.manifest.budgets) - 1
        return is_current and self.manifest.budget.share_spent(*position.spent) >= 1 - 1e-9

    def _file(self, seeds: range, name: str) -> Path:
        last = f"-{seeds[-1]}" * (len(seeds) > 1)
        return self.path / f"{SEED_PREFIX}{seeds[0]}{last}" / name


def resume_command(path: Path) -> str:
    return f"`teamlens resume {shlex.quote(path.as_posix())}`"


def check_vacant(path: Path, but_for: str = "") -> None:
    """`but_for` is the file that marks a folder of the caller's own kind."""
    if (path / MANIFEST).exists() or any(path.glob(f"{SEED_PREFIX}*")):
        raise TeamlensError(
            f"{path} already holds a run. Continue it with {resume_command(path)}, or choose "
            "another --out."
        )
    for name in {REPORT, STUDY, TUNING} - {but_for}:
        if (path / name).exists():
            raise TeamlensError(f"{path} already holds a {name}. Choose another --out.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The runs of a study share its lock, since they may be more than a process can hold open."""
    holder = path.resolve().parent if (path.resolve().parent / STUDY).exists() else path
    # The operating system holds the lock, so a killed process leaves none behind.
    lock = FileLock(holder / ".lock", timeout=0)
    is_ours = (path / MANIFEST).exists() or (path / STUDY).exists()
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise TeamlensError(
                f"Another process is training {path}. Wait for it or stop it; evaluating and "
                "watching the run meanwhile is fine."
            ) from None
    try:
        for leftover in path.glob(f"**/{SEED_PREFIX}*/{PARTIAL_FILES}") if is_ours else ():
            leftover.unlink()
        yield
    finally:
        lock.release()
