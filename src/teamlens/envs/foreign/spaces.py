"""From Gymnasium's spaces to fields and heads."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from teamlens.core.errors import TeamlensError
from teamlens.core.fields import Field, Head
from teamlens.core.translation import MASK_KEY

_NO_REAL_LIMIT = 1e30
_MOST_NUMBERS = 10_000_000
_LEAST_IMAGE_SIDE, _MOST_CHANNELS = 16, 16
_MOST_CHOICES, _MOST_HEADS, _MOST_INTEGER_CHOICES = 100_000, 512, 64

Path = tuple[str | int, ...]


class Forms(NamedTuple):
    """One agent's spaces."""

    observed_as: tuple[Field, ...]
    observation_shape: tuple[int, ...]
    acts_as: tuple[Field, ...]
    heads: tuple[Head, ...]

    @property
    def images(self) -> list[Field]:
        return [field for field in self.observed_as if field.kind == "image"]


def read_spaces(
    observation: spaces.Space[Any], action: spaces.Space[Any], is_exact: bool = False
) -> Forms:
    """With `is_exact`, only bytes count as an image, so that nothing is rounded."""
    seen, numbers, channels = [], 0, 0
    for path, space in _leaves(observation):
        field = _observed(path, space, is_exact)
        seen.append(field.model_copy(update={"at": channels if field.kind == "image" else numbers}))
        numbers += {"numbers": field.count, "choices": sum(field.sizes)}.get(field.kind, 0)
        channels += field.channels if field.kind == "image" else 0
    if numbers > _MOST_NUMBERS:
        raise TeamlensError(
            f"an observation can have at most {_MOST_NUMBERS:,} numbers, and each value of a "
            "Discrete counts as one"
        )
    done: list[Field] = []
    heads: list[Head] = []
    for path, space in _leaves(action):
        done.append(_acted(path, space).model_copy(update={"at": len(heads)}))
        if len(heads) + done[-1].count > _MOST_HEADS or sum(done[-1].sizes) > _MOST_CHOICES:
            raise TeamlensError(
                f"an action can have at most {_MOST_HEADS} parts and {_MOST_CHOICES:,} choices"
            )
        heads += _heads(done[-1], space)
    if not (seen and heads):
        raise TeamlensError("an observation or action space is empty")
    is_one_box = len(seen) == 1 and seen[0].kind == "numbers"
    return Forms(
        tuple(seen), seen[0].shape if is_one_box else (numbers,), tuple(done), tuple(heads)
    )


def common_picture(images: Sequence[Field], longest_side: int) -> tuple[int, int]:
    """The size that all images are brought to: the largest one's, divided by a whole number."""
    if not images:
        return 0, 0
    height, width = max((each.picture_size for each in images), key=lambda size: size[0] * size[1])
    factor = ceil(max(height, width) / longest_side)
    return ceil(height / factor), ceil(width / factor)


def outer_bounds(space: spaces.Space[Any], forms: Forms) -> tuple[Any, Any]:
    """For each number of the flat observation: the declared low and high, as float32."""
    size = int(np.prod(forms.observation_shape))
    low, high = np.full(size, -np.inf, np.float32), np.full(size, np.inf, np.float32)
    for field, (_, leaf) in zip(forms.observed_as, _leaves(space), strict=True):
        if field.kind == "numbers" and isinstance(leaf, spaces.Box):
            place = slice(field.at, field.at + field.count)
            with np.errstate(over="ignore"):
                low[place], high[place] = leaf.low.ravel(), leaf.high.ravel()
    return low, high


def _leaves(space: spaces.Space[Any], path: Path = ()) -> Iterator[tuple[Path, spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces, key=str):
            yield from _leaves(space[key], (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, index))
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield path, space
    else:
        raise TeamlensError(
            f"a {type(space).__name__} space is not supported. Use Box, Discrete, MultiDiscrete "
            "and MultiBinary, in any Dict or Tuple"
        )


def _observed(path: Path, space: spaces.Space[Any], is_exact: bool) -> Field:
    field = _plain(path, space)
    if path[:1] == (MASK_KEY,):
        return field.model_copy(update={"kind": "mask"})
    may_be_image = field.dtype == "uint8" or not is_exact
    if may_be_image and isinstance(space, spaces.Box) and (axes := _image_axes(space)):
        return field.model_copy(update={"kind": "image", **axes})
    return field


def _image_axes(space: spaces.Box) -> dict[str, int | None] | None:
    """An image holds levels up to 255, or fractions. A board's few cells are no image."""
    shape, top = space.shape, space.high.max(initial=0)
    is_fractions = space.dtype.kind == "f" and top == 1 and len(shape) == 3
    if len(shape) not in (2, 3) or space.low.any() or not (top == 255 or is_fractions):
        return None
    axis = None if len(shape) == 2 else 0 if shape[0] < shape[2] else 2
    sides = [side for index, side in enumerate(shape) if index != axis]
    if min(sides) < _LEAST_IMAGE_SIDE * (1 + is_fractions):
        return None
    return {"channel_axis": axis} if axis is None or shape[axis] <= _MOST_CHANNELS else None


def _acted(path: Path, space: spaces.Space[Any]) -> Field:
    field = _plain(path, space)
    if isinstance(space, spaces.MultiBinary):
        return _as_choices(field, np.zeros(field.count), np.full(field.count, 2))
    if isinstance(space, spaces.Box) and not field.dtype.startswith("float"):
        sizes = space.high.astype(float) - space.low + 1
        if sizes.max() <= _MOST_INTEGER_CHOICES:
            return _as_choices(field, space.low, sizes)
    return field


def _plain(path: Path, space: spaces.Space[Any]) -> Field:
    field = Field(kind="numbers", path=path, shape=space.shape or (), dtype=str(space.dtype))
    if isinstance(space, spaces.Box):
        limits = _limit(space.low.min()), _limit(space.high.max())
        return field.model_copy(update={"limits": limits})
    if isinstance(space, spaces.Discrete):
        return _as_choices(field, space.start, space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return _as_choices(field, space.start, space.nvec)
    return field.model_copy(update={"limits": (0.0, 1.0)})


def _as_choices(field: Field, starts: Any, sizes: Any) -> Field:
    starts, sizes = (tuple(np.ravel(each).astype(int).tolist()) for each in (starts, sizes))
    return field.model_copy(update={"kind": "choices", "starts": starts, "sizes": sizes})


def _heads(field: Field, space: Any) -> Iterator[Head]:
    stem = "_".join(map(str, field.path)) or "action"
    for index in range(field.count):
        name = f"{stem}_{index}" if field.count > 1 else stem
        if field.kind == "choices":
            yield Head.counted(name, field.sizes[index], field.starts[index])
        else:
            low, high = _limit(space.low.flat[index]), _limit(space.high.flat[index])
            yield Head.continuous(name, low, high)


def _limit(value: Any) -> float | None:
    return float(value) if abs(float(value)) <= _NO_REAL_LIMIT else None
