"""From an agent's raw observation to its numbers, image and legal choices: `core/translation`."""

import numpy as np

from teamlens.core.fields import Field
from teamlens.core.spec import Spec
from teamlens.core.translation import MASK_KEY
from teamlens.envs.messages import OBSERVATION
from teamlens.exports.graph import (
    DEVIATION,
    MEAN,
    MEMORY,
    NEXT_MEMORY,
    PROBABILITIES,
    Graph,
    Port,
    Value,
)
from teamlens.exports.names import distinct
from teamlens.exports.pictures import planes_of


class Observation:
    """Declares an input for each field, with the masks last."""

    def __init__(self, graph: Graph, spec: Spec, seat: int) -> None:
        self.graph, self.spec, self.seat = graph, spec, seat
        self.heads = spec.agents[seat].heads
        self.choices = sum(len(head.choices) for head in self.heads)
        fields = sorted(spec.agents[seat].observation_fields, key=lambda each: each.kind == "mask")
        reserved = [PROBABILITIES, MEAN, DEVIATION, MEMORY, NEXT_MEMORY]
        reserved += [MASK_KEY] * (fields[-1].kind != "mask")
        names = distinct((_input_name(field, spec) for field in fields), reserved)
        self._given = [
            (field, graph.input(Port(name, field.dtype, field.shape)))
            for field, name in zip(fields, names, strict=True)
        ]

    def numbers(self) -> Value:
        """Flat, and padded to the largest agent's size."""
        parts, filled = [], 0
        for field, given in self._of_kind("numbers", "choices"):
            if field.at > filled:
                parts.append(self.graph.zeros(field.at - filled))
            flat = given.reshape(field.count)
            parts.append((_one_hots(field, flat) if field.sizes else flat).cast(np.float32))
            filled = field.at + (sum(field.sizes) or field.count)
        if filled < self.spec.observation_size:
            parts.append(self.graph.zeros(self.spec.observation_size - filled))
        return self.graph.join(parts)

    def planes(self) -> Value:
        """By channel, row and column, and padded to the most channels."""
        channels, height, width = self.spec.image_shape
        images = self._of_kind("image")
        parts = [planes_of(field, given, height, width) for field, given in images]
        if spare := channels - sum(field.channels for field, _ in images):
            parts.append(self.graph.zeros(spare, height, width))
        return self.graph.join(parts, axis=1)

    def legal(self) -> dict[int, Value]:
        """For each head that a mask covers: all but amounts and the message."""
        own = self.heads[: len(self.heads) - bool(self.spec.messages)]
        sizes = {number: len(head.choices) for number, head in enumerate(own) if not head.limits}
        if not sizes:
            return {}
        masks = [given.reshape(field.count) for field, given in self._of_kind("mask")] or [
            self.graph.optional_input(MASK_KEY, np.ones((1, sum(sizes.values())), np.int8))
        ]
        flags = self.graph.join([mask.cast(bool) for mask in masks])
        stops = np.cumsum([*sizes.values()]).tolist()
        return {n: flags.cut(stop - sizes[n], stop) for n, stop in zip(sizes, stops, strict=True)}

    def _of_kind(self, *kinds: str) -> list[tuple[Field, Value]]:
        return [pair for pair in self._given if pair[0].kind in kinds and pair[0].count]


def _input_name(field: Field, spec: Spec) -> str:
    """The environment's own fields keep their names when messages are added."""
    path = field.path[bool(spec.messages) and field.path[0] == OBSERVATION :]
    # The graph's inner names start with #.
    return "/".join(map(str, path)).lstrip("#") or OBSERVATION


def _one_hots(field: Field, values: Value) -> Value:
    """A value outside its space is no choice."""
    pairs = zip(field.starts, field.sizes, strict=True)
    choices = np.concatenate([np.arange(start, start + size) for start, size in pairs])
    sources = np.repeat(range(field.count), field.sizes)
    return values.cast(np.int64).take(sources).op("Equal", choices)
