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
        "market": "teamlens.envs.market.env:Market",
        "climbing": "teamlens.envs.games.matrices:Climbing",
        "penalty": "teamlens.envs.games.matrices:Penalty",
        "matching-pennies": "teamlens.envs.games.matrices:MatchingPennies",
        "rps": "teamlens.envs.games.matrices:Rps",
        "shapley": "teamlens.envs.games.matrices:Shapley",
        "tricky": "teamlens.envs.games.matrices:Tricky",
        "prisoners-dilemma": "teamlens.envs.games.matrices:PrisonersDilemma",
        "chicken": "teamlens.envs.games.matrices:Chicken",
        "stag-hunt": "teamlens.envs.games.matrices:StagHunt",
        "matrix": "teamlens.envs.games.own_matrix:OwnMatrix",
        "boutilier": "teamlens.envs.games.boutilier:Boutilier",
        "soccer": "teamlens.envs.games.soccer:Soccer",
        "grid-game-1": "teamlens.envs.games.grid_games:GridGame1",
        "grid-game-2": "teamlens.envs.games.grid_games:GridGame2",
        "sysadmin": "teamlens.envs.games.sysadmin:SysAdmin",
    },
)
