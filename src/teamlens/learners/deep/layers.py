"""A linear layer for a team, in which each array is shared or has a copy per role or per agent.
Parameters are a flat dictionary of named arrays, as they are saved."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import jax
import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.spec import Spec
from teamlens.learners.deep.settings import Sharing

Parameters: TypeAlias = dict[str, jax.Array]
Owners: TypeAlias = tuple[int, ...]
"""For each member of the team, the copy of an array that it uses."""


def owners_by(kinds: Iterable[Hashable]) -> Owners:
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(kind, len(numbers)) for kind in kinds)


class Ownership(NamedTuple):
    trunk: Owners
    first_bias: Owners
    head: Owners

    @classmethod
    def of(cls, spec: Spec, agents: Sequence[int], sharing: Sharing) -> Self:
        everyone, each = (0,) * len(agents), tuple(range(len(agents)))
        roles = owners_by(spec.agents[agent].role for agent in agents)
        # A one-hot role among the inputs is the same thing as a first bias per role.
        return cls(
            *{
                "shared": (everyone, everyone, everyone),
                "conditioned": (everyone, roles, everyone),
                "heads": (everyone, everyone, roles),
                "role": (roles, roles, roles),
                "agent": (each, each, each),
            }[sharing]
        )


@dataclass(frozen=True)
class Layer:
    name: str
    inputs: int
    outputs: int
    weight_owners: Owners = (0,)
    bias_owners: Owners = (0,)
    gain: float = 2**0.5
    """The spread of the first weights, times the root of `inputs`. The default is He's."""
    bias_spread: float = 0.0
    uses: int = 1
    """How often it is applied for one seat."""

    @property
    def size(self) -> int:
        return (max(self.weight_owners) + 1) * self.inputs * self.outputs

    def __call__(self, parameters: Parameters, x: jax.Array) -> jax.Array:
        """From (member, sample, input) to (member, sample, output)."""
        weight, bias = parameters[f"{self.name}.weight"], parameters[f"{self.name}.bias"]
        if len(weight) == 1:
            y = product(x.reshape(-1, self.inputs), weight[0]).reshape(*x.shape[:-1], self.outputs)
        else:
            y = x @ (weight if len(weight) == len(x) else weight[np.array(self.weight_owners)])
        return y + (bias if len(bias) == 1 else bias[np.array(self.bias_owners)])[:, None]


@jax.custom_vjp
def product(x: jax.Array, weight: jax.Array) -> jax.Array:
    """`x @ weight`. On a CPU, XLA is twice as quick at the weight's gradient if the transposition
    in it is done beforehand."""
    return x @ weight


def _product_backwards(inputs: tuple[jax.Array, jax.Array], gradient: jax.Array) -> Any:
    x, weight = inputs
    turned = jax.lax.optimization_barrier(gradient.T)  # type: ignore[no-untyped-call]
    return gradient @ weight.T, jax.lax.optimization_barrier(turned @ x).T  # type: ignore[no-untyped-call]


product.defvjp(lambda x, weight: (x @ weight, (x, weight)), _product_backwards)


def initial_parameters(layers: Iterable[Layer], generator: np.random.Generator) -> dict[str, Array]:
    parameters = {}
    for layer in layers:
        shape = (max(layer.weight_owners) + 1, layer.inputs, layer.outputs)
        spread = layer.gain / np.sqrt(layer.inputs)
        parameters[f"{layer.name}.weight"] = generator.normal(0, spread, shape)
        bias = np.zeros((max(layer.bias_owners) + 1, layer.outputs))
        if layer.bias_spread:
            bias += generator.normal(0, layer.bias_spread, layer.outputs)
        parameters[f"{layer.name}.bias"] = bias
    return {name: array.astype(np.float32) for name, array in parameters.items()}
