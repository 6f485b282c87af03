"""One state's matrix game, cut down to the legal actions, with the room to solve it."""

from math import prod
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.game import Joint, joint_actions
from teamlens.core.kernels import inlined, signed, unsigned
from teamlens.solvers.stage.pivoting import empty_tableau


class Stage(NamedTuple):
    joint: Joint
    sizes: Array
    """The number of legal actions, by place in the order given to `arrange`."""
    cells: Array
    """The legal joint actions. Later players in the order vary faster."""
    payoffs: Array
    """By player and place in `cells`."""
    chances: Array
    """The solution, by place in `cells`."""
    mixtures: Array
    tableaus: tuple[Array, Array]


def empty_stage(sizes: tuple[int, ...], rows: int, columns: int) -> Stage:
    """With room for linear programs of so many `rows` and `columns`."""
    count = prod(sizes)
    return Stage(
        joint_actions(sizes),
        np.zeros(len(sizes), np.int64),
        np.zeros(count, np.uint32),
        np.zeros((len(sizes), count)),
        np.zeros(count),
        np.zeros((2, count)),
        (empty_tableau(rows, columns), empty_tableau(columns, rows)),
    )


@inlined
def arrange(stage: Stage, legal: Mask, order: Array) -> int:
    """List the joint actions that are `legal`, which is by player. Returns their number."""
    cells, count = stage.cells, 1
    cells[0] = 0
    for place in range(len(order) - 1, -1, -1):
        player, size, first = order[place], 0, 0
        for action in range(unsigned(stage.joint.sizes[player])):
            if legal[player, action]:
                # The first block is shifted in place, and the later ones are copies of it.
                shift = (action - first) * stage.joint.strides[player]
                first = first if size else signed(action)
                for cell in range(unsigned(count)):
                    cells[unsigned(size * count + cell)] = cells[cell] + shift
                size += 1
        stage.sizes[place], count = size, count * size
    return count


@inlined
def extent(values: Array) -> tuple[float, float]:
    """The lowest, and the range; 1 in place of a range of 0."""
    low, high = np.inf, -np.inf
    for value in values:
        low, high = min(low, value), max(high, value)
    return low, high - low if high > low else 1.0


@inlined
def play_apart(stage: Stage, rows: int, columns: int) -> None:
    """Make the solution that of two sides that draw from their `mixtures` independently."""
    for row in range(unsigned(rows)):
        for column in range(unsigned(columns)):
            chance = stage.mixtures[0, row] * stage.mixtures[1, column]
            stage.chances[unsigned(row * columns + column)] = chance


@inlined
def play_only(stage: Stage, count: int, chosen: int) -> None:
    for cell in range(count):
        stage.chances[cell] = cell == chosen
