"""Lenient Q-learning, in the form LMRL2."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.game import ENDED
from teamlens.core.kernels import inlined, kernel
from teamlens.core.profile import Profile
from teamlens.core.streams import uniform
from teamlens.learners.tabular.acting import GREEDY, MIXED, weigh_values
from teamlens.learners.tabular.learner import ACTIONS, TableLearner
from teamlens.learners.tabular.lessons import Lesson, own_luck, q_error
from teamlens.learners.tabular.settings import SharingSettings, UpdateSettings

_GREEDY_BELOW, _DIFFUSION = 2.0, 0.1


class _Leniency(NamedTuple):
    leniency: float
    heat: float
    decay: float
    softness: float


@kernel
def _lenient(lesson: Lesson, rates: _Leniency, q: Array, cooled: Array, policy: Array) -> None:
    """An action's temperature is `heat` less what it has `cooled`."""
    for step in lesson.steps[: lesson.filled[0]]:
        cell, error = (step.row, step.action), q_error(q, step, lesson)
        heat = rates.heat - cooled[cell]
        if lesson.visits[cell] == 1:
            q[cell] += error
        elif error >= 0 or uniform(own_luck(step), 0) >= math.exp(-1 / (rates.leniency * heat)):
            q[cell] += step.lr * error
        if step.next_row != ENDED:
            heat += _DIFFUSION * (rates.heat - _mean(cooled[step.next_row, : step.actions]) - heat)
        cooled[cell] = rates.heat - rates.decay * heat
        legal = lesson.offered[step.lane, step.agent, step.first : step.first + step.actions]
        untried = 0
        for action in range(step.actions):
            policy[step.row, action] = legal[action] and lesson.visits[step.row, action] == 0
            untried += policy[step.row, action] > 0
        if not untried:
            mean = rates.heat - _mean(cooled[step.row, : step.actions])
            temperature = rates.softness * mean if mean >= _GREEDY_BELOW else 0.0
            weigh_values(q[step.row], legal, len(legal), temperature, policy[step.row])


@inlined
def _mean(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


class LenientSettings(SharingSettings, UpdateSettings):
    leniency: float = Field(
        100.0,
        gt=0,
        description="θ: bad news is ignored with chance exp(−1 / (θ × temperature)). No one value "
        "suits every game.",
    )
    heat: float = Field(50.0, gt=0, description="Each action's first temperature.")
    decay: float = Field(0.995, gt=0, le=1, description="What a visit multiplies it by.")
    softness: float = Field(1.0, gt=0, description="ω: the softmax's temperature over the state's.")


class LenientQ(TableLearner):
    """Forgives bad news at first, and less with each visit."""

    profile = Profile(task="cooperative", paper="Wei and Luke, 2016")
    settings_type, least_steps = LenientSettings, 4_000
    usual: ClassVar[Mapping[str, Any]] = {
        "lr_schedule": "constant",
        "epsilon_start": 0,
        "epsilon_end": 0,
    }
    tables: ClassVar = dict.fromkeys(("q", "cooled", "policy"), ACTIONS)
    rule, acts_on, manner, ends_on = _lenient, "policy", MIXED, ("q", GREEDY)
    starts_at_initial, needs_offered = ("q",), True

    def constants(self) -> tuple[Any, ...]:
        return (_Leniency(*(float(getattr(self.settings, name)) for name in _Leniency._fields)),)
