"""A correlated equilibrium of a stage game, under Greenwald and Hall's four objectives."""

from math import prod
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.game import TOLERANCE
from teamlens.core.kernels import called, inlined, signed
from teamlens.core.streams import Key
from teamlens.solvers.stage.game import Stage, extent, play_only
from teamlens.solvers.stage.nash import NONE, best_pure, total_payoff
from teamlens.solvers.stage.pivoting import (
    BOUND,
    FIRST_COLUMN,
    FIRST_ROW,
    GAIN,
    begin,
    maximise,
    read_mixture,
)

OBJECTIVES = ("utilitarian", "egalitarian", "republican", "libertarian")
UTILITARIAN, EGALITARIAN, REPUBLICAN, LIBERTARIAN = range(4)


class Correlated(NamedTuple):
    """Raises the players' total, the least or the most of their payoffs, or the solver's own."""

    order: Array
    objective: int = UTILITARIAN

    def program_size(self, sizes: tuple[int, ...]) -> tuple[int, int]:
        return 1 + sum(size * (size - 1) + 1 for size in sizes), prod(sizes) + 1


def correlated(method: Correlated, stage: Stage, count: int, player: int, luck: Key) -> bool:
    objective = method.objective
    if objective == UTILITARIAN and _plays_best_pure(stage, count):
        return True
    if objective == REPUBLICAN:
        objective, most = signed(LIBERTARIAN), -np.inf
        for each in range(len(stage.sizes)):
            if _solve(stage, count, objective, each) and _value(stage, count, each) > most:
                player, most = each, _value(stage, count, each)
    return _solve(stage, count, objective, player)


@inlined
def _plays_best_pure(stage: Stage, count: int) -> bool:
    """Most stage games have a pure equilibrium that no mixture can beat."""
    pure = best_pure(stage, count)
    for cell in range(count):
        if pure == NONE or total_payoff(stage, cell) > total_payoff(stage, pure):
            return False
    play_only(stage, count, pure)
    return True


@inlined
def _value(stage: Stage, count: int, player: int) -> float:
    value = 0.0
    for cell in range(count):
        value += stage.chances[cell] * stage.payoffs[player, cell]
    return value


@called
def _solve(stage: Stage, count: int, objective: int, player: int) -> bool:
    """The variables are the chances, and the least payoff. With payoffs shifted above 0, "at most
    1" will do for the chances' sum, so all zeros is a feasible start."""
    tableau, players = stage.tableaus[0], len(stage.sizes)
    low, high = np.inf, -np.inf
    for payoffs in stage.payoffs:
        least, span = extent(payoffs[:count])
        low, high = min(low, least), max(high, least + span)
    incentives = _write_incentives(stage, count, tableau[FIRST_ROW:, FIRST_COLUMN:])
    rows = incentives + 1 + players * (objective == EGALITARIAN)
    begin(tableau, rows, count + 1, count + 1, 0)
    gains, others = tableau[GAIN, FIRST_COLUMN:], tableau[FIRST_ROW + incentives :, FIRST_COLUMN:]
    tableau[FIRST_ROW:, BOUND], tableau[FIRST_ROW + incentives, BOUND] = 0, 1
    gains[:count], gains[count] = 0, objective == EGALITARIAN
    others[0, :count], others[0, count] = 1, 0
    for each in range(players):
        is_counted = objective == UTILITARIAN or (objective == LIBERTARIAN and each == player)
        for cell in range(count):
            scaled = 1 + (stage.payoffs[each, cell] - low) / (high - low)
            gains[cell] += is_counted * scaled
            others[1 + each, cell], others[1 + each, count] = -scaled, 1
    if not maximise(tableau, rows, count + 1):
        return False
    read_mixture(tableau, rows, 0, stage.chances[:count])
    lines = tableau[FIRST_ROW:, FIRST_COLUMN:]
    for line in lines[: _write_incentives(stage, count, lines)]:
        gain = 0.0
        for cell in range(count):
            gain += line[cell] * stage.chances[cell]
        if not gain <= TOLERANCE:
            return False
    return True


@called
def _write_incentives(stage: Stage, count: int, lines: Array) -> int:
    """A line for each player, advised action and other action: what the change would gain."""
    written, stride = 0, count
    for player, size in enumerate(stage.sizes):
        payoffs, stride = stage.payoffs[player, :count], stride // size
        scale = 1 / extent(payoffs)[1]
        for advised, other in np.ndindex(size, size):
            line, is_tempting = lines[written, : count + 1], False
            line[:] = 0
            for block in range(advised * stride, count, size * stride):
                for cell in range(block, block + stride):
                    gain = (payoffs[cell + (other - advised) * stride] - payoffs[cell]) * scale
                    # Gains too small to matter would only make for tiny pivots.
                    line[cell] = gain if abs(gain) > TOLERANCE / 2 else 0
                    is_tempting |= line[cell] > 0
            written += is_tempting
    return written
