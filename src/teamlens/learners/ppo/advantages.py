"""Advantages, estimated along a window's transitions."""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import kernel
from teamlens.core.transitions import NO_DECISION, OPEN, TERMINATED, TRUNCATED, Transitions


class Targets(NamedTuple):
    advantage: Array
    value: Array
    counts: Mask
    """False where no finished transition starts: a dead agent, another's turn, an open decision."""


def estimate_targets(
    transitions: Transitions, values: Array, final_values: Array, gamma: float, gae_lambda: float
) -> Targets:
    """Generalised advantage estimation (Schulman et al., 2016), along each seat's decisions.

    `final_values` holds the value of the final observation where a transition was truncated.
    """
    targets = Targets(np.zeros_like(values), np.zeros_like(values), np.zeros(values.shape, bool))
    _fill_targets(transitions, values, final_values, gamma, gae_lambda, targets)
    return targets


@kernel
def _fill_targets(
    transitions: Transitions,
    values: Array,
    final_values: Array,
    gamma: float,
    gae_lambda: float,
    targets: Targets,
) -> None:
    slots, lanes, members = values.shape
    for slot in range(slots - 1, -1, -1):
        for lane in range(lanes):
            for member in range(members):
                here = (slot, lane, member)
                successor = transitions.successor[here]
                if successor in (NO_DECISION, OPEN):
                    continue
                if successor == TERMINATED:
                    future = 0.0
                elif successor == TRUNCATED:
                    future = final_values[here]
                else:
                    following = (np.int64(successor), lane, member)
                    future = values[following] + gae_lambda * targets.advantage[following]
                targets.value[here] = transitions.reward[here] + gamma * future
                targets.advantage[here] = targets.value[here] - values[here]
                targets.counts[here] = True
