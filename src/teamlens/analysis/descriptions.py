"""Five popular measures of teamwork. They describe, and test nothing: each stands beside what a
random team gives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from teamlens.analysis.findings import LEAST_EPISODES
from teamlens.analysis.play import Play
from teamlens.analysis.profiles import action_counts
from teamlens.analysis.questions.roles import divergence
from teamlens.core.arrays import Array
from teamlens.core.plain import PlainData

_MOST_ROWS = 1_000_000

Value = float | dict[str, float] | None


class Description(PlainData):
    value: Value
    random: Value
    note: str


def describe_play(
    whole: Play, random: Play | None, seed_means: Sequence[float]
) -> dict[str, Description]:
    """Without `random`, a random team's actions are drawn here, and its rewards are unknown."""
    play = whole.sample(_MOST_ROWS, LEAST_EPISODES)
    if random is None:
        actions = np.random.default_rng(0).integers(len(play.actions), size=len(play.action))
        random = replace(play, action=actions, reward=None, events={})
    counted = next(iter(play.events), "reward")
    synchrony, synchrony_note = _reward_synchronisation(play)
    several = len(seed_means) > 1
    return {
        "contribution_share": Description(
            value=_shares(whole, counted),
            random=_shares(random, counted),
            note=f"Each agent's share of the team's '{counted}'. It misses those who only enable.",
        ),
        "action_diversity": Description(
            value=_action_diversity(play),
            random=_action_diversity(random),
            note="Distinct actions per acting agent, each step.",
        ),
        "reward_synchronisation": Description(
            value=synchrony, random=_reward_synchronisation(random)[0], note=synchrony_note
        ),
        "role_specialisation": Description(
            value=float(divergence(action_counts(play))),
            random=float(divergence(action_counts(random))),
            note="Jensen-Shannon divergence of the agents' action frequencies.",
        ),
        "cross_seed_variance": Description(
            value=float(np.std(seed_means, ddof=1)) if several else None,
            random=_sampling_error(random, whole.episodes) if several else None,
            note="Standard deviation of the seeds' mean returns."
            if several
            else "Needs several seeds.",
        ),
    }


def _shares(play: Play, counted: str) -> dict[str, float] | None:
    column = play.events.get(counted, play.reward)
    if column is None:
        return None
    totals = play.totals(column).sum(axis=1)
    if totals.sum() == 0 or totals.min() < 0 < totals.max():
        return None
    return dict(zip(play.agents, (totals / totals.sum()).tolist(), strict=True))


def _frames(play: Play) -> Array:
    """Numbers the episodes' steps from 0, without gaps."""
    return np.unique(play.moment, return_inverse=True)[1]


def _action_diversity(play: Play) -> float:
    frames = _frames(play)
    choices = np.sort(frames * len(play.actions) + play.action)
    distinct = choices[np.diff(choices, prepend=-1) > 0] // len(play.actions)
    return float((np.bincount(distinct) / np.bincount(frames)).mean())


def _reward_synchronisation(play: Play) -> tuple[float | None, str]:
    if play.reward is None:
        return None, "Needs rewards."
    where = _frames(play), play.agent
    present, paid, squared = (csr_array((play.reward**power, where)) for power in (0, 1, 2))
    # Entry [i, j] of each is over the steps at which both i and j act.
    steps = np.maximum(_product(present, present), 1)
    mean, square = (_product(each, present) / steps for each in (paid, squared))
    variance = np.where(square - mean**2 > 1e-9 * square, square - mean**2, 0)
    covariance, scale = (
        _product(paid, paid) / steps - mean * mean.T,
        np.sqrt(variance * variance.T),
    )
    pairs = np.triu(scale > 0, 1)
    if not pairs.any():
        return None, "No two agents' rewards both vary."
    correlations = covariance[pairs] / scale[pairs]
    if correlations.min() > 1 - 1e-6:
        return None, "The reward is shared, so this would be 1 for any team."
    return float(correlations.mean()), "Mean correlation of two agents' rewards, step by step."


def _product(first: Any, second: Any) -> Array:
    """Where most agents act at most steps, dense arrays are far quicker."""
    if 4 * first.nnz < first.shape[0] * first.shape[1]:
        return np.asarray((first.T @ second).toarray())
    return np.asarray(first.toarray().T @ second.toarray())


def _sampling_error(random: Play, episodes: int) -> float | None:
    """How much the means of teams that do not differ at all would vary."""
    if random.reward is None:
        return None
    return float(random.totals(random.reward).sum(axis=0).std(ddof=1) / np.sqrt(episodes))
