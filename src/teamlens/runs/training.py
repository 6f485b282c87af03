"""Starts and continues runs."""

import platform
from importlib.metadata import version

from pydantic import Field

from teamlens.core.settings import Settings, parse_settings
from teamlens.runs.folder import RunFolder
from teamlens.runs.keys import Sections
from teamlens.runs.manifest import LARGEST_SEED, Budget, Manifest
from teamlens.runs.recipes import EnvRecipe, learner_recipes

_RECORDED_PACKAGES = ("teamlens", "numpy", "numba", "jax", "jaxlib", "optax")


class _Seeds(Settings):
    seed: int = Field(ge=0, le=LARGEST_SEED)
    seeds: int = Field(ge=1, le=10_000)


def parse_budget(seconds: float | None, steps: float | None) -> Budget | None:
    if seconds is None and steps is None:
        return None
    return parse_settings(Budget, {"seconds": seconds, "steps": steps}, "")


def plan_run(
    env: str, algo: str | None, keys: Sections, budget: Budget | None, seed: int, seeds: int
) -> Manifest:
    """Check everything that can be checked before a folder is made."""
    count = parse_settings(_Seeds, {"seed": seed, "seeds": seeds}, "")
    recipe = EnvRecipe.checked(env, keys["env"])
    spec = recipe.spec
    learners = learner_recipes(algo or recipe.kind.default_learner, keys["algo"], spec)
    lanes = (
        learner.kind.plan_lanes(spec, spec.teams[team], learner.parsed)
        for team, learner in learners.items()
    )
    return Manifest(
        versions={"python": platform.python_version()}
        | {p: version(p) for p in _RECORDED_PACKAGES},
        env=recipe,
        learners=learners,
        lanes=min(lanes),
        seeds=tuple(range(count.seed, count.seed + count.seeds)),
        budgets=(budget or Budget.model_validate({"steps": recipe.kind.default_steps}),),
        spec=spec,
    )


def prepare_resume(folder: RunFolder, budget: Budget | None) -> None:
    """Check that every seed can go on, then put `budget` in the place of what was left."""
    manifest = folder.manifest
    for seed in manifest.seeds:
        folder.checkpoint(seed)
    if budget is not None:
        folder.save_manifest(manifest.model_copy(update={"budgets": (*manifest.budgets, budget)}))
