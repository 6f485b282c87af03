"""Between one agent's observations and actions as PettingZoo has them, and rows of a batch."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.fields import Field, range_of
from teamlens.core.pictures import image_from_planes, write_planes
from teamlens.core.spec import Spec

if TYPE_CHECKING:
    from gymnasium.spaces import Space

MASK_KEY = "action_mask"


class MisfitError(Exception):
    """A value does not fit its space. The message ends a sentence whose subject is the value."""


class BlankMaskError(MisfitError):
    pass


class Translator:
    def __init__(self, spec: Spec, seat: int) -> None:
        agent = spec.agents[seat]
        self._seen, self._done = agent.observation_fields, agent.action_fields
        choice_heads = (
            field.at + index
            for field in self._done
            if field.kind == "choices"
            for index in range(field.count)
        )
        self._masked = [
            slice(spec.head_edges[head], spec.head_edges[head] + len(agent.heads[head].choices))
            for head in choice_heads
            if not (spec.messages and head == len(agent.heads) - 1)
        ]
        (self._lows, self._highs), self._spans = spec.limits[:, seat], spec.spans[seat]
        self._is_one_choice = [(f.kind, f.path, f.shape) for f in self._done] == [
            ("choices", (), ())
        ]

    def read_observation(self, observation: Any, numbers: Array, planes: Array) -> str | None:
        """Returns what was done, if a value was one that the arrays cannot hold."""
        remark = None
        for field in self._seen:
            if field.kind == "mask":
                continue
            values = _array_at(observation, field)
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise MisfitError(f"holds NaN or infinity{_place(field)}")
            if field.kind == "numbers":
                numbers[field.at : field.at + values.size] = values.ravel()
            elif field.kind == "choices":
                if not _write_one_hots(field, values, numbers):
                    remark = f"{values}{_place(field)}, outside its space. It is read as no choice"
            elif not write_planes(field, values, planes[field.at : field.at + field.channels]):
                remark = f"an image{_place(field)} with values outside its space. They are clipped"
        return remark

    def read_mask(self, observation: Any, info: Any, legal: Mask) -> None:
        """A mask may come in the observation or in the info. Without one, all choices are legal."""
        mask = [_value_at(observation, field) for field in self._seen if field.kind == "mask"] or (
            info.get(MASK_KEY) if isinstance(info, Mapping) else None
        )
        if mask is None:
            for columns in self._masked:
                legal[columns] = True
            return
        flags = _joined(mask)
        expected = sum(columns.stop - columns.start for columns in self._masked)
        if len(flags) != expected:
            raise MisfitError(f"has an {MASK_KEY} of {len(flags)} entries, not {expected}")
        for columns in self._masked:
            size = columns.stop - columns.start
            legal[columns], flags = flags[:size], flags[size:]
            if not legal[columns].any():
                raise BlankMaskError(f"has an {MASK_KEY} that allows no action")

    def observation(self, numbers: Array, planes: Array, legal: Mask) -> Any:
        values: list[Any] = []
        flags = self.mask(legal) if any(field.kind == "mask" for field in self._seen) else legal
        for field in self._seen:
            if field.kind == "numbers":
                value = numbers[field.at : field.at + field.count]
            elif field.kind == "image":
                value = image_from_planes(field, planes[field.at : field.at + field.channels])
            elif field.kind == "mask":
                value, flags = flags[: field.count], flags[field.count :]
            else:
                hots = np.split(numbers[field.at :], np.cumsum(field.sizes))[:-1]
                value = np.array([hot.argmax() for hot in hots]) + field.starts
            values.append(_shaped(field, value))
        return _nested(self._seen, values)

    def mask(self, legal: Mask) -> Array:
        return np.hstack([(), *(legal[columns] for columns in self._masked)]).astype(np.int8)

    def action(self, choices: Array, amounts: Array) -> Any:
        if self._is_one_choice:
            return int(choices[0]) + self._done[0].starts[0]
        values = []
        for field in self._done:
            heads = slice(field.at, field.at + field.count)
            if field.kind == "choices":
                value = choices[heads] + field.starts
            else:
                value = amounts[heads].clip(self._lows[heads], self._highs[heads])
                value = value if field.dtype.startswith("float") else value.round()
            values.append(_shaped(field, value))
        return _nested(self._done, values)

    def read_action(self, action: Any, choices: Array, amounts: Array) -> None:
        if self._is_one_choice and type(action) is int:
            choices[0] = _choice(self._done[0], 0, action)
            return
        for field in self._done:
            values, heads = _array_at(action, field), slice(field.at, field.at + field.count)
            if not np.isfinite(values).all():
                raise MisfitError("holds NaN or infinity")
            if field.kind == "choices":
                choices[heads] = _choices(field, values)
                continue
            amounts[heads] = values.ravel()
            choices[heads] = range_of(amounts[heads], self._spans[heads])

    def observation_space(self) -> "Space[Any]":
        spaces = [_space(field, *np.array(field.limits, float)) for field in self._seen]
        return _nested_space(_nested(self._seen, spaces))

    def action_space(self) -> "Space[Any]":
        spaces = [
            _space(f, *(side[f.at : f.at + f.count] for side in (self._lows, self._highs)))
            for f in self._done
        ]
        return _nested_space(_nested(self._done, spaces))


def _value_at(whole: Any, field: Field) -> Any:
    try:
        for key in field.path:
            whole = whole[key]
    except (KeyError, IndexError, TypeError):
        raise MisfitError(f"has nothing{_place(field)}") from None
    return whole


def _array_at(whole: Any, field: Field) -> Array:
    value = _value_at(whole, field)
    try:
        values = np.asarray(value)
    except ValueError:
        raise MisfitError(f"has rows of unequal length{_place(field)}") from None
    if values.dtype.kind not in "biuf":
        raise MisfitError(f"holds {value!r:.60}{_place(field)} where numbers belong")
    if values.shape != field.shape and not values.size == field.count == 1:
        raise MisfitError(f"has the shape {values.shape}{_place(field)}, not {field.shape}")
    return values


def _joined(mask: Any) -> Array:
    if isinstance(mask, Mapping):
        mask = [mask[key] for key in sorted(mask, key=str)]
    if isinstance(mask, tuple | list) and mask:
        return _joined(mask[0]) if len(mask) == 1 else np.concatenate([*map(_joined, mask)])
    return np.ravel(mask)


def _write_one_hots(field: Field, values: Array, numbers: Array) -> bool:
    """False if a value was none of its choices."""
    at, all_fit = field.at, True
    for value, start, size in zip(values.ravel().tolist(), field.starts, field.sizes, strict=True):
        numbers[at : at + size] = 0
        if fits := value == int(value) and start <= value < start + size:
            numbers[at + int(value) - start] = 1
        at, all_fit = at + size, all_fit and fits
    return all_fit


def _choices(field: Field, values: Array) -> list[int]:
    return [_choice(field, index, value) for index, value in enumerate(values.ravel().tolist())]


def _choice(field: Field, index: int, value: float) -> int:
    start, size = field.starts[index], field.sizes[index]
    if value != int(value) or not start <= value < start + size:
        whole_numbers = f"a whole number from {start} to {start + size - 1}"
        raise MisfitError(f"holds {value}{_place(field)}, not {whole_numbers}")
    return int(value) - start


def _place(field: Field) -> str:
    return " at " + "".join(f"[{key!r}]" for key in field.path) if field.path else ""


def _shaped(field: Field, value: Array) -> Any:
    if field.kind == "choices" and not field.shape:
        return int(value[0])
    return value.astype(field.dtype, order="C").reshape(field.shape)


def _nested(fields: Sequence[Field], values: Sequence[Any], depth: int = 0) -> Any:
    if len(fields[0].path) == depth:
        return values[0]
    parts = {}
    for key in dict.fromkeys(field.path[depth] for field in fields):
        inside = [pair for pair in zip(fields, values, strict=True) if pair[0].path[depth] == key]
        parts[key] = _nested([pair[0] for pair in inside], [pair[1] for pair in inside], depth + 1)
    return tuple(parts.values()) if list(parts) == list(range(len(parts))) else parts


def _space(field: Field, lows: Any, highs: Any) -> "Space[Any]":
    from gymnasium.spaces import Box, Discrete, MultiDiscrete

    if field.kind != "choices":
        low, high = (
            np.resize(np.where(np.isnan(side), none, side), field.shape).astype(field.dtype)
            for side, none in ((lows, -np.inf), (highs, np.inf))
        )
        return Box(low, high, field.shape, np.dtype(field.dtype).type)
    if not field.shape:
        return Discrete(field.sizes[0], start=field.starts[0])
    sizes, starts = (np.reshape(each, field.shape) for each in (field.sizes, field.starts))
    return MultiDiscrete(sizes, start=starts)


def _nested_space(nested: Any) -> "Space[Any]":
    from gymnasium import spaces

    if isinstance(nested, dict):
        return spaces.Dict({key: _nested_space(part) for key, part in nested.items()})
    return spaces.Tuple(map(_nested_space, nested)) if isinstance(nested, tuple) else nested
