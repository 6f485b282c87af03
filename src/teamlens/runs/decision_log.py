"""Records play, one row per decision."""

from contextlib import closing
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, Batch, Decision
from teamlens.core.env import Env, Episodes, HasFeatures, PolicyMaker
from teamlens.core.kernels import kernel
from teamlens.core.spec import Spec
from teamlens.runs.playing import decisions, efficient_lanes
from teamlens.runs.recipes import EnvRecipe

_NO_ROW = -1


class Rows(NamedTuple):
    episode: Array
    step: Array
    agent: Array
    actions: Array
    amounts: Array
    probabilities: Array
    reward: Array
    events: Array
    terminated: Mask
    truncated: Mask
    features: Array
    context: Array


class Recording(NamedTuple):
    spec: Spec
    episodes: Episodes
    rows: Rows
    """Each episode's rows are in order of step, but episodes are interleaved."""
    outcomes: Array
    """By episode."""


def record_decisions(recipe: EnvRecipe, make_policy: PolicyMaker, episodes: Episodes) -> Recording:
    """A row's reward and events are all that came to the agent before its next decision, or before
    the episode's end if it had none."""
    with closing(recipe.build(min(len(episodes), efficient_lanes(recipe)))) as env:
        return _record(env, make_policy, episodes)


def _record(env: Env, make_policy: PolicyMaker, episodes: Episodes) -> Recording:
    batch, seats = env.batch, env.batch.acting.shape
    rows, used = _empty_rows(env.spec, 32 * batch.acting.size), 0
    last_rows, outcomes = np.full(seats, _NO_ROW), np.zeros(len(episodes), np.int32)
    features = np.zeros((*seats, len(env.spec.features)), np.float32)
    contexts = np.zeros(seats, np.int32)
    measure = env.unwrapped.features if isinstance(env.unwrapped, HasFeatures) else None
    for decision in decisions(env, make_policy(env), episodes):
        if used + batch.acting.size > len(rows.step):
            rows = Rows(*(np.concatenate([column, np.zeros_like(column)]) for column in rows))
        if measure:
            measure(features, contexts)
        used = _add_rows(rows, used, last_rows, batch, decision, features, contexts)
        env.step(decision)
        _credit_rows(rows, last_rows, batch, episodes.first, outcomes)
    return Recording(env.spec, episodes, Rows(*(column[:used] for column in rows)), outcomes)


def _empty_rows(spec: Spec, count: int) -> Rows:
    return Rows(
        episode=np.zeros(count, np.int64),
        step=np.zeros(count, np.int32),
        agent=np.zeros(count, np.int32),
        actions=np.zeros((count, len(spec.head_edges) - 1), np.int32),
        amounts=np.zeros((count, len(spec.head_edges) - 1), np.float32),
        probabilities=np.zeros((count, spec.head_edges[-1]), np.float32),
        reward=np.zeros(count),
        events=np.zeros((count, len(spec.events)), np.int32),
        terminated=np.zeros(count, bool),
        truncated=np.zeros(count, bool),
        features=np.zeros((count, len(spec.features)), np.float32),
        context=np.zeros(count, np.int32),
    )


@kernel
def _add_rows(
    rows: Rows,
    used: int,
    last_rows: Array,
    batch: Batch,
    decision: Decision,
    features: Array,
    contexts: Array,
) -> int:
    for lane in range(last_rows.shape[0]):
        for agent in range(last_rows.shape[1]):
            if not batch.acting[lane, agent]:
                continue
            rows.episode[used], rows.step[used] = batch.episode[lane], batch.tick[lane]
            rows.agent[used] = agent
            for head in range(rows.actions.shape[1]):
                rows.actions[used, head] = decision.actions[lane, agent, head]
                rows.amounts[used, head] = decision.amounts[lane, agent, head]
            for index in range(rows.probabilities.shape[1]):
                rows.probabilities[used, index] = decision.probabilities[lane, agent, index]
            for index in range(rows.features.shape[1]):
                rows.features[used, index] = features[lane, agent, index]
            rows.context[used] = contexts[lane, agent]
            last_rows[lane, agent] = used
            used += 1
    return used


@kernel
def _credit_rows(rows: Rows, last_rows: Array, batch: Batch, first: int, outcomes: Array) -> None:
    for lane in range(last_rows.shape[0]):
        ended = batch.finished[lane] != NO_EPISODE
        if ended:
            outcomes[batch.finished[lane] - first] = batch.outcome[lane]
        for agent in range(last_rows.shape[1]):
            row = last_rows[lane, agent]
            if row == _NO_ROW:
                continue
            rows.reward[row] += batch.rewards[lane, agent]
            for event in range(rows.events.shape[1]):
                rows.events[row, event] += batch.events[lane, agent, event]
            rows.terminated[row] |= batch.terminated[lane, agent]
            rows.truncated[row] |= batch.truncated[lane, agent]
            if ended:
                last_rows[lane, agent] = _NO_ROW
