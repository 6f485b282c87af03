"""One window of experience, and the advantages estimated from it."""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import Decision
from teamlens.core.kernels import kernel
from teamlens.core.transitions import NO_DECISION, OPEN, TERMINATED, TRUNCATED, Transitions

_ALIGNMENT = 64


class Choices(NamedTuple):
    """What was seen and done at each decision, indexed like `Transitions`."""

    features: Array
    legal: Mask
    actions: Array
    probability: Array
    """Of the whole action, all heads together."""
    value: Array


class Targets(NamedTuple):
    advantage: Array
    value: Array
    counts: Mask
    """False where no finished transition starts: a dead agent, another's turn, an open decision."""


def empty_choices(shape: tuple[int, ...], inputs: int, edges: tuple[int, ...]) -> Choices:
    return Choices(
        features=_aligned_zeros((*shape, inputs)),
        legal=np.ones((*shape, edges[-1]), bool),
        actions=np.zeros((*shape, len(edges) - 1), np.int32),
        probability=np.ones(shape, np.float32),
        value=np.zeros(shape, np.float32),
    )


def _aligned_zeros(shape: tuple[int, ...]) -> Array:
    """JAX reads an aligned array where it lies, and copies any other."""
    size = int(np.prod(shape))
    padded = np.zeros(size + _ALIGNMENT // 4, np.float32)
    skip = -padded.ctypes.data % _ALIGNMENT // 4
    return padded[skip : skip + size].reshape(shape)


@kernel
def record_choices(
    choices: Choices,
    slot: int,
    decision: Decision,
    values: Array,
    seats: Mask,
    agents: Array,
    edges: Array,
) -> None:
    for lane in range(len(seats)):
        for member, agent in enumerate(agents):
            probability = 1.0
            for head in range(len(edges) - 1):
                action = decision.actions[lane, agent, head] if seats[lane, agent] else 0
                choices.actions[slot, lane, member, head] = action
                if seats[lane, agent]:
                    probability *= decision.probabilities[lane, agent, edges[head] + action]
            choices.probability[slot, lane, member] = probability
            choices.value[slot, lane, member] = values[lane, member]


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
