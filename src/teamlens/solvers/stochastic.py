"""Equilibria of stochastic games, by value iteration with a stage solver (Shapley, 1953)."""

from math import ceil, log
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.game import ENDED, Branches, Game
from teamlens.core.kernels import inlined, kernel, unsigned
from teamlens.core.streams import Key
from teamlens.solvers.stage.game import Stage, arrange
from teamlens.solvers.stage.methods import Method, solve_stage, stage_for
from teamlens.solvers.stage.nash import Nash
from teamlens.solvers.stage.team import Team
from teamlens.solvers.stage.zero_sum import friends_first

_PRECISION = 1e-11
"""Of the largest reward."""


class Patience(NamedTuple):
    gamma: float
    sweeps: int
    enough: float
    """A change in values that is too small to sweep again for."""


def patience_for(game: Game) -> Patience:
    sweeps = 1 if game.is_static else ceil(log(_PRECISION * (1 - game.gamma), game.gamma))
    return Patience(float(game.gamma), sweeps, float(_PRECISION * abs(game.branches.rewards).max()))


def equilibrium_play(game: Game) -> Array:
    """By state: the chance of each joint action. In a general-sum game of several states, the
    iteration need not settle, so the caller must check the result."""
    players = len(game.players)
    methods: dict[str, Method] = {
        "common-payoff": Team(np.arange(players)),
        "zero-sum": friends_first(players, [0]),
        "general-sum": Nash(),
    }
    return _solved(game, methods[game.stakes], np.arange(players))[0]


def security_level(game: Game, player: int) -> float:
    """The most that `player` can be sure of, whatever the others do together."""
    method = friends_first(len(game.players), [player])
    return float(game.start @ _solved(game, method, np.array([player]))[1][:, 0])


def _solved(game: Game, method: Method, paid: Array) -> tuple[Array, Array]:
    states, stage = len(game.start), stage_for(game.sizes, method)
    play, values = np.zeros((states, len(stage.cells))), np.zeros((states, len(paid)))
    _iterate(game.branches, game.legal, patience_for(game), stage, method, paid, play, values)
    return play, values


@inlined
def backed_up(branches: Branches, cell: int, player: int, gamma: float, values: Array) -> float:
    """The worth of a state and joint action, given the `values` of states."""
    worth = 0.0
    for branch in range(unsigned(branches.first[cell]), unsigned(branches.first[cell + 1])):
        successor = branches.successor[branch]
        future = 0.0 if successor == ENDED else gamma * values[unsigned(successor)]
        worth += branches.chance[branch] * (branches.rewards[branch, player] + future)
    return worth


@kernel
def _iterate(
    branches: Branches,
    legal: Mask,
    patience: Patience,
    stage: Stage,
    method: Method,
    paid: Array,
    play: Array,
    values: Array,
) -> None:
    for _ in range(patience.sweeps):
        change = 0.0
        for state in range(len(play)):
            count = arrange(stage, legal[state], method.order)
            for place, cell in np.ndindex(len(paid), count):
                index, own = state * play.shape[1] + stage.cells[cell], values[:, place]
                worth = backed_up(branches, index, int(paid[place]), patience.gamma, own)
                stage.payoffs[place, cell] = worth
            if not solve_stage(method, stage, count, 0, Key(0)):
                continue
            for place in range(len(paid)):
                value = 0.0
                for cell in range(count):
                    play[state, stage.cells[cell]] = stage.chances[cell]
                    value += stage.chances[cell] * stage.payoffs[place, cell]
                change, values[state, place] = max(change, abs(value - values[state, place])), value
        if change <= patience.enough:
            return
