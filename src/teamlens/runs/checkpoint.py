"""One seed's saved state, as the bytes of a safetensors file."""

import json
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from teamlens.core.arrays import Array, Tree, flatten, unflatten
from teamlens.core.plain import PlainData


class Position(PlainData):
    """How far a seed has come."""

    steps: int = 0
    seconds: float = 0.0
    budget: int = 0
    """The index of the budget that it is spending."""
    steps_before_budget: int = 0
    seconds_before_budget: float = 0.0

    @property
    def spent(self) -> tuple[int, float]:
        return self.steps - self.steps_before_budget, self.seconds - self.seconds_before_budget


@dataclass(frozen=True)
class Checkpoint:
    fingerprint: str
    position: Position
    curve: list[dict[str, float]]
    weights: Tree
    """Under each team's index: all that its trained policy needs."""
    state: Tree
    """All else that training needs to go on exactly as it would have."""

    def to_bytes(self) -> bytes:
        header = json.dumps(
            {
                "fingerprint": self.fingerprint,
                "position": self.position.model_dump(),
                "curve": self.curve,
            }
        )
        tree = {"header": np.frombuffer(header.encode(), np.uint8)}
        flat = flatten({**tree, "weights": self.weights, "state": self.state})
        arrays = {path: np.array(array, order="C") for path, array in flat.items()}
        return save({**arrays, "checksum": np.array(_checksum(arrays), np.uint32)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises ValueError if the bytes are not what `to_bytes` wrote."""
        try:
            arrays = load(content)
        except SafetensorError as error:
            raise ValueError("it is cut short or not a safetensors file") from error
        if arrays.pop("checksum", None) != _checksum(arrays):
            raise ValueError("its checksum does not match")
        tree = unflatten(arrays)
        header = json.loads(tree["header"].tobytes())
        return cls(
            header["fingerprint"],
            Position(**header["position"]),
            header["curve"],
            tree["weights"],
            tree["state"],
        )


def _checksum(arrays: dict[str, Array]) -> int:
    checksum = 0
    for path, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{path}{array.dtype}{array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return checksum
