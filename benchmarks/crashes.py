"""Kills one run at random moments, and compares its end with that of a run left alone."""

import random
import subprocess
import tempfile
from pathlib import Path

import teamlens
from benchmarks.processes import command, timed
from benchmarks.results import Result
from teamlens.core.arrays import flatten
from teamlens.runs.folder import RunFolder

_KILLS = 12
_TRAIN = ("train", "kaz", "--steps", 8e6, "--no-report", "--out")


def _weights(path):
    weights = flatten(RunFolder.open(path).checkpoints([0])[0].weights)
    return {name: array.tobytes() for name, array in weights.items()}


def run():
    chance, kills = random.Random(0), 0
    with tempfile.TemporaryDirectory() as folder:
        calm, troubled = Path(folder, "calm"), Path(folder, "troubled")
        timed(*_TRAIN, calm)
        for _ in range(_KILLS):
            begun = (troubled / "run.json").exists()
            line = (
                command("resume", troubled, "--no-report") if begun else command(*_TRAIN, troubled)
            )
            try:
                subprocess.run(
                    line, capture_output=True, check=True, timeout=chance.uniform(0.5, 9)
                )
            except subprocess.TimeoutExpired:  # after a SIGKILL
                kills += 1
            if (troubled / "seed-0" / "checkpoint.safetensors").exists():
                teamlens.load(troubled)
        timed("resume", troubled, "--no-report")
        same = _weights(calm) == _weights(troubled)
    figure = "the same weights, bit for bit" if same else "other weights"
    yield Result(f"8 million steps with {kills} kills", figure, "the same", same)
