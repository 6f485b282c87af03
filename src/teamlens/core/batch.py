"""The arrays that pass between an environment and its policies.

A *lane* is one copy of the world and a *seat* is one agent in one lane. Every array is indexed by
lane first, then by agent, and is overwritten in place at each step.
"""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.spec import Spec

NO_EPISODE = -1


class Batch(NamedTuple):
    # What the agents face now. In a lane that has just finished, this is the next episode.
    observations: Array
    """Flat float32, valid where `alive`."""
    legal: Mask
    alive: Mask
    acting: Mask
    episode: Array
    """The episode's number, or NO_EPISODE in a lane that has none left to play."""
    tick: Array
    """Steps played in this episode. Policies clear their memory of a lane where it is 0."""
    key: Array
    """The root of the episode's random streams."""

    # What the last step brought.
    rewards: Array
    events: Array
    terminated: Mask
    truncated: Mask
    """Stopped by a time limit while the game would have gone on. Never set with `terminated`."""
    final_observations: Array
    """Valid where `terminated` or `truncated`."""
    finished: Array
    """The number of the episode that ended, or NO_EPISODE."""
    outcome: Array
    """An index into the spec's outcomes, valid where an episode ended."""


class Decision(NamedTuple):
    actions: Array
    """One int32 choice per head."""
    probabilities: Array
    """What each choice was drawn from, all heads side by side (see `Spec.head_edges`)."""


def empty_batch(spec: Spec, lanes: int) -> Batch:
    seats = (lanes, len(spec.agents))
    edges = spec.head_edges
    legal = np.zeros((*seats, edges[-1]), bool)
    for index, agent in enumerate(spec.agents):
        for start, head in zip(edges, agent.heads, strict=False):
            legal[:, index, start : start + len(head.choices)] = True
    return Batch(
        observations=np.zeros((*seats, spec.observation_size), np.float32),
        legal=legal,
        alive=np.zeros(seats, bool),
        acting=np.zeros(seats, bool),
        episode=np.full(lanes, NO_EPISODE, np.int64),
        tick=np.zeros(lanes, np.int64),
        key=np.zeros(lanes, np.uint64),
        rewards=np.zeros(seats, np.float64),
        events=np.zeros((*seats, len(spec.events)), np.int32),
        terminated=np.zeros(seats, bool),
        truncated=np.zeros(seats, bool),
        final_observations=np.zeros((*seats, spec.observation_size), np.float32),
        finished=np.full(lanes, NO_EPISODE, np.int64),
        outcome=np.zeros(lanes, np.int32),
    )


def empty_decision(spec: Spec, lanes: int) -> Decision:
    seats = (lanes, len(spec.agents))
    edges = spec.head_edges
    return Decision(
        actions=np.zeros((*seats, len(edges) - 1), np.int32),
        probabilities=np.zeros((*seats, edges[-1]), np.float32),
    )
