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
    images: Array
    """uint8, by channel, row and column. Valid where `alive`."""
    state: Array
    """By lane alone."""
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
    final_images: Array
    final_state: Array
    """Valid where `truncated`; in built-in environments, also where `terminated`."""
    finished: Array
    """The number of the episode that ended, or NO_EPISODE."""
    outcome: Array
    """An index into the spec's outcomes, valid where an episode ended."""

    def as_it_ended(self) -> "Batch":
        return self._replace(
            observations=self.final_observations, images=self.final_images, state=self.final_state
        )


class Decision(NamedTuple):
    actions: Array
    """One int32 choice per head."""
    probabilities: Array
    """What each choice was drawn from, all heads side by side (see `Spec.head_edges`)."""
    amounts: Array
    """For a continuous head, the amount within the chosen range. It may lie past the limits."""


def empty_batch(spec: Spec, lanes: int) -> Batch:
    seats = (lanes, len(spec.agents))
    return Batch(
        observations=np.zeros((*seats, spec.observation_size), np.float32),
        images=np.zeros((*seats, *spec.image_shape), np.uint8),
        state=np.zeros((lanes, spec.state_size), np.float32),
        legal=np.tile(spec.possible, (lanes, 1, 1)),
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
        final_images=np.zeros((*seats, *spec.image_shape), np.uint8),
        final_state=np.zeros((lanes, spec.state_size), np.float32),
        finished=np.full(lanes, NO_EPISODE, np.int64),
        outcome=np.zeros(lanes, np.int32),
    )


def empty_decision(spec: Spec, lanes: int) -> Decision:
    seats = (lanes, len(spec.agents))
    edges = spec.head_edges
    return Decision(
        actions=np.zeros((*seats, len(edges) - 1), np.int32),
        probabilities=np.zeros((*seats, edges[-1]), np.float32),
        amounts=np.zeros((*seats, len(edges) - 1), np.float32),
    )
