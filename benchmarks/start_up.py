"""How long users wait, from the start of a command."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.processes import command, measured, timed
from benchmarks.results import Result


def _until_learning(out, **options):
    start = time.perf_counter()
    line = command("train", "kaz", "--out", out)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, **options) as process:
        next(text for text in process.stderr if text.startswith("seed 0"))
        seconds = time.perf_counter() - start
        process.kill()
    return seconds


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        own_cache = {"env": os.environ | {"TEAMLENS_CACHE": str(folder / "cache")}}
        cold = _until_learning(folder / "cold", **own_cache)
        warm = median(_until_learning(folder / str(turn), **own_cache) for turn in range(5))
        helping = median(timed("--help")[0] for _ in range(5))
        yield Result("`--help`", f"{helping:.2f} s", "0.5 s", helping < 0.5)
        yield Result("`train kaz`, until learning: warm caches", f"{warm:.1f} s", "4 s", warm < 4)
        yield Result("The same with empty caches", f"{cold:.0f} s")
        fresh_cache = {"env": os.environ | {"TEAMLENS_CACHE": str(folder / "fresh")}}
        for label in ("empty caches", "warm caches"):
            out = folder / label
            seconds, peak = measured("train", "kaz", "--out", out, **fresh_cache)
            figure = f"{seconds:.0f} s, {peak:.2f} GB at the peak"
            yield Result(f"`train kaz`, to its report: {label}", figure, "1 GB", peak < 1)
        for label, arguments in {
            "`evaluate RUN`": ("evaluate", out),
            "`watch RUN --gif`": ("watch", out, "--gif", folder / "replay.gif"),
        }.items():
            yield Result(label, f"{timed(*arguments, **fresh_cache)[0]:.1f} s")
