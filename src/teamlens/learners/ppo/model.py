"""The actor-critic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.spec import Spec
from teamlens.learners.deep import scales
from teamlens.learners.deep.inputs import Inputs, InputSizes
from teamlens.learners.deep.layers import Layer, Owners, Ownership, Parameters
from teamlens.learners.deep.network import Network, Sequences
from teamlens.learners.ppo.settings import PpoSettings

RETURN_SCALE = scales.PREFIX + "returns"
"""The mean and the deviation of the returns. The critic predicts in those units."""
LOG_DEVIATION = "log_deviation"
_FIRST_LOG_DEVIATION, LOG_DEVIATION_LIMITS = -0.5, (-5, 0.5)
FORBIDDEN_LOGIT = -1e30


class Estimates(NamedTuple):
    """Indexed by sample and member."""

    log_probabilities: jax.Array
    """By column; 0 under a continuous head."""
    means: jax.Array
    """By column; a continuous head's is in its first."""
    log_deviations: jax.Array | None
    """By member and head alone."""
    values: jax.Array
    memory: jax.Array | None


@dataclass(frozen=True)
class ActorCritic:
    actor: Network
    """Gives every choice's logit and, last, a value, which counts if there is no `critic`."""
    critic: Network | None
    edges: tuple[int, ...]
    amounts: tuple[tuple[bool, ...], ...]
    """By member and head: whether it is continuous."""
    head_owners: Owners

    @classmethod
    def design(
        cls, spec: Spec, agents: Sequence[int], settings: PpoSettings, sizes: InputSizes
    ) -> Self:
        owners, edges = Ownership.of(spec, agents, settings.sharing), spec.head_edges
        actor = Network.design(sizes, owners, settings, edges[-1] + 1, is_recurrent=settings.gru)
        is_central = settings.critic == "central"
        critic = Network.design(sizes, owners, settings, 1, "critic.", is_central=is_central)
        amounts = tuple(map(tuple, spec.is_amount[list(agents)].tolist()))
        return cls(
            actor, None if settings.critic == "shared" else critic, edges, amounts, owners.head
        )

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.actor.layers + (self.critic.layers if self.critic else ())

    @property
    def is_amount(self) -> Mask:
        return np.array(self.amounts)

    def other_parameters(self) -> dict[str, Array]:
        parameters = {RETURN_SCALE: np.array([0, 1], np.float32)}
        if self.is_amount.any():
            shape = (max(self.head_owners) + 1, len(self.edges) - 1)
            parameters[LOG_DEVIATION] = np.full(shape, _FIRST_LOG_DEVIATION, np.float32)
        return parameters

    def for_acting(self) -> Self:
        return replace(self, critic=None)

    def __call__(
        self, parameters: Parameters, inputs: Inputs, sequences: Sequences | None = None
    ) -> Estimates:
        outputs, memory, _ = self.actor(parameters, inputs, sequences)
        values = (self.critic(parameters, inputs).head if self.critic else outputs)[..., -1]
        logits = jnp.where(inputs.legal, outputs[..., :-1], FORBIDDEN_LOGIT)
        heads = []
        for (start, stop), amount in zip(pairwise(self.edges), self.is_amount.T, strict=True):
            head = logits[..., start:stop]
            head = jnp.zeros_like(head) if amount.all() else jax.nn.log_softmax(head)
            heads.append(jnp.where(amount[:, None], 0, head) if amount.any() else head)
        log_deviations = None
        if LOG_DEVIATION in parameters:
            own = parameters[LOG_DEVIATION][np.array(self.head_owners)]
            log_deviations = jnp.clip(own, *LOG_DEVIATION_LIMITS)
        return Estimates(
            jnp.concatenate(heads, axis=-1), outputs[..., :-1], log_deviations, values, memory
        )

    def predict(self, parameters: Parameters, inputs: Inputs) -> jax.Array:
        estimates = self(parameters, inputs)
        columns = jnp.exp(estimates.log_probabilities)
        if estimates.log_deviations is not None:
            heads = np.repeat(range(len(self.edges) - 1), np.diff(self.edges))
            is_first = np.isin(range(self.edges[-1]), self.edges)
            deviations = jnp.exp(estimates.log_deviations)[:, heads]
            normals = jnp.where(is_first, estimates.means, deviations)
            columns = jnp.where(self.is_amount[:, heads], normals, columns)
        mean, spread = parameters[RETURN_SCALE]
        parts = (columns, mean + spread * estimates.values[..., None], estimates.memory)
        return jnp.concatenate([part for part in parts if part is not None], axis=-1)
