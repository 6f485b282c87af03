"""Adds up each lane's steps into the totals of finished episodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.kernels import kernel
from teamlens.core.spec import Spec


class Totals(NamedTuple):
    """One row per episode."""

    episode: Array
    outcome: Array
    steps: Array
    returns: Array
    """By agent."""
    events: Array
    """By agent and event."""

    def select(self, rows: Array | slice) -> "Totals":
        return Totals(*(column[rows].copy() for column in self))

    def team_returns(self, spec: Spec) -> dict[str, Array]:
        return {team: self.returns[:, agents].sum(axis=1) for team, agents in spec.teams.items()}


def join_totals(parts: Sequence[Totals]) -> Totals:
    return Totals(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


class Tally:
    def __init__(self, spec: Spec, lanes: int) -> None:
        self._lanes = lanes
        self._running = _empty_totals(spec, lanes)
        self._finished, self._count = _empty_totals(spec, 2 * lanes), 0
        self._full: list[Totals] = []

    def add(self, batch: Batch) -> None:
        self._count = _add_step(self._running, batch, self._finished, self._count)
        if self._count > self._lanes:
            self._set_aside()

    def take_finished(self) -> Totals:
        """The episodes that have ended since the last call."""
        self._set_aside()
        parts, self._full = self._full, []
        return join_totals(parts)

    def _set_aside(self) -> None:
        self._full.append(self._finished.select(slice(self._count)))
        self._count = 0


def _empty_totals(spec: Spec, rows: int) -> Totals:
    return Totals(
        episode=np.zeros(rows, np.int64),
        outcome=np.zeros(rows, np.int32),
        steps=np.zeros(rows, np.int64),
        returns=np.zeros((rows, len(spec.agents))),
        events=np.zeros((rows, len(spec.agents), len(spec.events)), np.int32),
    )


@kernel
def _add_step(running: Totals, batch: Batch, finished: Totals, count: int) -> int:
    for index in range(batch.rewards.size):
        running.returns.flat[index] += batch.rewards.flat[index]
    for index in range(batch.events.size):
        running.events.flat[index] += batch.events.flat[index]
    for lane in range(len(batch.finished)):
        running.steps[lane] += 1
        if batch.finished[lane] == NO_EPISODE:
            continue
        finished.episode[count], finished.outcome[count] = batch.finished[lane], batch.outcome[lane]
        finished.steps[count], running.steps[lane] = running.steps[lane], 0
        for agent in range(batch.events.shape[1]):
            finished.returns[count, agent] = running.returns[lane, agent]
            running.returns[lane, agent] = 0
            for event in range(batch.events.shape[2]):
                finished.events[count, agent, event] = running.events[lane, agent, event]
                running.events[lane, agent, event] = 0
        count += 1
    return count
