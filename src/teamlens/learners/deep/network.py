"""A team's network: an image encoder, hidden layers, a GRU and a head, as the job needs them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp

from teamlens.learners.deep.inputs import Inputs, InputSizes
from teamlens.learners.deep.layers import Layer, Ownership, Parameters, product
from teamlens.learners.deep.scales import pixel_scale, standard_numbers
from teamlens.learners.deep.settings import DeepSettings

_ACTIVATIONS = {"relu": lambda x: jnp.maximum(x, 0), "tanh": jnp.tanh}
_HEAD_GAIN = 0.01
"""Near zero, so that the first policy is near uniform."""


class Sequences(NamedTuple):
    """Says that the samples are whole lanes, slot after slot. By slot, lane and member."""

    decides: Any
    follows: Any
    """The seat's decision before is among the samples, and hands its memory on."""


class Outputs(NamedTuple):
    """Indexed by sample and member."""

    head: jax.Array
    memory: jax.Array | None
    seen: jax.Array
    """What the first hidden layer took in."""


@dataclass(frozen=True)
class Network:
    eye: Layer | None
    """Reduces each patch of an image to a few features, alike everywhere and for everyone."""
    hidden: tuple[Layer, ...]
    overview: Layer | None
    """Adds all members' inputs and the global state to the first hidden layer."""
    gru: tuple[Layer, Layer] | None
    head: Layer
    activation: str

    @classmethod
    def design(
        cls,
        sizes: InputSizes,
        owners: Ownership,
        settings: DeepSettings,
        outputs: int,
        name: str = "",
        is_recurrent: bool = False,
        is_central: bool = False,
    ) -> Self:
        """A network that is not recurrent takes the memory, if there is any, as an input."""
        width, trunk = settings.width, (owners.trunk, owners.trunk)
        patches, pixels = sizes.patching.plane_shape
        eye = Layer(
            f"{name}eye", sizes.patching.channels * pixels, settings.patch_features, uses=patches
        )
        inputs = sizes.features + patches * eye.outputs + (0 if is_recurrent else sizes.memory)
        inputs, gain = max(inputs, 1), 2**0.5 if settings.activation == "relu" else 1
        hidden = (
            Layer(
                f"{name}hidden{index}",
                *shape,
                owners.trunk,
                owners.trunk if index else owners.first_bias,
                gain,
                # Standardising turns a constant observation into zeros, which would wake no unit.
                bias_spread=float(settings.standardise and index == 0),
            )
            for index, shape in enumerate(pairwise([inputs] + [width] * settings.depth))
        )
        first, second = (
            Layer(f"{name}gru.{part}", width, 3 * width, *trunk, 1) for part in ("input", "memory")
        )
        everything = len(owners.trunk) * inputs + sizes.state
        return cls(
            eye=eye if patches else None,
            hidden=tuple(hidden),
            overview=Layer(f"{name}overview", everything, width, gain=1) if is_central else None,
            gru=(first, second) if is_recurrent else None,
            head=Layer(f"{name}head", width, outputs, owners.head, owners.head, _HEAD_GAIN),
            activation=settings.activation,
        )

    @property
    def layers(self) -> tuple[Layer, ...]:
        every = (self.eye, *self.hidden, self.overview, *(self.gru or ()), self.head)
        return tuple(layer for layer in every if layer)

    def __call__(
        self, parameters: Parameters, inputs: Inputs, sequences: Sequences | None = None
    ) -> Outputs:
        activate = _ACTIVATIONS[self.activation]
        seen = self._see(parameters, inputs)
        x = self.hidden[0](parameters, seen)
        if self.overview:
            x += self.overview(parameters, whole_view(parameters, seen.swapaxes(0, 1), inputs))
        x, memory = activate(x), None
        for layer in self.hidden[1:]:
            x = activate(layer(parameters, x))
        if self.gru:
            memory = _remember(self.gru, parameters, x, inputs.memory.swapaxes(0, 1), sequences)
            # The present goes around the GRU, which so has to learn only what memory adds.
            x, memory = x + memory, memory.swapaxes(0, 1)
        return Outputs(self.head(parameters, x).swapaxes(0, 1), memory, seen.swapaxes(0, 1))

    def _see(self, parameters: Parameters, inputs: Inputs) -> jax.Array:
        parts = [standard_numbers(parameters, "features", inputs.features).swapaxes(0, 1)]
        members, samples, _ = parts[0].shape
        if self.eye:
            found = _look(self.eye, parameters, inputs.frames)
            parts.append(found.reshape(samples, members, -1).swapaxes(0, 1))
        if inputs.memory is not None and not self.gru:
            parts.append(inputs.memory.swapaxes(0, 1))
        seen = jnp.concatenate(parts, axis=-1)
        return seen if seen.size else jnp.zeros((members, samples, 1))


def _look(eye: Layer, parameters: Parameters, planes: tuple[jax.Array, ...]) -> jax.Array:
    weight, bias = parameters[f"{eye.name}.weight"][0], parameters[f"{eye.name}.bias"][0]
    mean, factor = pixel_scale(parameters)
    # Scaling the few outputs is the same as scaling the many pixels.
    total = sum(
        product(plane.reshape(-1, len(part)).astype(jnp.float32), part)
        for plane, part in zip(planes, jnp.split(weight, len(planes)), strict=True)
    )
    return jnp.maximum(factor * (total - mean * weight.sum(axis=0)) + bias, 0)


def whole_view(parameters: Parameters, seen: jax.Array, inputs: Inputs) -> jax.Array:
    """All members' inputs side by side, then the global state: (1, sample, input)."""
    parts = [seen.reshape(len(seen), -1)]
    if inputs.state is not None:
        parts.append(standard_numbers(parameters, "state", inputs.state)[:, 0])
    return jnp.concatenate(parts, axis=-1)[None]


def _remember(
    gru: tuple[Layer, Layer],
    parameters: Parameters,
    x: jax.Array,
    stored: jax.Array,
    sequences: Sequences | None,
) -> jax.Array:
    """The memory after each sample (Cho et al., 2014). `stored` is the one that acted."""

    def cell(news: jax.Array, memory: jax.Array) -> jax.Array:
        new_reset, new_keep, new = jnp.split(news, 3, axis=-1)
        old_reset, old_keep, old = jnp.split(gru[1](parameters, memory), 3, axis=-1)
        keep = jax.nn.sigmoid(new_keep + old_keep + 1)
        candidate = jnp.tanh(new + jax.nn.sigmoid(new_reset + old_reset) * old)
        return keep * memory + (1 - keep) * candidate

    def step(memory: jax.Array, slot: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        news, stored, decides, follows = slot
        after = cell(news, jnp.where(follows.T[..., None], memory, stored))
        return jnp.where(decides.T[..., None], after, memory), after

    news = gru[0](parameters, x)
    if sequences is None:
        return cell(news, stored)
    slots, lanes, members = sequences.decides.shape
    by_slot = [each.reshape(members, slots, lanes, -1).swapaxes(0, 1) for each in (news, stored)]
    _, memories = jax.lax.scan(step, by_slot[1][0], (*by_slot, *sequences))
    return memories.swapaxes(0, 1).reshape(stored.shape)
