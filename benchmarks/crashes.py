"""Kills runs at random moments, and compares their ends with that of a run left alone."""

import random
import subprocess
import tempfile
from pathlib import Path

from benchmarks.processes import command, timed
from benchmarks.results import Result
from teamlens.runs.folder import RunFolder
from tests.conftest import weights_of

_KILLS = 50
_TRAIN = ("train", "kaz", "--steps", 8e6, "--no-report", "--out")


def _troubled(path, chance, most_kills):
    """Kills the run until it ends by itself. Returns how often."""
    steps = 0
    for kills in range(most_kills):
        begun = (path / "run.json").exists()
        line = command("resume", path, "--no-report") if begun else command(*_TRAIN, path)
        try:
            subprocess.run(line, capture_output=True, check=True, timeout=chance.uniform(0.5, 9))
            return kills
        except subprocess.TimeoutExpired:  # after a SIGKILL
            pass
        saved = RunFolder.open(path).checkpoints([0]) if (path / "run.json").exists() else {}
        steps, before = saved[0].position.steps if saved else 0, steps
        assert steps >= before, "Saved steps were lost."
    timed("resume", path, "--no-report")
    return most_kills


def run():
    chance, kills, ends = random.Random(0), 0, []
    with tempfile.TemporaryDirectory() as folder:
        timed(*_TRAIN, Path(folder, "calm"))
        while kills < _KILLS:
            kills += _troubled(path := Path(folder, str(len(ends))), chance, _KILLS - kills)
            ends.append(weights_of(path))
        same = all(each == weights_of(Path(folder, "calm")) for each in ends)
    figure = "the same weights, bit for bit" if same else "other weights"
    yield Result(f"{kills} kills in {len(ends)} runs of 8 million steps", figure, "the same", same)
