"""What a log without probabilities still shows: whether one agent's action predicts another's next
more than the clock does. A shared cause gives this too, so it is no test of influence."""

from itertools import permutations
from typing import Any

import numpy as np
from scipy.special import entr

from teamlens.analysis.findings import ALPHA, LEAST_EPISODES
from teamlens.analysis.play import Play
from teamlens.core.arrays import Array
from teamlens.core.kernels import kernel

_SWAPS = 99
_MOST_WORK = 10_000_000
"""Rows × teammates."""
_MOST_PAIRS_LISTED = 10


def measure_association(whole: Play) -> dict[str, Any] | None:
    """Lagged mutual information, against the same with the receiver from another episode."""
    pairs = list(permutations(range(len(whole.agents)), 2))
    if not pairs or len(whole.actions) > 64:
        return None
    play = whole.sample(_MOST_WORK // (len(whole.agents) - 1), LEAST_EPISODES)
    generator, own = np.random.default_rng(0), np.arange(play.episodes)
    partners = np.array([own, *(generator.permutation(own) for _ in range(_SWAPS))])
    starts, stops = play.track_edges
    information = np.zeros((len(pairs), len(partners)))
    for index, (sender, receiver) in enumerate(pairs):
        counts = np.zeros((len(partners), len(play.actions), len(play.actions)))
        _count_successions(
            play.step, play.action, starts, stops, sender, receiver, partners, counts
        )
        information[index] = _mutual_information(counts)
    excess = information - information.mean(axis=1, keepdims=True)
    scores = excess / np.maximum(information.std(axis=1, keepdims=True), 1e-12)
    largest = scores[:, 1:].max(axis=0)
    p_values = (1 + (largest >= scores[:, :1]).sum(axis=1)) / (1 + _SWAPS)
    found = [index for index in np.argsort(-excess[:, 0]) if p_values[index] <= ALPHA]
    return {
        "episodes": play.episodes,
        "pairs_tested": len(pairs),
        "pairs_associated": len(found),
        "strongest": [
            {
                "sender": play.agents[pairs[index][0]],
                "receiver": play.agents[pairs[index][1]],
                "bits": float(excess[index, 0]),
                "p_value": float(p_values[index]),
            }
            for index in found[:_MOST_PAIRS_LISTED]
        ],
    }


def association_sentence(association: dict[str, Any]) -> str:
    if not association["strongest"]:
        return "No agent's action predicts a teammate's next one beyond the clock."
    lead = association["strongest"][0]
    return (
        f"In {association['pairs_associated']} of {association['pairs_tested']} ordered pairs an "
        f"action predicts the teammate's next, most for {lead['sender']} → {lead['receiver']} "
        f"({lead['bits']:.2g} bits). That is association: a shared cause would look the same."
    )


def _mutual_information(counts: Array) -> Array:
    joint = counts / np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
    apart = entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1)
    bits: Array = (apart - entr(joint).sum(axis=(1, 2))) / np.log(2)
    return bits


@kernel
def _count_successions(
    step: Array,
    action: Array,
    starts: Array,
    stops: Array,
    sender: int,
    receiver: int,
    partners: Array,
    counts: Array,
) -> None:
    for swap in range(len(partners)):
        for episode in range(partners.shape[1]):
            partner = partners[swap, episode]
            following, end = starts[receiver, partner], stops[receiver, partner]
            for row in range(starts[sender, episode], stops[sender, episode]):
                while following < end and step[following] <= step[row]:
                    following += 1
                if following == end:
                    break
                counts[swap, action[row], action[following]] += 1
