"""Five minutes on `env.spawn_delay=6`: the return, the memory used and the pace of checkpoints."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import teamlens
from benchmarks.pettingzoo_kaz import score_in_original
from benchmarks.processes import command
from benchmarks.results import Result
from teamlens.runs.wording import estimate_text

_SECONDS = 300


def _watch_training(out):
    """Resident megabytes by wall second, and the times at which checkpoints were written."""
    line = command(
        "train",
        "kaz",
        "--seconds",
        _SECONDS,
        "--set",
        "env.spawn_delay=6",
        "--out",
        out,
        "--no-report",
    )
    checkpoint, memory, saves = out / "seed-0" / "checkpoint.safetensors", [], set()
    process, start = psutil.Popen(line, stdout=subprocess.DEVNULL), time.monotonic()
    while process.poll() is None:
        memory.append((time.monotonic() - start, process.memory_info().rss / 1e6))
        if checkpoint.exists():
            saves.add(checkpoint.stat().st_mtime)
        time.sleep(0.1)
    return np.array(memory), sorted(saves)


def run():
    with tempfile.TemporaryDirectory() as folder:
        memory, saves = _watch_training(Path(folder))
        result = teamlens.evaluate(folder, episodes=2000)
        original = score_in_original(folder, 60, spawn_delay=6)
    trained, script = (each.teams["defenders"] for each in (result, result.baselines["aim"]))
    yield Result("`aim`, 2,000 episodes", estimate_text(script))
    beats = trained.low > max(script.high, 135)
    yield Result("Trained, the same episodes", estimate_text(trained), "above `aim`", beats)
    yield Result("Trained, 60 episodes of PettingZoo's game", estimate_text(original))
    seconds, megabytes = memory.T
    early, late = (np.median(megabytes[abs(seconds - at) < 10]) for at in (60, _SECONDS - 20))
    yield Result(
        "Memory after 1 minute and at the end",
        f"{early:.0f} MB, {late:.0f} MB",
        "flat",
        late < 1.05 * early,
    )
    gap = np.diff(saves).max()
    yield Result("Longest time between checkpoints", f"{gap:.1f} s", "10 s", gap <= 10)
