"""What this computer offers: cores, and a place for compiled code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits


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


def cache_folder() -> Path:
    return Path(os.environ.get("TEAMLENS_CACHE") or user_cache_path("teamlens"))
