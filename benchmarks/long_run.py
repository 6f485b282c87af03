"""The memory of a run of twenty minutes, watched from outside."""

import subprocess
import tempfile
import time

import numpy as np
import psutil

from benchmarks.processes import command
from benchmarks.results import Result

_SECONDS = 1200


def run():
    with tempfile.TemporaryDirectory() as out:
        line = command("train", "kaz", "--seconds", _SECONDS, "--out", out, "--no-report")
        process, megabytes = psutil.Popen(line, stdout=subprocess.DEVNULL), []
        while process.poll() is None:
            megabytes.append(process.memory_info().rss / 1e6)
            time.sleep(1)
    assert process.returncode == 0
    levels = [np.median(megabytes[60 * minute - 60 : 60 * minute]) for minute in (2, 10, 20)]
    figure = ", ".join(f"{each:.0f} MB" for each in levels)
    yield Result("Memory in minutes 2, 10 and 20", figure, "flat", levels[-1] < 1.05 * levels[0])
