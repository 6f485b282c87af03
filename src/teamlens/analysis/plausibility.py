"""Checks whether a changed team sees situations that the intact team never meets."""

from collections.abc import Sequence

import numpy as np

from teamlens.analysis.findings import Part, listed
from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import Batch
from teamlens.core.env import PolicyMaker
from teamlens.core.policy import Watched
from teamlens.core.spec import Spec

UNFAMILIAR_LIMIT = 0.1
_GLIMPSES_PER_AGENT = 600
_MOST_NUMBERS = 20_000_000
_LEAST_GLIMPSES = 20


class Glimpses:
    """Collects a repeatable, thin sample of the observations that a policy is shown."""

    def __init__(self, spec: Spec, agents: Sequence[int], episodes: int) -> None:
        self.agents = list(agents)
        wanted = min(
            _GLIMPSES_PER_AGENT, 1 + _MOST_NUMBERS // (1 + len(agents) * spec.observation_size)
        )
        self._stride = np.uint64(max(1, episodes * spec.likely_steps // wanted))
        self._taken: list[tuple[Array, Mask, Array]] = []

    def of(self, make: PolicyMaker) -> PolicyMaker:
        return lambda env: Watched(make(env), self.take)

    def take(self, batch: Batch) -> None:
        lanes = np.flatnonzero(
            batch.key % self._stride == batch.tick.view(np.uint64) % self._stride
        )
        if len(lanes):
            seats = lanes[:, None], self.agents
            self._taken.append(
                (batch.episode[lanes], batch.acting[seats], batch.observations[seats])
            )

    def seen_by(self, agent: int) -> tuple[Array, Array]:
        """Episode numbers and observations."""
        if not self._taken or not self._taken[0][2].size:
            return np.zeros(0, int), np.zeros((0, 0))
        member = self.agents.index(agent)
        episodes, acting, seen = (np.concatenate(part) for part in zip(*self._taken, strict=True))
        return episodes[acting[:, member]], seen[acting[:, member], member]


def unfamiliar_share(intact: Glimpses, changed: Glimpses) -> float | None:
    """The share of `changed` that is further from half of the intact episodes than 99% of the
    other half is; None with too few glimpses to tell."""
    beyond = []
    for agent in changed.agents:
        (episodes, usual), (_, tried) = intact.seen_by(agent), changed.seen_by(agent)
        known, held_out = usual[episodes % 2 == 0], usual[episodes % 2 == 1]
        if min(len(known), len(held_out), len(tried)) >= _LEAST_GLIMPSES:
            limit = np.quantile(_nearest(known, held_out), 0.99)
            beyond.append(_nearest(known, tried) > limit + 1e-3)
    return float(np.concatenate(beyond).mean()) if beyond else None


def unfamiliar_caveat(parts: Sequence[Part], change: str) -> list[str]:
    names = [part.name for part in parts if (part.extras["unfamiliar"] or 0) > UNFAMILIAR_LIMIT]
    if not names:
        return []
    return [
        f"Out of distribution for {listed(names)}: with {change}, over "
        f"{UNFAMILIAR_LIMIT:.0%} of observations are unlike any in normal play, so part of the "
        "effect may be brittleness."
    ]


def _nearest(known: Array, points: Array) -> Array:
    """Squared distances to the nearest known point."""
    squares = (known**2).sum(axis=1) - 2 * points @ known.T
    distances: Array = squares.min(axis=1) + (points**2).sum(axis=1)
    return distances
