"""Decorators that compile plain Python loops with Numba."""

import hashlib
import inspect
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, overload

from teamlens.core.errors import TeamlensWarning
from teamlens.core.machine import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
Record: TypeAlias = Any
"""One element of a record array. Inside a kernel its fields are attributes."""

# Without the runtime (_nrt), a view of one lane costs no reference counting.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and cannot allocate arrays.

    It may call compiled functions from its own folder, from the package above that, and from
    `teamlens.core` and `teamlens.solvers`.
    """
    with _caching_beside(function) as is_cached:
        compiled = _compile(function, cache=is_cached, nogil=True)
    if is_cached and not numba.config.DISABLE_JIT:
        _safeguard(cast(Any, compiled)._cache)
    return compiled


def entry_point(function: Callable[..., Any], signature: Any, beside: Callable[..., Any]) -> Any:
    """Compile a function with C's calling convention, cached as the kernel `beside` is."""
    with _caching_beside(beside) as is_cached:
        compiled = CFunc(function, (signature.args, signature.return_type), {}, dict(_OPTIONS))
        if is_cached:
            compiled.enable_caching()
            _safeguard(cast(Any, compiled)._cache)
        compiled.compile()
    return compiled


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def called(function: Function) -> Function:
    """Like `inlined`, for a long or seldom used function: one copy of it compiles sooner."""
    return _compile(function, no_cpython_wrapper=True)


def pasted(function: Function) -> Function:
    """Like `inlined`, for a function that returns a record: a real call would copy it."""
    return _compile(function, inline="always")


def chosen_by_type(functions: Mapping[type, Any]) -> Any:
    """For kernels: a function that is one of `functions`, by the named tuple that comes first."""

    def chosen(*arguments: Any) -> Any: ...

    @overload(chosen, jit_options={**_OPTIONS, "forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
    def _choose(*types: Any) -> Any:
        return functions[types[0].instance_class]

    return chosen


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


def _safeguard(kept: Any) -> None:
    """A cache that is damaged, or that has no room, costs a compilation and nothing else."""
    load, save = kept.load_overload, kept.save_overload

    def load_if_whole(*wanted: Any) -> Any:
        try:
            return load(*wanted)
        except Exception:  # a broken pickle may raise anything
            with suppress(OSError):
                _discard(kept)
            return None

    def save_alone(*compiled: Any) -> None:
        from filelock import FileLock

        # Two processes that each add a signature could otherwise give both the same file.
        lock = FileLock(Path(kept.cache_path, ".lock"))
        with suppress(OSError), lock:
            save(*compiled)

    kept.load_overload, kept.save_overload = load_if_whole, save_alone


def _discard(kept: Any) -> None:
    """The code goes with its index, or a new index could name another signature's file."""
    for file in Path(kept.cache_path).iterdir():
        if file.name.startswith(f"{kept._impl.filename_base}."):
            file.unlink(missing_ok=True)


def _compile(function: Function, **options: bool | str) -> Function:
    return cast(Function, numba.njit(no_cfunc_wrapper=True, **_OPTIONS, **options)(function))


@contextmanager
def _caching_beside(function: Callable[..., Any]) -> Iterator[bool]:
    source = Path(inspect.getfile(function))
    # Code typed at a prompt has nothing to key a cache on.
    if not (source.is_file() and _has_cache_folder()):
        yield False
        return
    # Numba's own cache ignores edits to callees and flags, so the folder's name carries them.
    # A dispatcher reads the location once, when it is made, so other users of Numba are unaffected.
    with global_compiler_lock:
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(_cache_for(source.parent))
        try:
            yield True
        finally:
            numba.config.CACHE_DIR = users_folder


@cache
def _has_cache_folder() -> bool:
    """Without one, Numba would fall back on a place that ignores edits to callees."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    if not (is_writable := os.access(cache_folder(), os.W_OK)):
        warnings.warn(
            f"Cannot write in {cache_folder()}, so every start compiles anew. Set TEAMLENS_CACHE "
            "to another folder.",
            TeamlensWarning,
            stacklevel=1,
        )
    return is_writable


@cache
def _cache_for(folder: Path) -> Path:
    digest = hashlib.sha256(f"bounds={numba.config.BOUNDSCHECK}".encode())
    package = Path(__file__).parents[1]
    sources = {*folder.glob("*.py"), *package.glob("core/*.py"), *package.glob("solvers/**/*.py")}
    if (folder.parent / "__init__.py").exists():
        sources |= {*folder.parent.glob("*.py")}
    for source in sorted(sources):
        digest.update(source.read_bytes())
    return cache_folder() / "kernels" / digest.hexdigest()[:16]


@inlined
def unsigned(number: int) -> int:
    """A number that is known not to be negative, which spares an array's test for that."""
    return np.uint32(number)  # type: ignore[return-value]


@inlined
def signed(number: int) -> int:
    """A variable that is given both kinds of whole number would become a float."""
    return np.int64(number)  # type: ignore[return-value]
