"""From a batch to what a team's networks take in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Mask, aligned_zeros
from teamlens.core.batch import Batch
from teamlens.core.spec import Spec
from teamlens.core.threads import ONE_THREAD
from teamlens.learners.deep.encoder import Encoder
from teamlens.learners.deep.frames import Frames, Patching
from teamlens.learners.deep.settings import DeepSettings

_LANES_TO_ENCODE = 256
"""The fewest that are worth a thread."""


class Inputs(NamedTuple):
    """Indexed by sample and member, where a sample is one lane at one step. What a job lacks is
    None, since each array passed to JAX costs time."""

    features: Any
    legal: Any
    frames: Any = None
    """The numbers of the image's planes; after `with_planes`, a tuple of those planes."""
    memory: Any = None
    state: Any = None
    """Has one member, which stands for all."""

    def at(self, index: Any) -> "Inputs":
        return Inputs(*(None if column is None else column[index] for column in self))

    def with_planes(self, planes: Any) -> "Inputs":
        if self.frames is None:
            return self
        channels = range(self.frames.shape[-1])
        return self._replace(frames=tuple(planes[self.frames[..., each]] for each in channels))

    def present(self) -> dict[str, Any]:
        return {name: column for name, column in self._asdict().items() if column is not None}


@dataclass(frozen=True)
class InputSizes:
    features: int
    choices: int
    patching: Patching
    memory: int
    state: int


class Senses:
    def __init__(
        self, spec: Spec, agents: Sequence[int], settings: DeepSettings, memory: int, state: bool
    ) -> None:
        self.agents, self.threads = np.array(agents), ONE_THREAD
        laid_out = (
            spec if settings.encoder == "entities" else spec.model_copy(update={"layout": None})
        )
        self.encoder = Encoder(laid_out, agents, settings.entities)
        patching = Patching.of(spec.image_shape, settings.patches)
        self.sizes = InputSizes(
            self.encoder.size, spec.head_edges[-1], patching, memory, state * spec.state_size
        )

    def drop_state(self) -> None:
        """Only training has a global state."""
        self.sizes = replace(self.sizes, state=0)

    def empty(self, *samples: int) -> Inputs:
        sizes, seats = self.sizes, (*samples, len(self.agents))
        channels = sizes.patching.channels
        return Inputs(
            features=aligned_zeros((*seats, sizes.features)),
            legal=aligned_zeros((*seats, sizes.choices), bool),
            frames=aligned_zeros((*seats, channels), np.int32) if channels else None,
            memory=aligned_zeros((*seats, sizes.memory)) if sizes.memory else None,
            state=aligned_zeros((*samples, 1, sizes.state)) if sizes.state else None,
        )

    def frames(self, samples: int) -> Frames:
        return Frames(self.sizes.patching, samples * len(self.agents), self.threads)

    def read(
        self, batch: Batch, seats: Mask, inputs: Inputs, frames: Frames, in_turn: bool = False
    ) -> None:
        """Fill all of `inputs` but the memory. `in_turn` says that the same lanes came last."""
        if self.sizes.features:
            by_lane = batch.observations, seats, inputs.features
            self.threads.share(self.encoder.encode, *by_lane, least=_LANES_TO_ENCODE)
        batch.legal.take(self.agents, axis=1, out=inputs.legal, mode="clip")
        if inputs.frames is not None:
            add = frames.add_next if in_turn else frames.add
            add(batch.images, seats, self.agents, inputs.frames)
        if inputs.state is not None:
            inputs.state[:, 0] = batch.state


def lanes_of(batch: Batch, lanes: Any) -> Batch:
    """A copy of what the senses read, for some lanes."""
    seen = ("observations", "images", "state", "legal")
    return batch._replace(**{name: getattr(batch, name)[lanes] for name in seen})
