"""Starts and continues runs."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from pydantic import Field

from teamlens.core.machine import check_memory
from teamlens.core.settings import Settings, parse_settings
from teamlens.envs.request import FOREIGN_LEARNER, EnvLike
from teamlens.runs.folder import RunFolder
from teamlens.runs.keys import Sections
from teamlens.runs.manifest import LARGEST_SEED, Budget, Manifest
from teamlens.runs.recipes import EnvRecipe, LearnerLike, common_keys, learner_kind, learner_recipes

_RECORDED_PACKAGES = ("teamlens", "numpy", "numba", "jax", "jaxlib", "optax")


class _Seeds(Settings):
    seed: int = Field(ge=0, le=LARGEST_SEED)
    seeds: int = Field(ge=1, le=10_000)


def parse_budget(seconds: float | None, steps: float | None) -> Budget | None:
    if seconds is None and steps is None:
        return None
    return parse_settings(Budget, {"seconds": seconds, "steps": steps}, "")


def plan_run(
    recipe: EnvRecipe,
    algo: LearnerLike | None,
    values: Mapping[str, Any],
    budget: Budget | None,
    seed: int,
    seeds: int,
) -> Manifest:
    """Check everything that can be checked before a folder is made."""
    count = parse_settings(_Seeds, {"seed": seed, "seeds": seeds}, "")
    spec = recipe.spec
    learners = learner_recipes(algo or recipe.blueprint.default_learner, values, recipe.blueprint)
    lanes = min(
        learner.kind.plan_lanes(spec, spec.teams[team], learner.parsed)
        for team, learner in learners.items()
    )
    copies = f"{lanes:,} copies of this environment"
    check_memory(lanes * recipe.blueprint.lane_bytes, copies, "Lower algo.lanes.")
    return Manifest(
        versions={"python": platform.python_version()}
        | {p: version(p) for p in _RECORDED_PACKAGES},
        env=recipe,
        learners=learners,
        lanes=lanes,
        seeds=tuple(range(count.seed, count.seed + count.seeds)),
        budgets=(budget or Budget.model_validate(recipe.blueprint.default_budget),),
        spec=spec,
    )


def plan_from_keys(
    env: EnvLike,
    algo: LearnerLike | None,
    keys: Sections,
    workers: int | None,
    budget: Budget | None = None,
    seed: int = 0,
    seeds: int = 1,
) -> Manifest:
    # Only a foreign environment is asked for a state. Its teams are not known yet, so only the
    # keys that all teams share can ask.
    kind, common = learner_kind(algo or FOREIGN_LEARNER), common_keys(keys["algo"])
    known = {key: each for key, each in common.items() if key in kind.settings_type.model_fields}
    wants_state = kind.uses_state(parse_settings(kind.settings_type, known, "algo."))
    recipe = EnvRecipe.checked(
        env, keys["env"], facts=keys["spec"], workers=workers, wants_state=wants_state
    )
    return plan_run(recipe, algo, keys["algo"], budget, seed, seeds)


def prepare_resume(folder: RunFolder, budget: Budget | None) -> None:
    """Check that every seed can go on, then put `budget` in the place of what was left."""
    manifest = folder.manifest
    for learner in manifest.learners.values():
        _ = learner.parsed
    for seed in manifest.seeds:
        folder.checkpoint(seed)
    if budget is not None:
        folder.save_manifest(manifest.model_copy(update={"budgets": (*manifest.budgets, budget)}))
