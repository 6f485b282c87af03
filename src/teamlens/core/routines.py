"""Runs a list of kernel calls many times over, without returning to Python.

A call from Python costs microseconds, and a round of a matrix game a tenth of one. All arrays are
overwritten in place, so a step's calls are the same every time and can be bound once.
"""

import operator
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from types import FunctionType
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from teamlens.core.arrays import Array
from teamlens.core.kernels import entry_point, inlined, kernel

Call: TypeAlias = partial[Any]
"""A kernel with its arguments: arrays, ints, floats and tuples of them."""


class Routine:
    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls  # which keep their arrays alive
        self._packed = [np.frombuffer(b"".join(_words(call.args)), np.uint64) for call in calls]
        entries = [_entry(call.func, numba.typeof(call.args)).address for call in calls]
        places = [packed.ctypes.data for packed in self._packed]
        self._addresses = np.array([*zip(entries, places, strict=True)], np.uint64)

    def repeat(self, times: int) -> None:
        _repeat(self._addresses, times)


class Rebinding:
    """Runs the calls that `make` gives, and binds them anew only for other arguments."""

    def __init__(self, make: Callable[..., Sequence[Call]]) -> None:
        self._make, self._arguments = make, tuple[Any, ...]()

    def __call__(self, *arguments: Any) -> None:
        if not self._arguments or not all(map(operator.is_, arguments, self._arguments)):
            self._routine, self._arguments = Routine(self._make(*arguments)), arguments
        self._routine.repeat(1)


def joined(parts: Iterable[list[Call] | None]) -> list[Call] | None:
    """None if any part is."""
    every = list(parts)
    return None if None in every else [call for part in every for call in part or ()]


def run(calls: Sequence[Call]) -> None:
    for call in calls:
        call()


def _words(value: Any) -> Iterator[bytes]:
    """`value` as Numba lays it out in memory."""
    if isinstance(value, tuple):
        for part in value:
            yield from _words(part)
    elif isinstance(value, np.ndarray):
        fields = (0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides)
        yield struct.pack(f"{len(fields)}q", *fields)
    else:
        yield struct.pack({int: "q", float: "d"}[type(value)], value)


def _unpack(arguments: Any) -> None:
    target(*arguments[0])  # type: ignore[name-defined]  # noqa: F821


@cache
def _entry(function: Any, arguments: Any) -> Any:
    # Numba cannot cache a closure, so each kernel gets a copy of `_unpack` with its own global.
    plain = function.py_func
    entry = FunctionType(_unpack.__code__, {"__name__": __name__, "target": inlined(plain)})
    mark = zlib.crc32(f"{plain.__module__}{arguments}".encode())
    entry.__qualname__ = f"{plain.__qualname__}_{mark:08x}"
    return entry_point(entry, numba.void(numba.types.CPointer(arguments)), beside=plain)


@intrinsic  # type: ignore[untyped-decorator]
def _call_at(typing_context: Any, entry: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        function = builder.inttoptr(values[0], shape.as_pointer())
        builder.call(function, [builder.inttoptr(values[1], cgutils.voidptr_t)])

    return numba.void(entry, arguments), generate


@kernel
def _repeat(addresses: Array, times: int) -> None:
    for _ in range(times):
        for call in addresses:
            _call_at(call[0], call[1])
