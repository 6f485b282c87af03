"""Acting with an actor-critic."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import jax
import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import kernel
from teamlens.core.policy import Policy, draw_action
from teamlens.core.spec import Spec
from teamlens.learners.deep.devices import cpu_device
from teamlens.learners.deep.encoder import Encoder
from teamlens.learners.deep.network import Parameters
from teamlens.learners.deep.settings import NetworkSettings
from teamlens.learners.ppo.model import ActorCritic, predict

_BLOCK_SEATS = 400


class Actor:
    """The steps from observations to actions, shared by the learner and the frozen policy."""

    def __init__(self, spec: Spec, agents: Sequence[int], settings: NetworkSettings) -> None:
        self.agents = np.array(agents)
        self.encoder = Encoder(spec, agents, settings.entities)
        self.model = ActorCritic.design(spec, agents, settings, self.encoder.size)
        self._edges = np.array(spec.head_edges)
        self._predict = _compiled_predict(self.model)

    def predict(self, parameters: Parameters, features: Array, legal: Mask) -> Array:
        return np.asarray(self._predict(parameters, features, legal))

    def draw(self, predictions: Array, batch: Batch, seats: Mask, decision: Decision) -> None:
        _draw_actions(predictions, batch, seats, self.agents, self._edges, decision)


@cache
def _compiled_predict(model: ActorCritic) -> Callable[..., jax.Array]:
    # Bound here, since hashing the model as a static argument would cost time on every call.
    return jax.jit(partial(predict, model))


class FrozenPolicy(Policy):
    def __init__(self, actor: Actor, weights: Tree) -> None:
        self._actor = actor
        self._parameters = jax.device_put(weights, cpu_device())
        # A matrix product's rounding can depend on its size. Blocks of one size keep a lane's
        # probabilities the same to the last bit, however many lanes run beside it.
        self._block = max(1, _BLOCK_SEATS // len(actor.agents))

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        actor, columns = self._actor, batch.legal.shape[-1]
        lanes = np.flatnonzero(seats.any(axis=1))
        padded = (-(-len(lanes) // self._block) * self._block, len(actor.agents))
        features = np.zeros((*padded, actor.encoder.size), np.float32)
        legal = np.ones((*padded, columns), bool)
        predictions = np.empty((len(seats), len(actor.agents), columns + 1), np.float32)
        actor.encoder.encode(batch.observations[lanes], seats[lanes], features)
        legal[: len(lanes)] = batch.legal[lanes][:, actor.agents]
        for start in range(0, len(lanes), self._block):
            block = slice(start, start + self._block)
            predicted = actor.predict(self._parameters, features[block], legal[block])
            predictions[lanes[block]] = predicted[: len(lanes[block])]
        actor.draw(predictions, batch, seats, decision)


@kernel
def _draw_actions(
    predictions: Array, batch: Batch, seats: Mask, agents: Array, edges: Array, decision: Decision
) -> None:
    for lane in range(len(seats)):
        for member, agent in enumerate(agents):
            if seats[lane, agent]:
                for index in range(edges[-1]):
                    decision.probabilities[lane, agent, index] = predictions[lane, member, index]
                draw_action(batch, lane, agent, edges, decision)
