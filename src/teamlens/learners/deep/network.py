"""A multilayer perceptron for a team, in which each array is shared or has a copy per role or
per agent. Parameters are a flat dictionary of named arrays, as they are saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.spec import Spec
from teamlens.learners.deep.settings import NetworkSettings

Parameters: TypeAlias = dict[str, jax.Array]
Owners: TypeAlias = tuple[int, ...]
"""For each member of the team, the copy of an array that it uses."""


@dataclass(frozen=True)
class Layer:
    name: str
    inputs: int
    outputs: int
    weight_owners: Owners
    bias_owners: Owners

    def __call__(self, parameters: Parameters, x: jax.Array) -> jax.Array:
        weight, bias = parameters[f"{self.name}.weight"], parameters[f"{self.name}.bias"]
        if len(weight) == 1:
            y = (x.reshape(-1, self.inputs) @ weight[0]).reshape(*x.shape[:-1], self.outputs)
        else:
            y = x @ weight[np.array(self.weight_owners)]
        return y + (bias if len(bias) == 1 else bias[np.array(self.bias_owners)])[:, None]


@dataclass(frozen=True)
class Network:
    layers: tuple[Layer, ...]

    @classmethod
    def design(
        cls, spec: Spec, agents: Sequence[int], settings: NetworkSettings, inputs: int, outputs: int
    ) -> Self:
        role_names = [spec.agents[agent].role for agent in agents]
        everyone = (0,) * len(agents)
        roles = tuple(list(dict.fromkeys(role_names)).index(role) for role in role_names)
        each = tuple(range(len(agents)))
        # A one-hot role among the inputs is the same thing as a first bias per role.
        trunk, first_bias, head = {
            "shared": (everyone, everyone, everyone),
            "conditioned": (everyone, roles, everyone),
            "heads": (everyone, everyone, roles),
            "role": (roles, roles, roles),
            "agent": (each, each, each),
        }[settings.sharing]
        sizes = [inputs] + [settings.width] * settings.depth
        hidden = (
            Layer(f"hidden{index}", *shape, trunk, trunk if index else first_bias)
            for index, shape in enumerate(pairwise(sizes))
        )
        return cls((*hidden, Layer("head", settings.width, outputs, head, head)))

    @property
    def size(self) -> int:
        """The number of weights."""
        return sum(
            (max(each.weight_owners) + 1) * each.inputs * each.outputs for each in self.layers
        )

    def initial_parameters(self, generator: np.random.Generator) -> dict[str, Array]:
        """He initialisation, with a head near zero so that the first policy is near uniform."""
        parameters = {}
        for layer in self.layers:
            spread = (0.01 if layer is self.layers[-1] else np.sqrt(2)) / np.sqrt(layer.inputs)
            shape = (max(layer.weight_owners) + 1, layer.inputs, layer.outputs)
            parameters[f"{layer.name}.weight"] = generator.normal(0, spread, shape)
            parameters[f"{layer.name}.bias"] = np.zeros((max(layer.bias_owners) + 1, layer.outputs))
        return {name: array.astype(np.float32) for name, array in parameters.items()}

    def __call__(self, parameters: Parameters, features: jax.Array) -> jax.Array:
        """From (sample, member, input) to (sample, member, output)."""
        x = features.swapaxes(0, 1)
        for layer in self.layers[:-1]:
            x = jnp.maximum(layer(parameters, x), 0)
        return self.layers[-1](parameters, x).swapaxes(0, 1)
