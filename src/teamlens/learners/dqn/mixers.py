"""From each member's value of its action to the team's."""

from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp

from teamlens.learners.deep.layers import Layer, Parameters

_MIXING_WIDTH = 32


@dataclass(frozen=True)
class Sum:
    """Value decomposition (Sunehag et al., 2018)."""

    layers: tuple[Layer, ...] = ()

    def __call__(self, parameters: Parameters, values: jax.Array, view: jax.Array) -> jax.Array:
        return values.sum(axis=-1)


@dataclass(frozen=True)
class Monotonic:
    """QMIX (Rashid et al., 2018): a network whose weights come from the whole view. They are never
    negative, so each member's best action is also the team's."""

    layers: tuple[Layer, ...]

    @classmethod
    def design(cls, members: int, view: int, width: int) -> Self:
        outputs = (members + 2) * _MIXING_WIDTH + 1
        first = Layer("mixer.hidden", view, width)
        return cls((first, Layer("mixer.head", width, outputs, gain=0.3)))

    def __call__(self, parameters: Parameters, values: jax.Array, view: jax.Array) -> jax.Array:
        samples, members = values.shape
        made = self.layers[1](parameters, jnp.maximum(self.layers[0](parameters, view), 0))[0]
        rows = made[:, :-1].reshape(samples, members + 2, _MIXING_WIDTH)
        first, bias, second = jnp.abs(rows[:, :members]), rows[:, -2], jnp.abs(rows[:, -1])
        hidden = jax.nn.elu((values[..., None] * first).sum(axis=1) + bias)
        # With the plain sum in it, no member's weight can die at 0 and leave its ranking stuck.
        return values.sum(axis=-1) + (hidden * second).sum(axis=-1) + made[:, -1]
