"""Exploration and learning rates, as they change over the budget."""

import math
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.kernels import inlined, kernel
from teamlens.core.settings import Settings
from teamlens.learners.exploration import falling_epsilon
from teamlens.learners.tabular.settings import SCHEDULES

FALLING, CONSTANT, GEOMETRIC, VISITS = range(len(SCHEDULES))
_LOG_LAST_SHARE = math.log(0.01)
_RATES = np.dtype([(name, float) for name in ("epsilon", "temperature", "lr", "floor", "adapt")])
_epsilon = inlined(falling_epsilon)


class Schedule(NamedTuple):
    """The defaults are those of a learner that has no such setting."""

    epsilon_start: float = 0.0
    epsilon_end: float = 0.0
    exploration: float = 1.0
    temperature_start: float = 1.0
    temperature_end: float = 1.0
    cooling: float = 0.0
    lr: float = 0.0
    lr_schedule: int = CONSTANT
    adapt: float = 0.0


def schedule_for(settings: Settings) -> Schedule:
    given = settings.model_dump()
    unused = (
        ("epsilon_start", "epsilon_end") if given.get("explore") == "boltzmann" else ("cooling",)
    )
    rates = {n: given[n] for n in Schedule._fields if n in given and n not in unused}
    kind = SCHEDULES.index(rates.pop("lr_schedule", "constant"))
    return Schedule(**{name: float(value) for name, value in rates.items()}, lr_schedule=kind)


def empty_rates() -> Array:
    """One record. The learning rate is `lr`, or `floor` / visits if that is more."""
    return np.zeros(1, _RATES)


@kernel
def set_rates(schedule: Schedule, remaining: Array, rates: Array) -> None:
    left, now, kind = remaining[0], rates[0], schedule.lr_schedule
    now.epsilon = _epsilon(schedule.epsilon_start, schedule.epsilon_end, schedule.exploration, left)
    warmth = math.exp(schedule.cooling * (left - 1)) if schedule.cooling else 1.0
    last = schedule.temperature_end
    now.temperature = last + warmth * (schedule.temperature_start - last)
    share = math.exp(_LOG_LAST_SHARE * (1 - left)) if kind == GEOMETRIC else 1.0
    now.lr = schedule.lr * (left if kind == FALLING else 0.0 if kind == VISITS else share)
    now.floor, now.adapt = kind in (FALLING, VISITS), schedule.adapt
