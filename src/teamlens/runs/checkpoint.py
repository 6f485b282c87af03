"""The saved state of the seeds that train together, as the bytes of a safetensors file."""

import json
import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from safetensors import SafetensorError
from safetensors.numpy import load, save

from teamlens.core.arrays import Array, Tree, flatten, unflatten
from teamlens.core.plain import PlainData

if TYPE_CHECKING:
    import polars as pl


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

    def after(self, other: "Position") -> Self:
        """The same share of its budget, with the other's steps and seconds before it."""
        sums = {"steps": other.steps, "seconds": other.seconds}
        sums |= {f"{name}_before_budget": more for name, more in sums.items()}
        return self.model_copy(update={n: getattr(self, n) + more for n, more in sums.items()})


@dataclass(frozen=True)
class CurveTable:
    columns: tuple[str, ...]
    values: Array
    """By row and column. A row in which no episode ended has NaN for its means."""

    def __len__(self) -> int:
        return int(self.values.shape[-2])

    def __getitem__(self, column: str) -> Array:
        return self.values[..., self.columns.index(column)] if len(self) else np.zeros(0)

    def since(self, row: int) -> "CurveTable":
        return CurveTable(self.columns, self.values[..., row:, :])

    def mean(self, column: str) -> float:
        """Over all episodes."""
        return float(np.average(self[column], weights=self["episodes"]))

    def frame(self, seeds: ArrayLike) -> "pl.DataFrame":
        """`seeds` has one for each row."""
        import polars as pl

        if not len(self):
            return pl.DataFrame()
        columns = self.values.reshape(-1, len(self.columns)).T.copy()
        frame = pl.DataFrame({"seed": seeds, **dict(zip(self.columns, columns, strict=True))})
        return frame.cast(dict.fromkeys(("steps", "episodes"), pl.Int64)).filter(
            pl.col("episodes") > 0
        )


@dataclass(frozen=True)
class Checkpoint:
    """With several seeds, the seed is the first axis of the curve and of all weights."""

    fingerprint: str
    position: Position
    curve: CurveTable
    weights: Tree
    """Under each side's index: all that its trained policy needs."""
    state: Tree
    """All else that training needs to go on exactly as it would have."""

    def of_seed(self, place: int, seeds: int) -> "Checkpoint":
        """Enough to play and to draw the seed at `place` among so many, but not to train it."""
        values = self.curve.values[place] if seeds > 1 else self.curve.values
        if values.size and not (episodes := values[:, self.curve.columns.index("episodes")]).all():
            values = values[episodes > 0]
        curve, weights = (
            CurveTable(self.curve.columns, values),
            seed_weights(self.weights, place, seeds),
        )
        return Checkpoint(self.fingerprint, self.position, curve, weights, {})

    def to_bytes(self) -> bytes:
        header = json.dumps(
            {
                "fingerprint": self.fingerprint,
                "position": self.position.model_dump(),
                "columns": self.curve.columns,
            }
        )
        tree = {"header": np.frombuffer(header.encode(), np.uint8)}
        flat = flatten(
            {**tree, "curve": self.curve.values, "weights": self.weights, "state": self.state}
        )
        arrays = {path: np.asarray(array, order="C") for path, array in flat.items()}
        return save({**arrays, "checksum": np.array(checksum(arrays), np.uint32)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Raises ValueError if the bytes are not what `to_bytes` wrote."""
        try:
            arrays = load(content)
        except (SafetensorError, KeyError) as error:  # the latter for a type that NumPy lacks
            raise ValueError("it is cut short or not a safetensors file") from error
        if arrays.pop("checksum", None) != checksum(arrays):
            raise ValueError("its checksum does not match")
        tree = unflatten(arrays)
        header = json.loads(tree["header"].tobytes())
        return cls(
            header["fingerprint"],
            Position(**header["position"]),
            CurveTable(tuple(header["columns"]), tree["curve"]),
            tree["weights"],
            tree.get("state", {}),
        )


def seed_weights(weights: Tree, place: int, seeds: int) -> Tree:
    if seeds == 1:
        return weights
    return unflatten({path: array[place] for path, array in flatten(weights).items()})


def checksum(arrays: dict[str, Array]) -> int:
    total = 0
    for path, array in sorted(arrays.items()):
        total = zlib.crc32(f"{path}{array.dtype}{array.shape}".encode(), total)
        total = zlib.crc32(array.ravel().view(np.uint8).data, total)
    return total
