"""Decorators that compile plain Python loops with Numba."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from teamlens.core.machine import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
Record: TypeAlias = Any
"""One element of a record array. Inside a kernel its fields are attributes."""


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and cannot allocate arrays.

    It may call compiled functions from its own folder, from the package above that, and from
    `teamlens.core`.
    """
    source = Path(inspect.getfile(function))
    if not source.is_file():  # typed at a prompt, so there is nothing to key a cache on
        return _compile(function, nogil=True)
    # Numba's own cache ignores edits to callees and flags, so the folder's name carries them.
    # The dispatcher reads the location once, here, so other users of Numba are unaffected.
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_for(source.parent))
    try:
        return _compile(function, cache=True, nogil=True)
    finally:
        numba.config.CACHE_DIR = users_folder


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def called(function: Function) -> Function:
    """Like `inlined`, for a long or seldom used function: one copy of it compiles sooner."""
    return _compile(function, no_cpython_wrapper=True)


def pasted(function: Function) -> Function:
    """Like `inlined`, for a function that returns a record: a real call would copy it."""
    return _compile(function, inline="always")


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel: start to load `array[index]`, or its first part, into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view, place = context.make_array(array)(context, builder, arguments[0]), arguments[1]
        place = context.cast(builder, place, index, numba.intp)
        skipped = builder.mul(place, builder.extract_value(view.strides, 0))
        address = cgutils.pointer_add(builder, view.data, skipped, cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return numba.void(array, index), generate


def _compile(function: Function, **options: bool | str) -> Function:
    # Without the runtime (_nrt), a view of one lane costs no reference counting.
    decorate = numba.njit(error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)
    return cast(Function, decorate(function))


@cache
def _cache_for(folder: Path) -> Path:
    digest = hashlib.sha256(f"bounds={numba.config.BOUNDSCHECK}".encode())
    folders = {
        folder,
        Path(__file__).parent,
        *(p.parent for p in folder.parent.glob("__init__.py")),
    }
    for source in sorted(source for each in folders for source in each.glob("*.py")):
        digest.update(source.read_bytes())
    return cache_folder() / "kernels" / digest.hexdigest()[:16]


@inlined
def unsigned(number: int) -> int:
    """A number that is known not to be negative, which spares an array's test for that."""
    return np.uint32(number)  # type: ignore[return-value]
