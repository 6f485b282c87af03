"""What this computer offers: cores, and a place for compiled code."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def usable_cores() -> int:
    if (limit := os.environ.get("TEAMLENS_CORES", "")).isdigit():
        return max(1, int(limit))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cache_folder() -> Path:
    return Path(os.environ.get("TEAMLENS_CACHE") or user_cache_path("teamlens"))
