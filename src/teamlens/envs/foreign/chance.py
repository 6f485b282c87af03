"""Gives each instance its own global random generators, for environments that draw from those."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def global_states() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()


def are_same(first: tuple[Any, Any], second: tuple[Any, Any]) -> bool:
    return first[0] == second[0] and all(map(np.array_equal, first[1], second[1]))


class OwnChance:
    def __init__(self, seed: int) -> None:
        self.states = random.Random(seed).getstate(), np.random.RandomState(seed).get_state()

    @contextmanager
    def in_place(self) -> Iterator[None]:
        others = global_states()
        _install(self.states)
        try:
            yield
        finally:
            self.states = global_states()
            _install(others)


def _install(states: tuple[Any, Any]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])
