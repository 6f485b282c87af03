"""Shows one agent the teammates of another episode, while the world stays real."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from teamlens.analysis.arena import Arena
from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.layout import Rows
from teamlens.core.policy import Policy, Watched, Wrapper
from teamlens.core.spec import Spec

_STEPS_BETWEEN_COMPARISONS = 8


class TeammateRow(NamedTuple):
    start: int
    rows: Rows


def teammate_rows(spec: Spec, agent: int) -> list[TeammateRow]:
    """Where the layout says that an agent sees the others of its team."""
    own = spec.agents[agent]
    teammates = {each.name for each in spec.agents if each.team == own.team} - {own.name}
    found = []
    for rows in spec.layout.others if spec.layout else ():
        described = (
            rows.agents
            if len(rows.agents) == rows.count
            else [n for n in rows.agents if n != own.name]
        )
        indices = [index for index, name in enumerate(described) if name in teammates]
        if rows.about_teammates and teammates:
            indices = list(range(rows.count))
        found += [TeammateRow(rows.start + index * rows.width, rows) for index in indices]
    return found


class Donors:
    """What an agent saw of its teammates in episodes of their own, one for each of the arena's."""

    def __init__(self, arena: Arena, agent: int) -> None:
        self.agent, self._first = agent, arena.episodes.first
        self._rows = teammate_rows(arena.spec, agent)
        self._columns = np.concatenate(
            [np.arange(r.start, r.start + r.rows.width) for r in self._rows]
        )
        own = arena.spec.layout.own if arena.spec.layout else None
        self._own_place = [own.start + column for column in own.position or ()] if own else []
        count, self._notes = len(arena.episodes), list[tuple[Array, Array]]()
        arena.returns(
            lambda env: Watched(arena.policy(env), self.note), arena.episodes.part(count, count)
        )
        episodes, frames = (np.concatenate(part) for part in zip(*self._notes, strict=True))
        self._frames = frames[np.argsort(episodes, kind="stable")]
        self._lengths = np.bincount(episodes - self._first - count, minlength=count)
        self._starts = self._lengths.cumsum() - self._lengths
        self._longest_first = np.argsort(-self._lengths, kind="stable")
        # By recipient episode, so that threads never share an element.
        self._donor, self._shown = np.arange(count), np.zeros(count, int)
        self._lent = [np.stack([self._donor, self._donor])]
        self.splices, self.policy_shift, self.comparisons = np.zeros((3, count))

    def note(self, batch: Batch) -> None:
        lanes = np.flatnonzero(batch.acting[:, self.agent])
        columns = [*self._columns, *self._own_place]
        self._notes.append(
            (batch.episode[lanes], batch.observations[lanes, self.agent][:, columns])
        )

    def swapped(self, batch: Batch) -> Batch:
        lanes = np.flatnonzero(batch.acting[:, self.agent])
        frames = self._next_frames(self.recipients(batch, lanes))
        seen = batch.observations[lanes, self.agent]
        seen[:, self._columns] = frames[:, : len(self._columns)]
        if self._own_place:
            self._move_viewpoint(seen, frames[:, len(self._columns) :] - seen[:, self._own_place])
        observations = batch.observations.copy()
        observations[lanes, self.agent] = seen
        return batch._replace(observations=observations)

    def recipients(self, batch: Batch, lanes: Array) -> Array:
        recipients: Array = batch.episode[lanes] - self._first
        return recipients

    def standard_error(self, values: Array) -> float:
        """Of a mean over the recipients. Those who share a spliced donor vary together."""
        recipients, donors = np.concatenate(self._lent, axis=1)
        lent = csr_array((np.ones(len(donors)), (recipients, donors)))
        deviations = values - values.mean()
        squares = max(deviations @ deviations, deviations @ ((lent @ lent.T > 0) @ deviations))
        return float(np.sqrt(squares / (len(values) * (len(values) - 1))))

    def _next_frames(self, recipients: Array) -> Array:
        """A donor that has ended gives way to one that lasts; past the longest, its end is held."""
        shown = self._shown[recipients]
        self._shown[recipients] += 1
        ended = (self._lengths[self._donor[recipients]] <= shown) & (shown < self._lengths.max())
        if ended.any():
            lasting = np.searchsorted(-self._lengths[self._longest_first], -shown[ended])
            self._donor[recipients[ended]] = self._longest_first[recipients[ended] % lasting]
            self.splices[recipients[ended]] += 1
            self._lent.append(np.stack([recipients[ended], self._donor[recipients[ended]]]))
        donor = self._donor[recipients]
        frames: Array = self._frames[
            self._starts[donor] + np.minimum(shown, self._lengths[donor] - 1)
        ]
        return frames

    def _move_viewpoint(self, seen: Array, shift: Array) -> None:
        """The donor saw its teammates from its own place; the recipient stands elsewhere."""
        for start, rows in self._rows:
            if rows.position:
                row = seen[:, start : start + rows.width]
                present = row.any(axis=1, keepdims=True) | (rows.present == "always")
                row[:, rows.position] += shift * present
                if rows.distance:
                    row[:, rows.distance[0]] = rows.distance[1] * np.hypot(*row[:, rows.position].T)


class Misled(Wrapper):
    """`honest` is the same policy, asked now and then what it would have done with the truth."""

    def __init__(self, inner: Policy, honest: Policy | None, donors: Donors) -> None:
        super().__init__(inner)
        self._honest, self._donors = honest, donors

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        donors, agent = self._donors, self._donors.agent
        compared = np.zeros_like(seats)
        compared[:, agent] = seats[:, agent] & (batch.tick % _STEPS_BETWEEN_COMPARISONS == 1)
        lanes = np.flatnonzero(compared[:, agent])
        if self._honest is None or len(lanes) == 0:
            self.inner.act(donors.swapped(batch), seats, memory, decision)
            return
        self._honest.act(batch, compared, deepcopy(memory), decision)
        truthful = decision.probabilities[lanes, agent]
        self.inner.act(donors.swapped(batch), seats, memory, decision)
        moved = np.abs(decision.probabilities[lanes, agent] - truthful).sum(axis=1) / 2
        donors.policy_shift[donors.recipients(batch, lanes)] += moved
        donors.comparisons[donors.recipients(batch, lanes)] += 1
