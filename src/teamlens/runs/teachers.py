"""Finds the script or run that `algo.teacher` names. A run keeps a copy of its teacher."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from teamlens.core.arrays import flatten
from teamlens.core.env import PolicyMaker
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.files import user_path
from teamlens.core.learner import TeacherSettings
from teamlens.runs.checkpoint import Checkpoint, checksum
from teamlens.runs.entrants import run_entrant
from teamlens.runs.folder import RunFolder
from teamlens.runs.manifest import Manifest
from teamlens.runs.naming import slug
from teamlens.runs.opening import open_seeds, read_checkpoints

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
    for _, place, source, seed, saved in _trained_teachers(manifest):
        spec = source.spec.model_copy(update={"history": None})  # the last period alone
        alone = source.model_copy(
            update={"seeds": (seed,), "together": 1, "added_from": (), "spec": spec}
        )
        copy, (seeds,) = RunFolder(home / place, alone), alone.cohorts
        copy.save_manifest(alone)
        copy.save_cohort(seeds, replace(saved, fingerprint=alone.fingerprint(seeds)))
    return naming_copies(manifest)


def naming_copies(manifest: Manifest) -> Manifest:
    """As a run saves it."""
    learners = dict(manifest.learners)
    for side, place, *_ in _trained_teachers(manifest):
        learners[side] = learners[side].with_settings(teacher=place)
    return manifest.model_copy(update={"learners": learners})


def _trained_teachers(manifest: Manifest) -> Iterator[tuple[str, str, Manifest, int, Checkpoint]]:
    """The copy's place holds a checksum, so that two teachers never pass for one."""
    for side, name in _named(manifest):
        if name not in manifest.env.blueprint.baselines:
            source, (seed, *_) = open_seeds(user_path(name), None)
            saved = read_checkpoints(source, [seed])[seed]
            stem = f"{slug(source.path.resolve().name)[:15]}-{checksum(flatten(saved.weights)):08x}"
            yield side, f"{TEACHERS}/{stem}", source.manifest, seed, saved


def _named(manifest: Manifest) -> Iterator[tuple[str, str]]:
    for side, recipe in manifest.learners.items():
        if isinstance(recipe.parsed, TeacherSettings) and recipe.parsed.teacher:
            yield side, recipe.parsed.teacher
