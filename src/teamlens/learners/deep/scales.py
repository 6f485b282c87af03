"""Running means and deviations that bring inputs to a standard size.

They are kept among the parameters, so they are saved with the policy and change only in training.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.spec import Spec
from teamlens.learners.deep.inputs import Inputs, InputSizes
from teamlens.learners.deep.layers import Parameters, owners_by

PREFIX = "scale."
MOST_DEVIATIONS = 10
_SAMPLED_SEATS, _SAMPLED_PLANES = 4096, 64
_LEAST_PIXEL_DEVIATION = 16


def standard_numbers(parameters: Parameters, name: str, x: jax.Array) -> jax.Array:
    if PREFIX + name not in parameters:
        return x
    mean, factor = parameters[PREFIX + name]
    return jnp.clip((x - mean) * factor, -MOST_DEVIATIONS, MOST_DEVIATIONS)


def pixel_scale(parameters: Parameters) -> jax.Array:
    """The mean to take off, and the factor to apply then."""
    return parameters[PREFIX + "pixels"][:, 0, 0]


class Scales:
    """Keeps sums of 1, x and x squared. Members pool theirs if they observe in the same form."""

    def __init__(
        self, spec: Spec, agents: Sequence[int], sizes: InputSizes, standardise: bool
    ) -> None:
        forms = np.array(owners_by(spec.agents[agent].observation_fields for agent in agents))
        self._pools = {"features": (forms[:, None] == forms).astype(float)}
        shapes = {
            "features": (len(agents), sizes.features * standardise),
            "state": (1, sizes.state),
            "pixels": (1, min(sizes.patching.channels, 1)),
        }
        self._shapes = {name: shape for name, shape in shapes.items() if shape[1]}

    def begin(self) -> Tree:
        return {name: np.zeros((3, *shape)) for name, shape in self._shapes.items()}

    def updated(self, sums: Tree, inputs: Inputs, decides: Mask, planes: Array) -> Tree:
        """`inputs` and `decides` are by sample and member."""
        samples = np.flatnonzero(decides.any(axis=1))
        samples = samples[:: 1 + len(samples) * decides.shape[1] // _SAMPLED_SEATS]
        after = {}
        for name in self._shapes:
            if name == "pixels":
                x = planes[:: 1 + len(planes) // _SAMPLED_PLANES].reshape(-1, 1, 1)
            else:
                x = getattr(inputs, name)[samples]
            counted = decides[samples, :, None] if name == "features" else np.ones((len(x), 1, 1))
            x = x.astype(np.float64) * counted
            moments = np.broadcast_arrays(counted.sum(axis=0), x.sum(axis=0), (x * x).sum(axis=0))
            after[name] = sums[name] + self._pools.get(name, np.ones((1, 1))) @ np.stack(moments)
        return after

    def parameters(self, sums: Tree) -> dict[str, Array]:
        scales = {}
        for name, (count, total, squares) in sums.items():
            mean, square = (each / np.maximum(count, 1) for each in (total, squares))
            deviation = np.sqrt(np.maximum(square - mean**2, 0))
            # An input that has never varied keeps its unit.
            deviation = np.where(deviation > 1e-6 * np.abs(mean), deviation, 1)
            if name == "pixels":
                deviation = np.maximum(deviation, _LEAST_PIXEL_DEVIATION)
            scales[PREFIX + name] = np.stack([mean, 1 / deviation]).astype(np.float32)
        return scales
