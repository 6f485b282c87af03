"""N-step returns along a window's transitions."""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import kernel
from teamlens.core.transitions import NO_DECISION, OPEN, TERMINATED, TRUNCATED, Transitions


class Returns(NamedTuple):
    """The target is the reward, plus the discounted value of the sample that lies `ahead`."""

    reward: Array
    discount: Array
    ahead: Array
    counts: Mask
    """False where no finished transition starts."""


def n_step_returns(transitions: Transitions, finals: Array, n: int, gamma: float) -> Returns:
    """A chain stops early at an ending and at the window's edge.

    Samples are numbered by slot and lane. Where a transition was truncated, `finals` holds the
    number of the sample with its final observation.
    """
    shape = transitions.successor.shape
    returns = Returns(*(np.zeros(shape, kind) for kind in (np.float32, np.float32, np.int32, bool)))
    _follow_chains(transitions, finals, n, gamma, returns)
    return returns


def as_one_agent(transitions: Transitions, finals: Array) -> tuple[Transitions, Array]:
    """The transitions of a team that moves at once, and lasts as long as any member does."""
    successor = transitions.successor
    team = successor.max(axis=-1, keepdims=True)
    for ending in (TERMINATED, TRUNCATED, OPEN):
        team[(team < 0) & (successor == ending).any(axis=-1, keepdims=True)] = ending
    deciding = (successor != NO_DECISION).argmax(axis=-1)[..., None]
    # Each decision holds the team's mean reward.
    reward = np.take_along_axis(transitions.reward, deciding, axis=-1) * successor.shape[-1]
    return transitions._replace(successor=team, reward=reward), finals.max(axis=-1, keepdims=True)


@kernel
def _follow_chains(
    transitions: Transitions, finals: Array, n: int, gamma: float, returns: Returns
) -> None:
    lanes = transitions.successor.shape[1]
    for here in np.ndindex(transitions.successor.shape):
        first, lane, member = here
        slot, reward, discount, sample = first, 0.0, 1.0, first * lanes + lane
        for _ in range(n):
            successor = transitions.successor[slot, lane, member]
            if successor in (NO_DECISION, OPEN):
                break
            returns.counts[here] = True
            reward += discount * float(transitions.reward[slot, lane, member])
            discount *= 0 if successor == TERMINATED else gamma
            if successor == TRUNCATED:
                sample = finals[slot, lane, member]
            if successor < 0:
                break
            slot, sample = np.int64(successor), successor * lanes + lane
        returns.reward[here], returns.discount[here] = reward, discount
        returns.ahead[here] = sample - (first * lanes + lane)
