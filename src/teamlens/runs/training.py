"""Starts and continues runs."""

import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from itertools import product
from math import ceil
from typing import Any

from pydantic import Field

from teamlens.core.errors import TeamlensError
from teamlens.core.learner import BoundLearner
from teamlens.core.machine import check_memory, usable_cores
from teamlens.core.settings import Settings, parse_settings
from teamlens.core.spec import Spec
from teamlens.envs import ENVIRONMENTS
from teamlens.envs.opening import env_name, is_matrix, is_trusted
from teamlens.envs.request import FOREIGN_LEARNER, EnvLike
from teamlens.runs.compatibility import check_fit
from teamlens.runs.folder import RunFolder
from teamlens.runs.keys import Sections
from teamlens.runs.manifest import LARGEST_SEED, Budget, Manifest, trains_bound
from teamlens.runs.recipes import EnvRecipe, LearnerLike, LearnerRecipe, each_learner, learner_kind
from teamlens.runs.sides import common_keys, learner_recipes
from teamlens.runs.teachers import teachers_of

_RECORDED_PACKAGES = ("teamlens", "numpy", "numba", "jax", "jaxlib", "optax")
_MOST_COHORT_SEATS = 4096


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
    if recipe.blueprint.untrainable:
        raise TeamlensError(recipe.blueprint.untrainable)
    learners = learner_recipes(algo or recipe.blueprint.default_learner, values, recipe.blueprint)
    lanes = _plan_lanes(spec, learners)
    copies = f"{lanes:,} copies of this environment"
    check_memory(lanes * recipe.blueprint.lane_bytes, copies, "Lower algo.lanes.")
    return Manifest(
        versions=_versions(),
        env=recipe,
        learners=learners,
        lanes=lanes,
        together=min(seeds_together(spec, learners, lanes), ceil(count.seeds / usable_cores())),
        seeds=tuple(range(count.seed, count.seed + count.seeds)),
        budgets=(budget or usual_budget(recipe, learners),),
        spec=spec,
    )


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {p: version(p) for p in _RECORDED_PACKAGES}


def usual_budget(recipe: EnvRecipe, learners: Mapping[str, LearnerRecipe]) -> Budget:
    usual = dict(recipe.blueprint.default_budget)
    if recipe.spec.is_bound and "steps" in usual:
        usual["steps"] = max(usual["steps"], *(each.kind.least_steps for each in learners.values()))
    return Budget.model_validate(usual)


def seeds_together(spec: Spec, learners: Mapping[str, LearnerRecipe], lanes: int) -> int:
    """The most to train at once."""
    if not trains_bound(spec, learners):
        return 1
    wishes = (
        each.kind.most_seeds(spec, each.agents, each.parsed)
        for each in learners.values()
        if issubclass(each.kind, BoundLearner)
    )
    return min(max(1, _MOST_COHORT_SEATS // (lanes * len(spec.agents))), *wishes)


def _plan_lanes(spec: Spec, learners: Mapping[str, LearnerRecipe]) -> int:
    # A table can learn from any number of lanes, so a network's wish comes first.
    return min(
        (issubclass(each.kind, BoundLearner), each.kind.plan_lanes(spec, each.agents, each.parsed))
        for each in learners.values()
    )[1]


def plan_from_keys(
    env: EnvLike,
    algo: LearnerLike | None,
    keys: Sections,
    workers: int | None,
    budget: Budget | None = None,
    seed: int = 0,
    seeds: int = 1,
    opened: dict[str, EnvRecipe] | None = None,
) -> Manifest:
    """`opened` keeps the recipes of this `env` between calls, since opening one can be slow."""
    # Only a foreign environment is asked for a state. Its teams are not known yet, so only the
    # keys that all teams share can ask.
    common, wants_state = common_keys(keys["algo"]), False
    is_compiled = is_matrix(env) or (isinstance(env, str) and env in ENVIRONMENTS.paths)
    for kind in () if is_compiled else map(learner_kind, each_learner(algo or FOREIGN_LEARNER)):
        known = {k: v for k, v in common.items() if k in kind.settings_type.model_fields}
        wants_state |= kind.uses_state(parse_settings(kind.settings_type, known, "algo."))
    opened, asked = {} if opened is None else opened, repr((keys["env"], keys["spec"], wants_state))
    if asked not in opened:
        opened[asked] = EnvRecipe.checked(
            env, keys["env"], facts=keys["spec"], workers=workers, wants_state=wants_state
        )
    return plan_run(opened[asked], algo, keys["algo"], budget, seed, seeds)


def prepare_resume(
    folder: RunFolder, env: EnvLike | None, algo: LearnerLike | None, workers: int | None
) -> None:
    """Hand a saved run its code, and check that every seed can go on."""
    own = folder.manifest.env
    if env is not None and is_trusted(own.name) and env_name(env) != own.name:
        raise TeamlensError(
            f"{folder.path} was trained on {own.name!r} and cannot go on with {env_name(env)!r}."
        )
    for period, cohort in product(folder.periods, folder.manifest.cohorts):
        period.cohort_checkpoint(cohort)  # which tells of damage before it looks like a misfit
    recipe = own.again(env, workers)
    if recipe.spec.payoffs != folder.manifest.spec.payoffs:
        raise TeamlensError(f"{folder.path} was trained on other payoffs. Leave out --env.")
    folder.manifest = folder.manifest.using(algo).model_copy(update={"env": recipe})
    check_fit(folder.manifest, recipe.spec)
    for learner in folder.manifest.learners.values():
        _ = learner.parsed
    teachers_of(folder.manifest, folder.path)


def extend_budget(folder: RunFolder, budget: Budget | None) -> None:
    """It takes the place of what was left."""
    if budget is not None:
        budgets = (*folder.manifest.budgets, budget)
        folder.save_manifest(folder.manifest.model_copy(update={"budgets": budgets}))
