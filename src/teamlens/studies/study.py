"""A study on disk: a list of ordinary run folders, which lie beside it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.core.plain import PlainData
from teamlens.runs.folder import MANIFEST, STUDY, RunFolder, check_vacant
from teamlens.runs.manifest import FORMAT, Manifest
from teamlens.runs.records import read_record, write_record
from teamlens.runs.teachers import copy_teachers, naming_copies
from teamlens.runs.training import prepare_resume
from teamlens.studies.grid import Cell

COMPARISON = "comparison"


class _Contents(PlainData):
    format: int = FORMAT
    runs: list[str]


def is_study(path: Path) -> bool:
    return (path / STUDY).exists()


def runs_in(path: Path) -> list[Path]:
    try:
        contents = _Contents.model_validate(read_record(path / STUDY))
    except ValueError:
        raise TeamlensError(
            f"{path / STUDY} is cut short or altered. Its runs can still be named one by one; or "
            "delete it, and repeat the study's command."
        ) from None
    return [run for name in contents.runs if (run := path / Path(name).name).exists()]


def lay_out_study(path: Path, cells: Sequence[Cell], workers: int | None) -> list[RunFolder]:
    """Make the runs that are new, and reopen the others. The caller holds the lock."""
    check_vacant(path, but_for=STUDY)
    plans = {cell.name: cell.plan for cell in cells if isinstance(cell.plan, Manifest)}
    folders = {
        cell.name: _reopened(path / cell.name, cell, plans[cell.name], workers)
        for cell in cells
        if cell.name in plans and (path / cell.name / MANIFEST).exists()
    }
    earlier = [run.name for run in runs_in(path)] if is_study(path) else []
    contents = _Contents(runs=[*dict.fromkeys([*earlier, *plans])])
    write_record(path / STUDY, contents.model_dump())
    for name, folder in folders.items():
        if (seeds := plans[name].seeds) != (own := folder.manifest).seeds:
            grown = {"seeds": seeds, "added_from": (*own.added_from, own.seeds[-1] + 1)}
            folder.save_manifest(own.model_copy(update=grown))
    return [
        folders.get(name) or RunFolder.lay_out(path / name, plan, copy_teachers)
        for name, plan in plans.items()
    ]


def _reopened(path: Path, cell: Cell, plan: Manifest, workers: int | None) -> RunFolder:
    folder = RunFolder.open(path)
    saved = folder.manifest
    can_grow = len(saved.budgets) == 1 and plan.seeds[: len(saved.seeds)] == saved.seeds
    asked = plan.model_copy(update={"seeds": saved.seeds}) if can_grow else plan
    check_unchanged(path, choices_of(saved), choices_of(naming_copies(asked)))
    prepare_resume(folder, cell.env, cell.algo or None, workers)
    return folder


def check_unchanged(path: Path, saved: dict[str, Any], asked: dict[str, Any]) -> None:
    for key in (key for key in saved | asked if saved.get(key) != asked.get(key)):
        before, now = (str(each.get(key, "none"))[:60] for each in (saved, asked))
        raise TeamlensError(
            f"{path} was begun with {key} {before}, not {now}. Repeat the command as it was, or "
            "choose another --out."
        )


def choices_of(manifest: Manifest) -> dict[str, Any]:
    plain = manifest.model_dump(mode="json", include={"env", "learners"})
    return {
        "the environment": manifest.env.name,
        "the seeds": f"{manifest.seeds[0]} to {manifest.seeds[-1]}",
        "a budget of": ", ".join(f"{v:,} {k}" for k, v in manifest.budgets[0] if v),
        "the learners": ", ".join(each.name for each in manifest.learners.values()),
        **json.loads(json.dumps(manifest.env.task_facts)),
        **{f"env.{key}": value for key, value in plain["env"]["settings"].items()},
        **{
            f"algo.{side}.{key}": value
            for side, each in plain["learners"].items()
            for key, value in each["settings"].items()
        },
    }
