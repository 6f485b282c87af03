"""The built-in environments."""

from typing import TYPE_CHECKING

from teamlens.core.registry import Registry

if TYPE_CHECKING:  # worker processes import this package, and have no need of Numba
    from teamlens.envs.compiled import CompiledEnv

ENVIRONMENTS: "Registry[CompiledEnv]" = Registry(
    "environment",
    {
        "kaz": "teamlens.envs.kaz.env:Kaz",
        "spread": "teamlens.envs.spread.env:Spread",
        "pursuit": "teamlens.envs.pursuit.grid.env:Pursuit",
        "pursuit-continuous": "teamlens.envs.pursuit.continuous.env:ContinuousPursuit",
    },
)
