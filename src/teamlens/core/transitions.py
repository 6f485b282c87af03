"""Turns steps into transitions from one decision of a seat to its next.

The reward in between is added up, which covers death, late joining and turn-taking alike. A
window holds a number of steps, one *slot* each, after slot 0: that holds the decisions that were
still open when the window before it ended.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import Batch
from teamlens.core.kernels import inlined, kernel

NO_DECISION = -1
OPEN = -2
TERMINATED = -3
TRUNCATED = -4


class Transitions(NamedTuple):
    """Indexed by slot, lane and member, where a member is a place in the list of agents."""

    successor: Array
    """The slot of the seat's next decision, or one of the constants above."""
    reward: Array
    open_slot: Array
    """By lane and member: the slot of the decision that collects rewards, or NO_DECISION."""


def empty_transitions(steps: int, lanes: int, members: int) -> Transitions:
    return Transitions(
        successor=np.full((1 + steps, lanes, members), NO_DECISION, np.int32),
        reward=np.zeros((1 + steps, lanes, members), np.float32),
        open_slot=np.full((lanes, members), NO_DECISION, np.int32),
    )


@kernel
def open_decisions(
    transitions: Transitions, slot: int, seats: Mask, ticks: Array, agents: Array
) -> None:
    """Note that `seats` have decided, which completes their previous transitions."""
    for lane in range(len(seats)):
        for member, agent in enumerate(agents):
            if ticks[lane] == 0:
                # Only an episode that a resumed run could not carry on leaves one open here.
                transitions.open_slot[lane, member] = NO_DECISION
            transitions.reward[slot, lane, member] = 0
            transitions.successor[slot, lane, member] = OPEN if seats[lane, agent] else NO_DECISION
            if seats[lane, agent]:
                previous = transitions.open_slot[lane, member]
                if previous != NO_DECISION:
                    transitions.successor[previous, lane, member] = slot
                transitions.open_slot[lane, member] = slot


@inlined
def mean_reward(batch: Batch, lane: int, agents: Array) -> float:
    total = 0.0
    for agent in agents:
        total += batch.rewards[lane, agent]
    return total / len(agents)


@inlined
def credited(own: float, team_mean: float, team_spirit: float) -> float:
    return (1 - team_spirit) * own + team_spirit * team_mean


@kernel
def collect_step(
    transitions: Transitions, batch: Batch, agents: Array, team: Array, team_spirit: float
) -> None:
    """Credit a step's rewards, mixed with the team's mean, and close the seats that left."""
    for lane in range(len(batch.rewards)):
        team_mean = mean_reward(batch, lane, team)
        for member, agent in enumerate(agents):
            slot = transitions.open_slot[lane, member]
            if slot == NO_DECISION:
                continue
            own = batch.rewards[lane, agent]
            transitions.reward[slot, lane, member] += credited(own, team_mean, team_spirit)
            if batch.terminated[lane, agent] or batch.truncated[lane, agent]:
                ending = TERMINATED if batch.terminated[lane, agent] else TRUNCATED
                transitions.successor[slot, lane, member] = ending
                transitions.open_slot[lane, member] = NO_DECISION


def carry_over(
    ended: Transitions, following: Transitions, columns: Iterable[tuple[Array, Array]]
) -> None:
    """Copy the open decisions to slot 0 of the following window, along with the caller's
    `columns`: pairs of arrays from the two windows, indexed like the transitions."""
    is_open = ended.open_slot != NO_DECISION
    lanes, members = np.nonzero(is_open)
    slots = ended.open_slot[is_open]
    for source, target in (*columns, (ended.reward, following.reward)):
        target[0] = 0
        target[0, lanes, members] = source[slots, lanes, members]
    following.successor[0] = np.where(is_open, OPEN, NO_DECISION)
    following.open_slot[:] = np.where(is_open, 0, NO_DECISION)
