"""Finds the script or run that `algo.teacher` names. A run keeps a copy of its teacher."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from teamlens.core.env import PolicyMaker
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.files import user_path
from teamlens.core.learner import TeacherSettings
from teamlens.runs.entrants import open_seeds, read_checkpoints, run_entrant
from teamlens.runs.folder import RunFolder
from teamlens.runs.manifest import Manifest

TEACHERS = "teachers"


def teachers_of(manifest: Manifest, home: Path) -> dict[str, PolicyMaker]:
    """By side. A path counts from `home`."""
    teachers, scripts = {}, manifest.env.blueprint.baselines
    for side, name in _named(manifest):
        if name in scripts:
            teachers[side] = scripts[name]
            continue
        if not (path := home / user_path(name)).exists() and not path.parent.name:
            raise unknown("teacher, as a run folder or script,", name, scripts)
        folder, seeds = open_seeds(path, None)
        if folder.manifest.spec.history and manifest.spec.history:
            raise TeamlensError(f"{name} cannot teach here: it may have seen the test's prices.")
        teachers[side] = run_entrant(name, folder, seeds[:1], manifest.env).policies[seeds[0]]
    return teachers


def copy_teachers(manifest: Manifest, home: Path) -> Manifest:
    """Each teacher's weights go into `home`, as a run of one seed, which the settings then name."""
    learners = dict(manifest.learners)
    for number, (side, name) in enumerate(_named(manifest)):
        if name in manifest.env.blueprint.baselines:
            continue
        source, (seed, *_) = open_seeds(user_path(name), None)
        saved, place = read_checkpoints(source, [seed])[seed], f"{TEACHERS}/{number}"
        spec = source.manifest.spec.model_copy(update={"history": None})  # the last period alone
        alone = source.manifest.model_copy(update={"seeds": (seed,), "together": 1, "spec": spec})
        copy = RunFolder(home / place, alone)
        copy.save_manifest(alone)
        copy.save_cohort(
            alone.cohorts[0], replace(saved, fingerprint=alone.fingerprint(alone.cohorts[0]))
        )
        own = learners[side]
        learners[side] = own.with_settings(teacher=place)
    return manifest.model_copy(update={"learners": learners})


def _named(manifest: Manifest) -> Iterator[tuple[str, str]]:
    for side, recipe in manifest.learners.items():
        if isinstance(recipe.parsed, TeacherSettings) and recipe.parsed.teacher:
            yield side, recipe.parsed.teacher
