"""The Q-network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from teamlens.core.spec import Spec
from teamlens.learners.deep.inputs import Inputs, InputSizes
from teamlens.learners.deep.layers import Layer, Ownership, Parameters
from teamlens.learners.deep.network import Network, whole_view
from teamlens.learners.dqn.mixers import Monotonic, Sum
from teamlens.learners.dqn.settings import DqnSettings

Mixing = Literal["none", "sum", "monotonic"]


class Worth(NamedTuple):
    """An action is worth the baseline plus the advantage of its choice in each head (Wang et al.,
    2016; Tavakoli et al., 2018). Indexed by sample and member."""

    baseline: jax.Array
    advantages: jax.Array
    view: jax.Array
    """All that the team sees, for a mixer."""

    def of(self, chosen: jax.Array) -> jax.Array:
        return self.baseline + jnp.where(chosen, self.advantages, 0).sum(axis=-1)


@dataclass(frozen=True)
class QNetwork:
    network: Network
    edges: tuple[int, ...]
    mixer: Sum | Monotonic | None
    is_double: bool

    @classmethod
    def design(
        cls,
        spec: Spec,
        agents: Sequence[int],
        settings: DqnSettings,
        sizes: InputSizes,
        mixing: Mixing,
    ) -> Self:
        owners, edges = Ownership.of(spec, agents, settings.sharing), spec.head_edges
        network = Network.design(sizes, owners, settings, edges[-1] + 1)
        view = len(agents) * network.hidden[0].inputs + sizes.state
        mixers: dict[Mixing, Sum | Monotonic | None] = {
            "none": None,
            "sum": Sum(),
            "monotonic": Monotonic.design(len(agents), view, settings.width),
        }
        return cls(network, edges, mixers[mixing], settings.double)

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.network.layers + (self.mixer.layers if self.mixer else ())

    def for_acting(self) -> Self:
        return replace(self, mixer=None)

    def __call__(self, parameters: Parameters, inputs: Inputs) -> Worth:
        outputs, _, seen = self.network(parameters, inputs)
        heads = (outputs[..., start:stop] for start, stop in pairwise(self.edges))
        centred = [head - head.mean(axis=-1, keepdims=True) for head in heads]
        view = whole_view(parameters, jax.lax.stop_gradient(seen), inputs)
        return Worth(outputs[..., -1], jnp.concatenate(centred, axis=-1), view)

    def best(self, worth: Worth, legal: jax.Array) -> jax.Array:
        """Flags the best legal choice of each head."""
        allowed = jnp.where(legal, worth.advantages, -jnp.inf)
        choices = [allowed[..., start:stop].argmax(axis=-1) for start, stop in pairwise(self.edges)]
        return self.flags(jnp.stack(choices, axis=-1))

    def flags(self, actions: jax.Array) -> jax.Array:
        columns = actions + np.array(self.edges[:-1])
        return (columns[..., None] == jnp.arange(self.edges[-1])).any(axis=-2)

    def predict(self, parameters: Parameters, inputs: Inputs) -> jax.Array:
        worth = self(parameters, inputs)
        best = self.best(worth, inputs.legal)
        return jnp.concatenate([best, worth.of(best)[..., None]], axis=-1)
