"""`solve`."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.request import EnvLike
from teamlens.runs.keys import gather_keys
from teamlens.runs.recipes import EnvRecipe
from teamlens.solvers.equilibria import GameSolution, solve_game
from teamlens.solvers.value_iteration import Solution, solve_model


@closing_workers()
def solve(
    game: EnvLike,
    *,
    settings: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
) -> GameSolution | Solution:
    """The equilibria and value of a classical game, or the best chance of a capture in a small
    pursuit. The arguments are as for `train`."""
    keys = gather_keys(settings, ["env"], config)
    recipe = EnvRecipe.checked(game, keys["env"])
    if recipe.blueprint.game:
        return solve_game(recipe.blueprint.game())
    if recipe.blueprint.model is None:
        raise TeamlensError(
            f"{recipe.name} cannot be solved exactly. A classical game such as `soccer` can, as "
            "can a .nfg file and `pursuit` on a small map."
        )
    return solve_model(recipe.blueprint.model())
