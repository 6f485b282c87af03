"""Lines up one agent's chance actions with what a teammate did next."""

from dataclasses import dataclass

import numpy as np

from teamlens.analysis.play import Play
from teamlens.core.arrays import Array

LAGS = 3


@dataclass(frozen=True)
class Experiments:
    """A sender's decisions while the receiver is in play, and what the receiver did next."""

    episode: Array
    context: Array
    chances: Array
    """By row and the sender's action."""
    surprises: Array
    responses: Array
    """By row, lag and the receiver's action: the unexpected part of its probability; 0 if gone."""
    gone: Array
    """By row and lag."""


def pair_experiments(play: Play, sender: int, receiver: int) -> Experiments:
    assert play.probabilities is not None
    own, other = play.rows_of(sender), play.rows_of(receiver)
    moment, later = play.moment[own], play.moment[other]
    padded_episodes = np.concatenate([play.episode[other], np.full(LAGS + 1, -1)])
    before = np.searchsorted(later, moment, "right") - 1
    # In play: the receiver has decided in this episode since the sender last did.
    since = np.concatenate([[-1], moment[:-1]])
    in_play = (padded_episodes[before] == play.episode[own]) & (
        np.append(later, -1)[before] > since
    )
    rows, before = own.start + np.flatnonzero(in_play), before[in_play]
    after = before[:, None] + np.arange(1, LAGS + 1)
    gone = padded_episodes[after] != play.episode[rows, None]
    policy, chances = play.probabilities[other], play.probabilities[rows]
    responses = _unexpected(
        policy.take(np.where(gone, before[:, None], after), axis=0),
        policy.take(before, axis=0),
        ~gone,
    )
    surprises = -chances
    surprises[np.arange(len(rows)), play.action[rows]] += 1
    context = np.zeros(len(rows), int) if play.context is None else play.context[rows]
    return Experiments(play.episode[rows], context, chances, surprises, responses, gone)


def _unexpected(later: Array, earlier: Array, there: Array) -> Array:
    """What a straight line through the earlier probabilities leaves of the later ones. Taking the
    plain difference instead would double the noise of a receiver that does not persist."""
    for lag in range(LAGS):
        weights = there[:, lag].astype(np.float32)
        share = weights / max(1, weights.sum())
        x, y = earlier - share @ earlier, later[:, lag] - share @ later[:, lag]
        slope = (share @ (x * y)) / np.maximum(share @ (x * x), 1e-12)
        later[:, lag] = (y - slope * x) * weights[:, None]
    # A receiver that never varies must give zeros, not rounding errors.
    later[np.abs(later) < 1e-5] = 0
    return later


def cell_effect(
    tried: Experiments, context: int | None, action: int, lag: int, response: int
) -> tuple[float, float]:
    """The change in the response's probability when the action is picked, and its standard error
    over episodes."""
    rows = rows_in(tried, context)
    chances, episode = tried.chances[rows, action], tried.episode[rows]
    sums = np.bincount(
        episode, tried.surprises[rows, action] * tried.responses[rows, lag, response]
    )
    weights = np.bincount(episode, chances * (1 - chances) * ~tried.gone[rows, lag])
    total = max(weights.sum(), 1e-12)
    effect = sums.sum() / total
    return float(effect), float(np.sqrt(((sums - effect * weights) ** 2).sum()) / total)


def rows_in(tried: Experiments, context: int | None) -> Array | slice:
    return slice(None) if context is None else np.flatnonzero(tried.context == context)
