"""Acting with a network, in training and afterwards."""

import math
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.fields import RANGES
from teamlens.core.kernels import inlined, kernel
from teamlens.core.policy import Policy, blend_evenly, draw_action
from teamlens.core.spec import Spec
from teamlens.core.streams import amount_key, normal
from teamlens.learners.deep.devices import ACTING, cpu_device, moved
from teamlens.learners.deep.inputs import Inputs, Senses, lanes_of
from teamlens.learners.deep.layers import Layer, Parameters

_BLOCK_SEATS, _BLOCK_WORK = 400, 8_000_000
_LANES_TO_DRAW = 1024
"""The fewest that are worth a thread."""


class Model(Hashable, Protocol):
    @property
    def layers(self) -> tuple[Layer, ...]: ...

    def predict(self, parameters: Parameters, inputs: Inputs) -> jax.Array:
        """One array, since each transfer costs: every head's probabilities, a value, the memory.

        A continuous head's first two columns hold a mean and a deviation, with its span as ±1.
        """

    def for_acting(self) -> "Model":
        """Without what only training needs."""


class Heads(NamedTuple):
    agents: Array
    edges: Array
    spans: Array
    is_amount: Mask
    possible: Mask
    """By agent: the columns that are not padding."""


class Actor:
    def __init__(self, spec: Spec, senses: Senses, model: Model) -> None:
        self.senses, self.model = senses, model
        edges = np.array(spec.head_edges)
        self.heads = Heads(senses.agents, edges, spec.spans, spec.is_amount, spec.possible)
        self.value_column = spec.head_edges[-1]
        self._predict = _compiled_predict(model)

    @property
    def work(self) -> int:
        """Roughly, the multiplications for one seat."""
        return sum(each.inputs * each.outputs * each.uses for each in self.model.layers)

    def memory(self, lanes: int) -> Tree:
        shape = (lanes, len(self.senses.agents), self.senses.sizes.memory)
        return {"gru": np.zeros(shape, np.float32)} if shape[-1] else {}

    def forget_the_departed(self, batch: Batch, memory: Tree) -> None:
        if memory:
            left = (batch.terminated | batch.truncated)[:, self.senses.agents]
            memory["gru"][left | (batch.tick == 0)[:, None]] = 0

    def predict(self, parameters: Parameters, inputs: Inputs, planes: Any) -> Array:
        """Images are put together on the side where their `planes` lie."""
        if isinstance(planes, np.ndarray):
            inputs, planes = inputs.with_planes(planes), None
        return np.asarray(self._predict(parameters, planes, *inputs))

    def decide(
        self,
        predictions: Array,
        batch: Batch,
        seats: Mask,
        memory: Tree,
        decision: Decision,
        exploration: float = 0.0,
    ) -> None:
        """`exploration` is the share of choices that are made evenly among the legal ones."""
        draw = partial(_draw, self.heads, exploration)
        self.senses.threads.share(draw, predictions, batch, seats, decision, least=_LANES_TO_DRAW)
        if memory:
            decided = seats[:, self.senses.agents, None]
            np.copyto(memory["gru"], predictions[..., self.value_column + 1 :], where=decided)


@cache
def _compiled_predict(model: Model) -> Callable[..., jax.Array]:
    # Bound here, since hashing the model as a static argument would cost time on every call.
    def predict(parameters: Parameters, planes: jax.Array | None, *columns: Any) -> jax.Array:
        inputs = Inputs(*columns)
        return model.predict(parameters, inputs if planes is None else inputs.with_planes(planes))

    return jax.jit(predict)


class FrozenPolicy(Policy):
    def __init__(self, actor: Actor, weights: Tree) -> None:
        self.actor = actor
        self._parameters = moved(weights, cpu_device(ACTING))
        # A matrix product's rounding can depend on its size. Blocks of one size keep a lane's
        # probabilities the same to the last bit, however many lanes run beside it.
        seats = min(_BLOCK_SEATS, _BLOCK_WORK // actor.work)
        self._block = max(1, seats // len(actor.senses.agents))

    def memory(self, lanes: int) -> Tree:
        return self.actor.memory(lanes)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        actor, senses = self.actor, self.actor.senses
        actor.forget_the_departed(batch, memory)
        lanes = np.flatnonzero(seats.any(axis=1))
        if len(lanes) == 0:
            return
        inputs = senses.empty(-(-len(lanes) // self._block) * self._block)
        frames = senses.frames(len(lanes))
        senses.read(lanes_of(batch, lanes), seats[lanes], inputs.at(slice(len(lanes))), frames)
        if memory:
            inputs.memory[: len(lanes)] = memory["gru"][lanes]
        columns = actor.value_column + 1 + senses.sizes.memory
        predictions = np.empty((len(seats), len(senses.agents), columns), np.float32)
        for start in range(0, len(lanes), self._block):
            block = slice(start, start + self._block)
            predicted = actor.predict(self._parameters, inputs.at(block), frames.planes)
            predictions[lanes[block]] = predicted[: len(lanes[block])]
        actor.decide(predictions, batch, seats, memory, decision)


@kernel
def _draw(
    heads: Heads,
    exploration: float,
    predictions: Array,
    batch: Batch,
    seats: Mask,
    decision: Decision,
) -> None:
    edges = heads.edges
    for lane in range(len(seats)):
        for member, agent in enumerate(heads.agents):
            if not seats[lane, agent]:
                continue
            predicted, chances = predictions[lane, member], decision.probabilities[lane, agent]
            for index in range(edges[-1]):
                chances[index] = predicted[index]
            if exploration > 0:
                blend_evenly(chances, batch.legal[lane, agent], edges, exploration)
            draw_action(batch, lane, agent, edges, decision)
            for head in range(len(edges) - 1):
                if heads.is_amount[agent, head]:
                    _draw_amount(predicted, batch, lane, agent, head, heads, decision)


@inlined
def _draw_amount(
    predicted: Array,
    batch: Batch,
    lane: int,
    agent: int,
    head: int,
    heads: Heads,
    decision: Decision,
) -> None:
    """Draw from the normal distribution, and give each range the chance that it had."""
    first, ranges = heads.edges[head], len(RANGES)
    mean, deviation = predicted[first], predicted[first + 1]
    number = batch.tick[lane] * (len(heads.edges) - 1) + head
    share = (1 + mean + deviation * normal(amount_key(batch.key[lane], agent), number)) / 2
    low, high = heads.spans[agent, head, 0], heads.spans[agent, head, 1]
    decision.amounts[lane, agent, head] = low + (high - low) * share
    decision.actions[lane, agent, head] = int(min(max(ranges * share, 0), ranges - 1))
    below = 0.0
    for index in range(heads.edges[head + 1] - first):
        top = (2 * (index + 1) / ranges - 1 - mean) / deviation
        up_to = 0.5 * math.erfc(-top / math.sqrt(2)) if index < ranges - 1 else 1.0
        decision.probabilities[lane, agent, first + index], below = up_to - below, up_to
