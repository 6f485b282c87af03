"""Turns rules in plain Python into a `Game`."""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from teamlens.core.game import ENDED, Branches, Game

State: TypeAlias = tuple[int, ...]


class Result(NamedTuple):
    chance: float
    state: State | None
    """None where the game ends."""
    rewards: tuple[float, ...]
    outcome: int = 1


def stochastic_game(
    players: tuple[str, ...],
    actions: tuple[str, ...],
    start: Mapping[State, float],
    step: Callable[[State, tuple[int, ...]], Iterable[Result]],
    gamma: float,
    outcomes: tuple[str, ...],
    is_legal: Callable[[State, int, int], bool] = lambda state, player, action: True,
) -> Game:
    """Every state that can be reached. All players observe its number, and then the state."""
    states, first, rows = list(start), [0], []
    numbers: dict[State | None, int] = {None: ENDED} | {each: n for n, each in enumerate(states)}
    for state in states:  # which grows meanwhile
        for joint in product(range(len(actions)), repeat=len(players)):
            merged: dict[tuple[int, tuple[float, ...], int], float] = {}
            for chance, successor, rewards, outcome in step(state, joint):
                if successor not in numbers and successor is not None:
                    numbers[successor] = len(states)
                    states.append(successor)
                key = numbers[successor], rewards, outcome
                merged[key] = merged.get(key, 0.0) + chance
            rows += [(chance, *key) for key, chance in merged.items() if chance]
            first.append(len(rows))
    kinds = (float, np.int64, float, np.int64)
    columns = map(np.array, zip(*rows, strict=True), kinds)
    seen = np.column_stack([range(len(states)), states]).astype(np.float32)
    choices = list(product(states, range(len(players)), range(len(actions))))
    return Game(
        players=players,
        actions=(actions,) * len(players),
        branches=Branches(np.array(first), *columns),
        start=np.array([start.get(state, 0.0) for state in states]),
        legal=np.reshape([is_legal(*each) for each in choices], (len(states), len(players), -1)),
        observations=np.repeat(seen[:, None], len(players), axis=1),
        gamma=gamma,
        outcomes=outcomes,
    )
