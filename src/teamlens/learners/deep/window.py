"""The experience of `horizon` steps in every lane."""

import math
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import kernel
from teamlens.core.transitions import NO_DECISION, carry_over, empty_transitions, open_decisions
from teamlens.learners.deep.acting import Heads
from teamlens.learners.deep.inputs import Inputs, Senses, lanes_of
from teamlens.learners.deep.mirror import Mirror

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Choices(NamedTuple):
    """What was done at each decision, indexed like `Transitions`."""

    actions: Array
    amounts: Array
    """With each head's span as ±1."""
    log_probability: Array
    """Of the whole action, all heads together."""
    value: Array


class Timeouts(NamedTuple):
    """One row for each lane and step at which a time limit stopped some agents."""

    lanes: Array
    slots: Array
    """By row and member: the slot of the truncated decision, or NO_DECISION."""
    inputs: Inputs
    """The final observations."""


class Window:
    def __init__(self, senses: Senses, heads: Heads, horizon: int, lanes: int, gpu: Any) -> None:
        self._senses, self._heads = senses, heads
        shape, count = (1 + horizon, lanes, len(senses.agents)), len(heads.edges) - 1
        self.transitions = empty_transitions(horizon, *shape[1:])
        self.inputs = senses.empty(*shape[:2])
        self.slots = [self.inputs.at(slot) for slot in range(1 + horizon)]
        self.frames = senses.frames((1 + 2 * horizon) * lanes)
        # A step mostly brings one new plane for each seat, and a few where episodes begin.
        self._mirror = Mirror(self.frames.planes, gpu, 1 + lanes * shape[2] * 9 // 8)
        self._mirrored = 1
        self.choices = Choices(
            np.zeros((*shape, count), np.int32),
            np.zeros((*shape, count), np.float32),
            *np.zeros((2, *shape), np.float32),
        )
        self._timeouts: list[Timeouts] = []

    @property
    def samples(self) -> Inputs:
        """The inputs, with slots and lanes as one axis."""
        return Inputs(**{name: as_samples(each) for name, each in self.inputs.present().items()})

    @property
    def decides(self) -> Mask:
        return np.not_equal(self.transitions.successor, NO_DECISION)

    def planes(self) -> Any:
        """Those of `frames`, where the network can read them, until more are added."""
        self._mirror.refresh(self._mirrored, self.frames.used)
        self._mirrored = self.frames.used
        return self._mirror.arrays

    def record(
        self, slot: int, batch: Batch, seats: Mask, decision: Decision, predictions: Array
    ) -> None:
        _record(self.choices, slot, decision, predictions, seats, self._heads)
        open_decisions(self.transitions, slot, seats, batch.tick, self._senses.agents)

    def note_timeouts(self, batch: Batch, memory: Tree) -> None:
        """Call before the step is collected, while the truncated decisions are still open."""
        truncated = batch.truncated[:, self._senses.agents]
        slots = np.where(truncated, self.transitions.open_slot, NO_DECISION)
        lanes = np.flatnonzero((slots != NO_DECISION).any(axis=1))
        inputs, ended = self._senses.empty(len(lanes)), lanes_of(batch.as_it_ended(), lanes)
        self._senses.read(ended, batch.truncated[lanes], inputs, self.frames)
        # The batch's mask is the next episode's by now, and a final mask may allow nothing.
        inputs.legal[:] = self._heads.possible[self._senses.agents]
        if memory:
            inputs.memory[:] = memory["gru"][lanes]
        self._timeouts.append(Timeouts(lanes, slots[lanes], inputs))

    def timeouts(self) -> Timeouts:
        members = len(self._senses.agents)
        none = Timeouts(np.zeros(0, int), np.zeros((0, members), int), self._senses.empty(0))
        lanes, slots, inputs = zip(none, *self._timeouts, strict=True)
        joined = {
            name: np.concatenate([getattr(each, name) for each in inputs])
            for name in none.inputs.present()
        }
        return Timeouts(np.concatenate(lanes), np.concatenate(slots), Inputs(**joined))

    def follow(self, ended: "Window") -> None:
        """Start afresh, with the decisions that `ended` left open."""
        self._timeouts.clear()
        self.frames.clear()
        self._mirrored = self.frames.used
        carry_over(
            ended.transitions, self.transitions, zip(ended._by_seat, self._by_seat, strict=True)
        )
        if self.inputs.state is not None:
            latest = ended.transitions.open_slot.max(axis=1)
            self.inputs.state[0] = ended.inputs.state[latest, np.arange(len(latest))]
        if self.inputs.frames is not None:
            self.inputs.frames[0] = self.frames.adopt(ended.frames.planes[self.inputs.frames[0]])

    def open_decisions(self) -> Tree:
        """The arrays, not copies, that hold all that a window has before its first step."""
        carried = 1 + (0 if self.inputs.frames is None else self.inputs.frames[0].size)
        self.frames.used = max(self.frames.used, carried)
        return {
            "successor": self.transitions.successor[0],
            "reward": self.transitions.reward[0],
            "open_slot": self.transitions.open_slot,
            "planes": self.frames.planes[:carried],
            **self.slots[0].present(),
            **{name: column[0] for name, column in self.choices._asdict().items()},
        }

    @property
    def _by_seat(self) -> list[Array]:
        return [*self.inputs._replace(state=None).present().values(), *self.choices]


def as_samples(column: Array) -> Array:
    return column.reshape(column.shape[0] * column.shape[1], *column.shape[2:])


@kernel
def _record(
    choices: Choices, slot: int, decision: Decision, predictions: Array, seats: Mask, heads: Heads
) -> None:
    for lane in range(len(seats)):
        for member, agent in enumerate(heads.agents):
            here, predicted, log_probability = (slot, lane, member), predictions[lane, member], 0.0
            for head in range(len(heads.edges) - 1):
                first, action, amount = heads.edges[head], 0, 0.0
                if seats[lane, agent] and heads.is_amount[agent, head]:
                    low, high = heads.spans[agent, head, 0], heads.spans[agent, head, 1]
                    amount = 2 * (decision.amounts[lane, agent, head] - low) / (high - low) - 1
                    distance = (amount - predicted[first]) / predicted[first + 1]
                    log_probability -= distance**2 / 2 + math.log(predicted[first + 1])
                    log_probability -= LOG_ROOT_TWO_PI
                elif seats[lane, agent]:
                    action = decision.actions[lane, agent, head]
                    log_probability += math.log(decision.probabilities[lane, agent, first + action])
                choices.actions[here][head], choices.amounts[here][head] = action, amount
            choices.log_probability[here] = log_probability
            choices.value[here] = predicted[heads.edges[-1]]
