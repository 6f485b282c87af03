"""One way to call any of the stage solvers. A kernel compiles only the one that it is given."""

from collections.abc import Callable
from typing import Any, TypeAlias

from teamlens.core.kernels import chosen_by_type
from teamlens.solvers.stage.correlated import Correlated, correlated
from teamlens.solvers.stage.game import Stage, empty_stage
from teamlens.solvers.stage.nash import Nash, nash
from teamlens.solvers.stage.team import Team, agree
from teamlens.solvers.stage.zero_sum import Maximin, maximin

Method: TypeAlias = Team | Maximin | Nash | Correlated
"""The first two read one player's payoffs, and the others everyone's. Each has the `order` of
the players for `arrange`."""

solve_stage: Callable[[Any, Stage, int, int, Any], bool] = chosen_by_type(
    {Team: agree, Maximin: maximin, Nash: nash, Correlated: correlated}
)
"""From a method, a stage, its number of cells, the player who solves and a stream of luck: fills
in the chances. False if no solution passed its check."""


def stage_for(sizes: tuple[int, ...], *methods: Method) -> Stage:
    shapes = [method.program_size(sizes) for method in methods]
    return empty_stage(sizes, *map(max, zip(*shapes, strict=True)))
