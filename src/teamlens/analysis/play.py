"""One team's decisions as arrays: what every analysis of logs and of recordings reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.spec import Spec
from teamlens.runs.decision_log import Recording, Rows

_MOST_JOINT_ACTIONS = 64


@dataclass(frozen=True)
class Play:
    """Rows are sorted by agent, then episode, then step. A *track* is one agent in one episode."""

    agents: Sequence[str]
    roles: Sequence[str]
    actions: Sequence[str]
    episodes: int
    agent: Array
    episode: Array
    step: Array
    action: Array
    probabilities: Array | None = None
    reward: Array | None = None
    context: Array | None = None
    events: Mapping[str, Array] = field(default_factory=dict)
    features: Mapping[str, Array] = field(default_factory=dict)
    """Under their column names. NaN where unknown."""
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For the features that are text: what their numbers stand for."""
    outcomes: Sequence[str] = ()
    outcome: Array | None = None
    """By episode."""
    extent: tuple[float, float] | None = None

    @cached_property
    def track(self) -> Array:
        return self.agent.astype(np.int64) * self.episodes + self.episode

    @cached_property
    def track_edges(self) -> tuple[Array, Array]:
        """By agent and episode: the first row, and the row after the last."""
        sizes = np.bincount(self.track, minlength=len(self.agents) * self.episodes)
        stops = sizes.cumsum().reshape(len(self.agents), self.episodes)
        return stops - sizes.reshape(stops.shape), stops

    @cached_property
    def moment(self) -> Array:
        """A number for each row's episode and step that rises along an agent's rows."""
        return self.episode.astype(np.int64) * (int(self.step.max()) + 2) + self.step

    @cached_property
    def lengths(self) -> Array:
        starts, stops = self.track_edges
        lengths: Array = np.where(stops > starts, self.step[stops - 1] + 1, 0).max(axis=0)
        return lengths

    def rows_of(self, agent: int) -> slice:
        starts, stops = self.track_edges
        return slice(starts[agent, 0], stops[agent, -1])

    def totals(self, values: Array) -> Array:
        """Sums of a column, by agent and episode."""
        sums = np.bincount(self.track, values, len(self.agents) * self.episodes)
        return sums.reshape(len(self.agents), self.episodes)

    def select_rows(self, rows: Array) -> "Play":
        def some(column: Array | None) -> Array | None:
            return None if column is None else column[rows]

        return replace(
            self,
            agent=self.agent[rows],
            episode=self.episode[rows],
            step=self.step[rows],
            action=self.action[rows],
            probabilities=some(self.probabilities),
            reward=some(self.reward),
            context=some(self.context),
            events={name: column[rows] for name, column in self.events.items()},
            features={name: column[rows] for name, column in self.features.items()},
        )

    def select_episodes(self, chosen: Array) -> "Play":
        """The episodes with the rising numbers `chosen`, numbered from 0 again."""
        numbers = np.full(self.episodes, -1, np.int32)
        numbers[chosen] = np.arange(len(chosen))
        part = self.select_rows(np.flatnonzero(numbers[self.episode] >= 0))
        outcome = None if self.outcome is None else self.outcome[chosen]
        return replace(part, episodes=len(chosen), episode=numbers[part.episode], outcome=outcome)

    def sample(self, most_rows: int, least_episodes: int, most_episodes: int = 2**31) -> "Play":
        """A seeded sample of whole episodes. If the fewest allowed are too long, their starts."""
        count = min(most_episodes, max(least_episodes, self.episodes * most_rows // len(self.step)))
        part = self
        if count < self.episodes:
            chosen = np.random.default_rng(0).choice(self.episodes, count, replace=False)
            part = self.select_episodes(np.sort(chosen))
        if len(part.step) > 2 * most_rows:
            last_step = np.partition(part.step, most_rows)[most_rows]
            part = part.select_rows(np.flatnonzero(part.step <= last_step))
        return part


def sample_note(whole: Play, part: Play) -> list[str]:
    if part is whole:
        return []
    share = len(part.step) / len(whole.step)
    return [f"Measured on a seeded sample of {part.episodes:,} episodes, {share:.1%} of the rows."]


def read_heads(spec: Spec, team: Sequence[int]) -> dict[int, tuple[str, ...]]:
    """The parts of an action that the tests read as one, with their choices: the first, and the
    message or else the next, unless together they make too many kinds to tell apart."""
    by_head = zip(*(spec.agents[seat].heads for seat in team), strict=True)
    choices = [max((head.choices for head in same), key=len) for same in by_head]
    used = [head for head, each in enumerate(choices) if len(each) > 1] or [0]
    pair = dict.fromkeys([used[0], used[-1] if spec.messages else used[:2][-1]])
    is_small = np.prod([len(choices[head]) for head in pair]) <= _MOST_JOINT_ACTIONS
    return {head: choices[head] for head in (pair if is_small else used[:1])}


def heads_note(spec: Spec, team: Sequence[int]) -> list[str]:
    heads = max(
        (spec.agents[seat].heads for seat in team),
        key=lambda own: sum(len(each.choices) > 1 for each in own),
    )
    read = [heads[index].name for index in read_heads(spec, team)]
    if sum(len(head.choices) > 1 for head in heads) <= len(read):
        return []
    return [f"Of an action's parts, roles and influence read only {' and '.join(read)}."]


def _joint_actions(
    spec: Spec, team: Sequence[int], rows: Rows, order: Array
) -> tuple[list[str], Array, Array]:
    heads, edges = read_heads(spec, team), spec.head_edges
    action, probabilities = np.zeros(len(order), np.int32), np.ones((len(order), 1), np.float32)
    for head, choices in heads.items():
        own = rows.probabilities[order, edges[head] : edges[head] + len(choices)]
        action = action * len(choices) + rows.actions[order, head]
        columns = probabilities.shape[1] * len(choices)
        probabilities = (probabilities[:, :, None] * own[:, None]).reshape(len(order), columns)
    return [" + ".join(each) for each in product(*heads.values())], action, probabilities


def recorded_play(recording: Recording, team: Sequence[int]) -> Play:
    spec, rows = recording.spec, recording.rows
    members = np.full(len(spec.agents), -1, np.int32)
    members[list(team)] = range(len(team))
    agent, episode = members[rows.agent], (rows.episode - recording.episodes.first).astype(np.int32)
    order = np.argsort(agent.astype(np.int64) * len(recording.episodes) + episode, kind="stable")
    order = order[agent[order] >= 0]
    choices, action, probabilities = _joint_actions(spec, team, rows, order)
    return Play(
        agents=[spec.agents[seat].name for seat in team],
        roles=[spec.agents[seat].role for seat in team],
        actions=choices,
        episodes=len(recording.episodes),
        agent=agent[order],
        episode=episode[order],
        step=rows.step[order],
        action=action,
        probabilities=None if np.isnan(probabilities).any() else probabilities,
        reward=rows.reward[order],
        context=rows.context[order] if spec.features else None,
        events={name: rows.events[order, index] for index, name in enumerate(spec.events)},
        features={
            f"feature_{name}": rows.features[order, i] for i, name in enumerate(spec.features)
        },
        outcomes=spec.outcomes,
        outcome=recording.outcomes,
        extent=spec.extent,
    )
