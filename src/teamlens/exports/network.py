"""One member's way through its team's network: `learners/deep/network`."""

from collections.abc import Sequence

import numpy as np

from teamlens.core.arrays import Array, Tree
from teamlens.exports.entities import features_of
from teamlens.exports.graph import MEMORY, Port, Value
from teamlens.exports.observation import Observation
from teamlens.learners.deep.inputs import Senses
from teamlens.learners.deep.layers import Layer
from teamlens.learners.deep.network import Network
from teamlens.learners.deep.scales import MOST_DEVIATIONS, PREFIX, pixel_scale

_ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh"}


class Member:
    def __init__(self, senses: Senses, network: Network, weights: Tree, seat: int) -> None:
        self._senses, self._network, self._weights = senses, network, weights
        self.number: int = senses.agents.tolist().index(seat)

    def outputs(self, seen: Observation, peers: Sequence[int]) -> tuple[Value, Value | None]:
        """The last layer's, and the memory after this decision."""
        network, x, memory = self._network, self._see(seen, peers), None
        for layer in network.hidden:
            x = self._apply(layer, x).op(_ACTIVATIONS[network.activation])
        if network.gru:
            stored = seen.graph.input(Port(MEMORY, "float32", (self._senses.sizes.memory,)))
            memory = self._remember(network.gru, x, stored)
            x = x + memory
        return self._apply(network.head, x), memory

    def _see(self, seen: Observation, peers: Sequence[int]) -> Value:
        parts = []
        if self._senses.sizes.features:
            features = features_of(seen.numbers(), self._senses.encoder.plan, seen.seat, peers)
            parts.append(self._standardise(features))
        if self._network.eye:
            parts.append(self._look(self._network.eye, seen))
        return seen.graph.join(parts or [seen.graph.zeros(1)])

    def _standardise(self, features: Value) -> Value:
        if PREFIX + "features" not in self._weights:
            return features
        mean, factor = self._weights[PREFIX + "features"][:, self.number]
        most = float(MOST_DEVIATIONS)
        scaled: Value = (features - mean) * factor
        return scaled.op("Clip", -most, most)

    def _look(self, eye: Layer, seen: Observation) -> Value:
        patching, (_, height, width) = self._senses.sizes.patching, seen.spec.image_shape
        (weight, bias), patch = self._arrays(eye), [patching.height, patching.width]
        mean, factor = np.asarray(pixel_scale(self._weights))
        # The patches at the far edges are filled up with black.
        spare = [-height % patching.height, -width % patching.width]
        planes = seen.planes().op("Pad", [0] * 6 + spare) - mean
        kernel = weight.T.reshape(eye.outputs, patching.channels, *patch)
        totals = planes.op("Conv", kernel, strides=patch)
        found: Value = (totals.op("Transpose", perm=[0, 2, 3, 1]) * factor + bias).op("Relu")
        return found.reshape(eye.uses * eye.outputs)

    def _remember(self, gru: tuple[Layer, Layer], x: Value, stored: Value) -> Value:
        (new_reset, new_keep, new), (old_reset, old_keep, old) = (
            x.graph.ops("Split", 3, self._apply(layer, source), axis=-1, num_outputs=3)
            for layer, source in zip(gru, (x, stored), strict=True)
        )
        keep = (new_keep + old_keep + 1.0).op("Sigmoid")
        candidate = (new + (new_reset + old_reset).op("Sigmoid") * old).op("Tanh")
        return keep * stored + (1.0 - keep) * candidate

    def _apply(self, layer: Layer, x: Value) -> Value:
        return x.op("Gemm", *self._arrays(layer))

    def _arrays(self, layer: Layer) -> tuple[Array, Array]:
        weight, bias = (self._weights[f"{layer.name}.{part}"] for part in ("weight", "bias"))
        return (
            weight[layer.weight_owners[self.number] if len(weight) > 1 else 0],
            bias[layer.bias_owners[self.number] if len(bias) > 1 else 0],
        )
