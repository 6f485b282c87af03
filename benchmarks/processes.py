"""Runs teamlens as users do, and slow peers on every core."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from teamlens.core.machine import usable_cores
from teamlens.runs.folder import RunFolder


def command(*arguments):
    return [sys.executable, "-m", "teamlens", *map(str, arguments)]


def timed(*arguments, **options):
    """The wall seconds and the stdout of one whole command."""
    start = time.perf_counter()
    done = subprocess.run(
        command(*arguments), capture_output=True, text=True, check=True, **options
    )
    return time.perf_counter() - start, done.stdout


def measured(*arguments, **options):
    """Wall seconds and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def on_every_core(function, jobs):
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(function, *zip(*jobs, strict=True)))


def trained(out, *arguments, keys=None):
    """Trains seed after seed, and returns the first one's steps per second of learning."""
    pairs = [f"--set={key}={value}" for key, value in (keys or {}).items()]
    timed("train", *arguments, *pairs, "--out", out, "--jobs=1", "--no-report")
    folder = RunFolder.open(Path(out))
    position = folder.cohort_checkpoint(folder.manifest.cohorts[0]).position
    return position.steps / position.seconds
