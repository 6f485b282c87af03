"""Records play as a table with one row per decision."""

from typing import NamedTuple

import numpy as np
import polars as pl

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, Batch, Decision
from teamlens.core.env import Episodes
from teamlens.core.kernels import kernel
from teamlens.core.spec import Spec
from teamlens.runs.entrants import PolicyMaker
from teamlens.runs.playing import decisions, efficient_lanes
from teamlens.runs.recipes import EnvRecipe

_NO_ROW = -1


class _Rows(NamedTuple):
    episode: Array
    step: Array
    agent: Array
    actions: Array
    probabilities: Array
    reward: Array
    events: Array
    terminated: Mask
    truncated: Mask


def record_decisions(
    recipe: EnvRecipe, make_policy: PolicyMaker, episodes: Episodes
) -> pl.DataFrame:
    """A row's reward and events are all that came to the agent before its next decision, or before
    the episode's end if it had none."""
    count = episodes.stop - episodes.first
    env = recipe.build(min(count, efficient_lanes(recipe.declare())))
    batch = env.batch
    rows, used = _empty_rows(env.spec, 64 * batch.acting.size), 0
    last_rows = np.full(batch.acting.shape, _NO_ROW)
    outcomes = np.zeros(count, np.int32)
    for decision in decisions(env, make_policy(env), episodes):
        if used + batch.acting.size > len(rows.step):
            rows = _Rows(*(np.concatenate([column, np.zeros_like(column)]) for column in rows))
        used = _add_rows(rows, used, last_rows, batch, decision)
        env.step(decision.actions)
        _credit_rows(rows, last_rows, batch, episodes.first, outcomes)
    # Rows were added step by step, so a stable sort by episode orders them fully.
    order = np.argsort(rows.episode[:used], kind="stable")
    rows = _Rows(*(column[order] for column in rows))
    return _table(env.spec, rows, outcomes[rows.episode - episodes.first])


def _empty_rows(spec: Spec, count: int) -> _Rows:
    return _Rows(
        episode=np.zeros(count, np.int64),
        step=np.zeros(count, np.int32),
        agent=np.zeros(count, np.int32),
        actions=np.zeros((count, len(spec.head_edges) - 1), np.int32),
        probabilities=np.zeros((count, spec.head_edges[-1]), np.float32),
        reward=np.zeros(count),
        events=np.zeros((count, len(spec.events)), np.int32),
        terminated=np.zeros(count, bool),
        truncated=np.zeros(count, bool),
    )


def _table(spec: Spec, rows: _Rows, outcomes: Array) -> pl.DataFrame:
    agents, edges = spec.agents, spec.head_edges
    suffixes = ["", *(f"_{head.name}" for head in agents[0].heads[1:])]
    return pl.DataFrame(
        {
            "episode": rows.episode,
            "step": rows.step,
            "agent": pl.Series(spec.names).gather(rows.agent),
            "team": pl.Series([agent.team for agent in agents]).gather(rows.agent),
            "role": pl.Series([agent.role for agent in agents]).gather(rows.agent),
            **{f"action{suffix}": rows.actions[:, head] for head, suffix in enumerate(suffixes)},
            "reward": rows.reward,
            "terminated": rows.terminated,
            "truncated": rows.truncated,
            "outcome": pl.Series(spec.outcomes).gather(outcomes),
            **{f"event_{name}": rows.events[:, index] for index, name in enumerate(spec.events)},
            **{
                f"prob{suffix}_{index - edges[head]}": rows.probabilities[:, index]
                for head, suffix in enumerate(suffixes)
                for index in range(edges[head], edges[head + 1])
            },
        }
    )


@kernel
def _add_rows(rows: _Rows, used: int, last_rows: Array, batch: Batch, decision: Decision) -> int:
    for lane in range(last_rows.shape[0]):
        for agent in range(last_rows.shape[1]):
            if not batch.acting[lane, agent]:
                continue
            rows.episode[used], rows.step[used] = batch.episode[lane], batch.tick[lane]
            rows.agent[used] = agent
            for head in range(rows.actions.shape[1]):
                rows.actions[used, head] = decision.actions[lane, agent, head]
            for index in range(rows.probabilities.shape[1]):
                rows.probabilities[used, index] = decision.probabilities[lane, agent, index]
            last_rows[lane, agent] = used
            used += 1
    return used


@kernel
def _credit_rows(rows: _Rows, last_rows: Array, batch: Batch, first: int, outcomes: Array) -> None:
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
