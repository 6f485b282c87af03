"""Tests whether two sets of seeds differ."""

from collections.abc import Sequence
from math import comb, prod
from typing import Literal, NamedTuple

import numpy as np

from teamlens.analysis.findings import ALPHA, holm, t_part
from teamlens.core.arrays import Array
from teamlens.core.intervals import residual_variance
from teamlens.core.plain import PlainData
from teamlens.runs.wording import with_interval

Outcome = Literal["better", "worse", "no difference found", "too few seeds to tell"]
TOO_FEW: Outcome = "too few seeds to tell"


class Pairing(NamedTuple):
    task: str | None
    first: str
    second: str
    scores: Sequence[tuple[Array, Array]]
    """For each task, both sides' scores by seed and episode. All played the same episodes."""


class Difference(PlainData):
    task: str | None
    """None for the mean over all tasks, in normalised scores."""
    first: str
    second: str
    verdict: Outcome
    """Of the first."""
    difference: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    """Corrected for all the differences that were tested."""
    smallest_detectable: float | None = None
    probability_of_improvement: float
    """That a seed of the first beats one of the second."""

    @property
    def sentence(self) -> str:
        first, second = self.first, self.second
        if self.verdict == TOO_FEW:
            return f"{first} against {second}: {TOO_FEW}. Four of each can be enough."
        gap = with_interval(self.difference, self.low, self.high)
        if self.verdict == "no difference found":
            return f"No difference found between {first} and {second}: the gap is {gap}."
        return f"{first} is {self.verdict} than {second}: the gap is {gap}."


def judge_pairings(pairings: Sequence[Pairing], untested: int = 0) -> list[Difference]:
    """Holm's correction counts the `untested` too, among which these may have been picked."""
    found = [*map(_measured, pairings)]
    tested = [place for place, each in enumerate(found) if each.p_value is not None]
    corrected = holm([*(found[place].p_value or 0.0 for place in tested), *[1.0] * untested])
    for place, p_value in zip(tested, corrected, strict=False):
        side = "better" if found[place].difference > 0 else "worse"
        verdict = side if p_value <= ALPHA else "no difference found"
        found[place] = found[place].model_copy(update={"p_value": p_value, "verdict": verdict})
    return found


def chance_of_improvement(first: Array, second: Array) -> Array:
    """Over the last axis of each, with a tie as half."""
    from scipy.stats import rankdata

    ours, theirs = first.shape[-1], second.shape[-1]
    ranks = rankdata(np.concatenate([first, second], axis=-1), axis=-1)[..., :ours]
    chance: Array = (ranks.sum(axis=-1) - ours * (ours + 1) / 2) / (ours * theirs)
    return chance


def _measured(pairing: Pairing) -> Difference:
    """Welch's test over seeds. Luck in the episodes that they all share counts as noise too."""
    means = [[each.mean(axis=1).round(10) for each in pair] for pair in pairing.scores]
    gap = round(float(np.mean([ours.mean() - theirs.mean() for ours, theirs in means])), 10)
    plain = Difference(
        task=pairing.task,
        first=pairing.first,
        second=pairing.second,
        verdict=TOO_FEW,
        difference=gap,
        probability_of_improvement=float(np.mean([chance_of_improvement(*each) for each in means])),
    )
    # With fewer ways to deal the seeds out, no result is rare enough without assuming a shape.
    orders = prod(comb(len(ours) + len(theirs), len(ours)) for ours, theirs in means)
    if orders < round(2 / ALPHA) or min(len(each) for pair in means for each in pair) < 2:
        return plain
    parts = [(each.var(ddof=1) / len(each), len(each) - 1) for pair in means for each in pair]
    parts += [_shared_luck(*pair) for pair in pairing.scores if pair[0].shape[1] > 1]
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / free for part, free in parts) if variance else 1.0
    test = t_part("", gap, variance**0.5 / len(means), freedom, 0)
    figures = test.model_dump(include={"low", "high", "p_value", "smallest_detectable"})
    return plain.model_copy(update=figures)


def _shared_luck(first: Array, second: Array) -> tuple[float, int]:
    """The variance of the gap from episode to episode, less what single seeds add to it."""
    episodes, noise = first.shape[1], sum(residual_variance(e) / len(e) for e in (first, second))
    by_episode = (first.mean(axis=0) - second.mean(axis=0)).var(ddof=1)
    return max(0.0, by_episode - noise) / episodes, episodes - 1
