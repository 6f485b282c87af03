"""The actor-critic: one network gives every action's logit and, last, the value."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import jax
import jax.numpy as jnp

from teamlens.core.spec import Spec
from teamlens.learners.deep.network import Network, Parameters
from teamlens.learners.deep.settings import NetworkSettings

_FORBIDDEN_LOGIT = -1e30


@dataclass(frozen=True)
class ActorCritic:
    network: Network
    head_edges: tuple[int, ...]

    @classmethod
    def design(
        cls, spec: Spec, agents: Sequence[int], settings: NetworkSettings, inputs: int
    ) -> Self:
        edges = spec.head_edges
        return cls(Network.design(spec, agents, settings, inputs, edges[-1] + 1), edges)

    def __call__(
        self, parameters: Parameters, features: jax.Array, legal: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Log probabilities, and values in standard units of the returns."""
        outputs = self.network(parameters, features)
        logits = jnp.where(legal, outputs[..., :-1], _FORBIDDEN_LOGIT)
        heads = [jax.nn.log_softmax(logits[..., a:b]) for a, b in pairwise(self.head_edges)]
        return jnp.concatenate(heads, axis=-1), outputs[..., -1]


def predict(
    model: ActorCritic, parameters: Parameters, features: jax.Array, legal: jax.Array
) -> jax.Array:
    """Probabilities with the value as a last column: one array, since each transfer costs."""
    log_probabilities, values = model(parameters, features, legal)
    return jnp.concatenate([jnp.exp(log_probabilities), values[..., None]], axis=-1)
