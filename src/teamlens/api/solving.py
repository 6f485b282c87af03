"""`solve`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.request import EnvLike
from teamlens.runs.keys import gather_keys
from teamlens.runs.recipes import EnvRecipe
from teamlens.solvers.value_iteration import Solution, solve_model


@closing_workers()
def solve(
    game: EnvLike,
    *,
    settings: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
) -> Solution:
    """The best that any team can do in a small game, exactly. The arguments are as for `train`."""
    keys = gather_keys(settings, ["env"], Path(config) if config else None)
    recipe = EnvRecipe.checked(game, keys["env"])
    if recipe.blueprint.model is None:
        raise TeamlensError(
            f"{recipe.name} cannot be solved exactly. `pursuit` on a small map can."
        )
    return solve_model(recipe.blueprint.model())
