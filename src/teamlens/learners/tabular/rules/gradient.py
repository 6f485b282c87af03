"""Gradient ascent on one's own expected payoff, against the strategy that the others now play."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.kernels import Record, inlined, kernel
from teamlens.core.profile import Profile
from teamlens.core.spec import Spec
from teamlens.learners.tabular.learner import ACTIONS
from teamlens.learners.tabular.lessons import Lesson, row_visits
from teamlens.learners.tabular.rules.known_payoffs import (
    Matrix,
    MatrixLearner,
    equilibrium_of,
    expected_values,
    payoff_range,
)
from teamlens.learners.tabular.settings import StartSettings, TableSettings


@inlined
def _find_gradient(game: Matrix, step: Record, lesson: Lesson) -> None:
    """Into the first spare vector."""
    strategies = lesson.decision.probabilities[step.lane]
    expected_values(game.payoffs[step.agent], game.joint, step.agent, strategies, lesson.spare[0])


@kernel
def _iga(
    lesson: Lesson, game: Matrix, eta: float, losing: float, nash: Array, policy: Array
) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        _find_gradient(game, step, lesson)
        slope, first = lesson.spare[0, 0] - lesson.spare[0, 1], policy[step.row, 0]
        is_winning = (first - nash[step.agent, 0]) * slope > 0
        first = min(max(first + eta * (1.0 if is_winning else losing) * slope, 0.0), 1.0)
        policy[step.row, 0], policy[step.row, 1] = first, 1 - first


@kernel
def _giga(lesson: Lesson, game: Matrix, eta: float, policy: Array) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        _find_gradient(game, step, lesson)
        own, rate = policy[step.row, : step.actions], eta / math.sqrt(row_visits(step, lesson))
        _ascend(own, lesson.spare[0], rate, own)


@kernel
def _giga_wolf(lesson: Lesson, game: Matrix, eta: float, policy: Array, slow: Array) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        _find_gradient(game, step, lesson)
        own, base = policy[step.row, : step.actions], slow[step.row, : step.actions]
        rate, new_base = eta / math.sqrt(row_visits(step, lesson)), lesson.spare[1]
        _ascend(own, lesson.spare[0], rate, own)
        _ascend(base, lesson.spare[0], rate / 3, new_base)
        moved = apart = 0.0
        for action in range(len(own)):
            moved += (new_base[action] - base[action]) ** 2
            apart += (new_base[action] - own[action]) ** 2
        pull = math.sqrt(moved / apart) if moved < apart else 1.0
        for action in range(len(own)):
            own[action] += pull * (new_base[action] - own[action])
            base[action] = new_base[action]


@inlined
def _ascend(start: Array, gradient: Array, rate: float, end: Array) -> None:
    """A step, and then the nearest point of the simplex (Michelot, 1986)."""
    level, kept = -np.inf, 0
    for _ in range(len(start)):
        total, count = 0.0, 0
        for action in range(len(start)):
            point = start[action] + rate * gradient[action]
            total, count = total + point * (point > level), count + (point > level)
        if count == kept:
            break
        level, kept = (total - 1) / count, count
    for action in range(len(start)):
        end[action] = max(start[action] + rate * gradient[action] - level, 0.0)


class GradientSettings(StartSettings, TableSettings):
    eta: float = Field(
        0.001, gt=0, description="The step size. By default it follows the range of the payoffs."
    )


class WolfIgaSettings(GradientSettings):
    losing: float = Field(
        4.0,
        ge=1,
        description="How many times larger the step is while the equilibrium would pay more.",
    )


class _Gradient(MatrixLearner):
    settings_type: ClassVar[type[GradientSettings]] = GradientSettings
    tables: ClassVar = {"policy": ACTIONS}
    eta_times_range: ClassVar[float]

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: Any) -> dict[str, Any]:
        return {"eta": cls.eta_times_range / payoff_range(spec, agents)}

    def constants(self) -> tuple[Any, ...]:
        return (*super().constants(), float(self.settings.eta))

    def prepare(self) -> None:
        for name in self.tables:
            self.start_strategies(name)


_TWO_BY_TWO: dict[str, Any] = {"players": 2, "actions": 2}
_SEES_STRATEGIES: dict[str, Any] = {
    "is_static": True,
    "awareness": "aware",
    "observes": ("strategies",),
}


class Iga(_Gradient):
    """Infinitesimal gradient ascent. Mean payoffs converge, and the strategies may orbit."""

    profile = Profile(
        knows="own payoffs",
        paper="Singh, Kearns and Mansour, 2000",
        **_TWO_BY_TWO,
        **_SEES_STRATEGIES,
    )
    rule, eta_times_range, least_steps = _iga, 0.002, 20_000

    def constants(self) -> tuple[Any, ...]:
        return (*super().constants(), 1.0, np.zeros((2, 2)))


class WolfIga(_Gradient):
    """IGA that hurries while its equilibrium strategy would earn more, and so converges."""

    profile = Profile(
        knows="the game", paper="Bowling and Veloso, 2002", **_TWO_BY_TWO, **_SEES_STRATEGIES
    )
    settings_type = WolfIgaSettings
    rule, eta_times_range, least_steps = _iga, 0.002, 20_000

    def constants(self) -> tuple[Any, ...]:
        return (*super().constants(), float(self.settings.losing), equilibrium_of(self.spec))


class Giga(_Gradient):
    """IGA for any number of actions, with steps that shrink as 1 / √t. It has no regret."""

    profile = Profile(knows="own payoffs", paper="Zinkevich, 2003", **_SEES_STRATEGIES)
    rule, eta_times_range, least_steps = _giga, 0.2, 50_000


class GigaWolf(_Gradient):
    """GIGA drawn towards a slower copy of itself, which damps its orbits."""

    profile = Profile(knows="own payoffs", paper="Bowling, 2004", **_SEES_STRATEGIES)
    tables: ClassVar = {"policy": ACTIONS, "slow": ACTIONS}
    rule, eta_times_range, least_steps = _giga_wolf, 0.2, 50_000
