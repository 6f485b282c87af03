"""What this computer offers: cores, memory, and a place for compiled code."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from teamlens.core.errors import TeamlensError

_MEMORY_SHARE = 0.8
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def usable_cores() -> int:
    if (limit := os.environ.get("TEAMLENS_CORES", "")).isdigit():
        return max(1, int(limit))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Our matrix products are many and small. On a busy machine, threads make them 7× slower."""
    with threadpool_limits(1, "blas"):
        yield


def release_memory() -> None:
    """Between stages of work. glibc otherwise keeps what compilers and other threads have freed."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def free_memory() -> int:
    """In bytes. Inside a container, its own limit counts too."""
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    available: int = psutil.virtual_memory().available
    return min(available, int(limit)) if limit.isdigit() else available


def check_memory(needed: float, subject: str, remedy: str) -> None:
    """Refuse a job that needs more bytes than can be spared. `subject` is a plural."""
    if needed > _MEMORY_SHARE * (free := free_memory()):
        raise TeamlensError(
            f"{subject} need about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            f"free. {remedy}"
        )


def memory_in_use() -> int:
    """In bytes, by this process and those that it started."""
    own = psutil.Process()
    return sum(each.memory_info().rss for each in (own, *own.children(recursive=True)))


def cache_folder() -> Path:
    return Path(os.environ.get("TEAMLENS_CACHE") or user_cache_path("teamlens"))
