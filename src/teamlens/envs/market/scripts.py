"""The baselines. They see only the observation, and leave an adversary's seat idle."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import kernel
from teamlens.core.policy import Policy, commit_action
from teamlens.core.routines import Call, run
from teamlens.envs.market.observation import ABOVE_AVERAGE, POSITION, TREND
from teamlens.envs.market.strategies import USUAL_THRESHOLD, bet_on_the_mean, follow_trend
from teamlens.envs.market.world import BUY, HOLD, OVERNIGHT_SHARE, SELL, SIGNAL_MEMORY, Rules

if TYPE_CHECKING:
    from teamlens.envs.market.env import Market

LONG, CASH, MOMENTUM, REVERSION, INFORMED = range(5)
_SIGNALS = np.linspace(-4, 4, 161)
_SWEEPS = 200


class Script(Policy):
    def __init__(self, kind: int, env: "Market") -> None:
        plan = _best_positions(env.rules) if kind == INFORMED else np.zeros((0, 0), np.int64)
        signal = env.spec.features.index("signal") if kind == INFORMED else 0
        self._act = partial(_act, kind, env.rules.traders, plan, signal)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        run(self.acting(batch, seats, decision))

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call]:
        return [partial(self._act, batch, seats, decision)]


def _best_positions(rules: Rules) -> Array:
    """By signal and position + 1, from value iteration: the best rule where the signal is all
    that varies, with no regimes, other traders or changes in volatility."""
    positions = np.arange(-1, 2)
    mean = rules.drift + rules.signal * rules.deviation * (1 - OVERNIGHT_SHARE) ** 0.5 * _SIGNALS
    earned = (
        mean[:, None] * positions - (0.5 + rules.risk_aversion) * (rules.deviation * positions) ** 2
    )
    steps = np.abs(positions[:, None] - positions)
    costs = np.where((steps > 1) | (positions < rules.lowest_position), np.inf, rules.fee * steps)
    moves = np.exp(
        -((_SIGNALS - SIGNAL_MEMORY * _SIGNALS[:, None]) ** 2) / (2 - 2 * SIGNAL_MEMORY**2)
    )
    moves /= moves.sum(axis=1, keepdims=True)
    values = np.zeros_like(earned)
    for _ in range(_SWEEPS):
        choices = (earned + moves @ values)[:, None] - costs
        values = choices.max(axis=2)
    best: Array = choices.argmax(axis=2) - 1
    return best


@kernel
def _act(
    kind: int, traders: int, plan: Array, signal: int, batch: Batch, seats: Mask, decision: Decision
) -> None:
    for lane, agent in np.ndindex(seats.shape):
        if not (seats[lane, agent] and batch.acting[lane, agent]):
            continue
        seen = batch.observations[lane, agent]
        position, wanted = int(seen[POSITION]), int(kind == LONG)
        if agent >= traders:
            wanted = position
        elif kind == MOMENTUM:
            wanted = follow_trend(position, seen[TREND], USUAL_THRESHOLD)
        elif kind == REVERSION:
            wanted = bet_on_the_mean(position, seen[ABOVE_AVERAGE], USUAL_THRESHOLD)
        elif kind == INFORMED:
            place = round((seen[signal] - _SIGNALS[0]) / (_SIGNALS[1] - _SIGNALS[0]))
            wanted = plan[min(max(place, 0), len(plan) - 1), position + 1]
        order = HOLD if wanted == position else BUY if wanted > position else SELL
        commit_action(decision, lane, agent, order)
