"""AWESOME: adapt when everybody is stationary, otherwise move to equilibrium."""

import math
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.kernels import Record, called, inlined, kernel, signed
from teamlens.core.profile import Profile
from teamlens.core.streams import uniform
from teamlens.learners.tabular.learner import ACTIONS, BELIEFS
from teamlens.learners.tabular.lessons import Lesson, own_luck
from teamlens.learners.tabular.rules.known_payoffs import (
    Matrix,
    MatrixLearner,
    equilibrium_of,
    expected_values,
)
from teamlens.learners.tabular.settings import TableSettings
from teamlens.solvers.stage.game import extent

_EPOCH, _ROUNDS, _LENGTH, _OFF_EQUILIBRIUM = range(4)
"""The last counts the epochs since the players were seen to leave the equilibrium."""


@kernel
def _count(
    lesson: Lesson,
    game: Matrix,
    nash: Array,
    tolerance: float,
    room: Array,
    policy: Array,
    counts: Array,
    beliefs: Array,
    clock: Array,
) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        now = clock[step.row]
        for agent, action in enumerate(game.joint.parts[step.joint]):
            counts[step.row, agent * nash.shape[1] + action] += 1
        now[_ROUNDS] += 1
        if now[_ROUNDS] >= now[_LENGTH]:
            drift = astray = 0.0
            for agent, action in np.ndindex(nash.shape):
                cell = step.row, agent * nash.shape[1] + action
                room[agent, action] = share = counts[cell] / now[_ROUNDS]
                drift = max(drift, abs(share - beliefs[cell]))
                astray = max(astray, abs(share - nash[agent, action]))
                beliefs[cell], counts[cell] = share, 0
            limit = tolerance / 2 ** now[_EPOCH]
            _end_epoch(lesson, game, step, nash, room, drift, astray, limit, policy[step.row], now)
            now[_ROUNDS], now[_LENGTH] = 0, _length(game.joint.sizes, tolerance, now[_EPOCH])


@called
def _end_epoch(
    lesson: Lesson,
    game: Matrix,
    step: Record,
    nash: Array,
    shares: Array,
    drift: float,
    astray: float,
    limit: float,
    own: Array,
    now: Array,
) -> None:
    """Every test covers all players, oneself too, so that all restart together."""
    now[_EPOCH] += 1
    if now[_OFF_EQUILIBRIUM] > 1 and drift > 2 * limit:
        now[_EPOCH] = now[_OFF_EQUILIBRIUM] = 0
        for action in range(step.actions):
            own[action] = nash[step.agent, action]
    elif now[_OFF_EQUILIBRIUM]:
        now[_OFF_EQUILIBRIUM] += 1
        payoffs, values, best, earned = game.payoffs[step.agent], lesson.spare[0], 0, 0.0
        expected_values(payoffs, game.joint, step.agent, shares, values)
        for action in range(signed(step.actions)):
            best, earned = (
                action if values[action] > values[best] else best,
                earned + own[action] * values[action],
            )
        if values[best] > earned + shares.size * extent(payoffs)[1] * limit:
            _commit(own, best)
    elif astray > limit:
        now[_OFF_EQUILIBRIUM] = 1
        _commit(own, int(step.actions * uniform(own_luck(step), 0)))


@inlined
def _commit(own: Array, choice: int) -> None:
    for action in range(len(own)):
        own[action] = action == choice


def _epoch_length(sizes: Array, tolerance: float, epoch: float) -> float:
    """By Chebyshev's inequality, long enough that steady players may never fail a test."""
    risk = 1 - 2 ** (-1 / (epoch + 1) ** 2)
    return float(math.ceil(sizes.sum() / (risk * (tolerance / 2**epoch) ** 2)))


_length = inlined(_epoch_length)


class AwesomeSettings(TableSettings):
    tolerance: float = Field(
        0.5,
        ge=0.001,
        le=1,
        description="How far play may be from the equilibrium at first. It halves each epoch.",
    )


class Awesome(MatrixLearner):
    """Best-responds to opponents who keep still, and otherwise plays a Nash equilibrium."""

    profile = Profile(
        is_static=True,
        awareness="aware",
        knows="the game",
        observes=("actions",),
        paper="Conitzer and Sandholm, 2007",
    )
    settings_type, least_steps = AwesomeSettings, 2_000_000
    tables: ClassVar = {"policy": ACTIONS, "counts": BELIEFS, "beliefs": BELIEFS, "clock": 4}
    rule = _count

    def constants(self) -> tuple[Any, ...]:
        self._nash = equilibrium_of(self.spec)
        return (*super().constants(), self._nash, float(self.settings.tolerance), 0 * self._nash)

    def prepare(self) -> None:
        tables, agents = self.store.tables, self.index.members["agent"]
        tables["policy"][:-1] = np.tile(self._nash[agents], (len(self.seeds), 1))
        tables["clock"][:, _LENGTH] = _epoch_length(
            np.array(self.spec.sizes), self.settings.tolerance, 0
        )
