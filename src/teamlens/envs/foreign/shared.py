"""The arrays that a ForeignEnv and its workers all see, in one memory-mapped file."""

import mmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import Batch, Decision, empty_batch, empty_decision
from teamlens.core.spec import Spec

_ALIGNMENT = 64


class Shared(NamedTuple):
    batch: Batch
    decision: Decision
    upcoming: Array
    """By lane: the number of the next episode that it will play."""
    busy: Mask
    """By lane: a worker is inside its environment now."""


def share(path: Path, spec: Spec, lanes: int, create: bool) -> Shared:
    batch, decision = empty_batch(spec, lanes), empty_decision(spec, lanes)
    models = [*batch, *decision, np.zeros(lanes, np.int64), np.zeros(lanes, bool)]
    starts = np.cumsum([0, *(-(-each.nbytes // _ALIGNMENT) * _ALIGNMENT for each in models)])
    with path.open("w+b" if create else "r+b") as file:
        if create:
            # Written out, so that a full disk shows here and not as a crash later.
            file.write(bytes(starts[-1]))
            file.flush()
        memory = mmap.mmap(file.fileno(), 0)
    arrays = [
        np.ndarray(model.shape, model.dtype, memory, start)
        for model, start in zip(models, starts, strict=False)
    ]
    shared = Shared(Batch(*arrays[: len(batch)]), Decision(*arrays[len(batch) : -2]), *arrays[-2:])
    if create:
        shared.batch.legal[:] = batch.legal
    return shared
