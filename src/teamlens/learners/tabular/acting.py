"""Acting on a table, whose rows hold values or strategies."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.game import Joint
from teamlens.core.kernels import Record, inlined, kernel, signed
from teamlens.core.policy import Policy, draw_amounts
from teamlens.core.routines import Call, run
from teamlens.core.spec import Spec
from teamlens.core.streams import agent_key, shared_key, uniform
from teamlens.learners.tabular.schedule import empty_rates
from teamlens.learners.tabular.states import Index, Sight, empty_sight, find_rows

GREEDY, BOLTZMANN, MIXED, SIGNALLED = range(4)
"""A row holds: values, twice; weights of actions; or weights of joint actions, among which a
signal that the agents share picks one."""
_SIGNAL, _MOST_UNROLLED = 1, 6
_NEGLIGIBLE = -37.0
"""Its exponential is below the resolution of a draw."""


class Habit(NamedTuple):
    table: Array
    manner: int
    joint: Joint
    """For SIGNALLED, like `circles`."""
    circles: Array
    """By agent: those with the same number see the same signal."""


class TablePolicy(Policy):
    """Ties are drawn evenly, as are all legal actions in a state that it knows nothing of."""

    def __init__(
        self, spec: Spec, index: Index, habit: Habit, beliefs: Array | None = None
    ) -> None:
        self.index, self.habit, self.beliefs = index, habit, beliefs
        self._spans, self._is_amount = spec.spans, spec.is_amount
        self._is_amount &= np.isin(range(len(spec.agents)), index.members["agent"])[:, None]
        self._has_amounts = self._is_amount.any()

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        run(self._calls(batch, seats, decision))
        self.draw_amounts(batch, seats, decision)

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call] | None:
        return None if self._has_amounts else self._calls(batch, seats, decision)

    def draw_amounts(self, batch: Batch, seats: Mask, decision: Decision) -> None:
        if self._has_amounts:
            draw_amounts(batch, seats[..., None] & self._is_amount, self._spans, decision)

    def rows_for(self, observations: Array, agent: int) -> Array:
        sight = empty_sight(self.index, len(observations))
        find_rows(self.index, observations, sight)
        rows: Array = sight.rows[self.index.members["agent"].tolist().index(agent)]
        return rows

    def _calls(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call]:
        sight = empty_sight(self.index, len(seats))
        return [
            partial(find_rows, self.index, batch.observations, sight),
            choosing(self.index, self.habit, sight, empty_rates(), batch, seats, decision),
        ]


def choosing(
    index: Index,
    habit: Habit,
    sight: Sight,
    rates: Array,
    batch: Batch,
    seats: Mask,
    decision: Decision,
) -> Call:
    sizes = index.members["actions"]
    # A tuple's length is known when the kernel compiles, which unrolls its short loops.
    known = (0,) * int(sizes[0]) if sizes.min() == sizes.max() <= _MOST_UNROLLED else ()
    choice = batch, seats, np.zeros(sizes.max()), decision
    return partial(_choose, index.members, known, habit, sight, rates, *choice)


@inlined
def difficulty(sight: Sight, place: int, lane: int, rates: Record) -> float:
    """What epsilon is multiplied by, and the learning rate divided by."""
    return 1 + rates.adapt * sight.complexity[place, lane]  # type: ignore[no-any-return]


@inlined
def weigh_values(
    values: Array, legal: Mask, size: int, temperature: float, weights: Array
) -> float:
    """A softmax, or at a temperature of 0 the highest values alone. Returns the weights' sum."""
    best, total = -np.inf, 0.0
    for action in range(size):
        value = values[action]
        best = value if legal[action] & (value > best) else best
    if temperature:
        for action in range(size):
            below = (values[action] - best) * (1 / temperature) if legal[action] else -np.inf
            weights[action] = math.exp(below) if _NEGLIGIBLE < below < 0 else 1.0 * (below == 0)
            total += weights[action]
    else:
        for action in range(size):
            weights[action] = weight = 1.0 * ((values[action] == best) & legal[action])
            total += weight
    return total


@inlined
def _advice(habit: Habit, row: int, batch: Batch, lane: int, agent: int) -> int:
    """The agent's part in the joint action that the signal picks; -1 if there is none."""
    stream = shared_key(batch.key[lane], _SIGNAL + habit.circles[agent])
    signal = uniform(stream, batch.tick[lane])
    for action, chance in enumerate(habit.table[row]):
        signal -= chance
        if signal < 0:
            return signed(habit.joint.parts[action, agent])
    return -1


@kernel
def _choose(
    members: Array,
    known: tuple[int, ...],
    habit: Habit,
    sight: Sight,
    all_rates: Array,
    batch: Batch,
    seats: Mask,
    weights: Array,
    decision: Decision,
) -> None:
    rates, heads = all_rates[0], decision.actions.shape[2]
    temperature = rates.temperature if habit.manner == BOLTZMANN else 0.0
    for place, member in enumerate(members):
        agent, head, first = member.agent, member.head, member.first_column
        size, padding = len(known) or signed(member.actions), member.stop_column
        for lane in range(len(seats)):
            if not (seats[lane, agent] and batch.acting[lane, agent]):
                continue
            row, legal = sight.rows[place, lane], batch.legal[lane, agent, first:]
            total, count = 0.0, 0
            if habit.manner <= BOLTZMANN:
                total = weigh_values(habit.table[row], legal, size, temperature, weights)
            else:
                advice = (
                    _advice(habit, row, batch, lane, agent) if habit.manner == SIGNALLED else -1
                )
                for action in range(size):
                    weight = habit.table[row, action] if habit.manner == MIXED else action == advice
                    weights[action] = weight * legal[action]
                    total += weights[action]
            for action in range(size):
                count += legal[action]
            epsilon = min(1.0, rates.epsilon * difficulty(sight, place, lane, rates))
            scale, even = (
                ((1 - epsilon) / total, epsilon / count) if total > 0 else (0.0, 1 / count)
            )
            draw = uniform(agent_key(batch.key[lane], agent), batch.tick[lane] * heads + head)
            choice, chances = 0, decision.probabilities[lane, agent, first:]
            for action in range(size):
                chance = scale * weights[action] + even * legal[action]
                choice += (action - choice) * ((draw >= 0) & (chance > 0))
                chances[action], draw = chance, draw - chance
            for action in range(size, padding - first):
                chances[action] = 0
            decision.actions[lane, agent, head] = choice
