"""Given a small disk, runs commands on it when it is full, and again when it has room."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import teamlens
from tests.conftest import QUIET
from tests.damage import FORMAT_1

disk, messages = Path(sys.argv[1]), {}
run = shutil.copytree(FORMAT_1 / "cohort", disk / "run")
search = {"trials": 4, "steps": 20, "seeds": 1, "jobs": 1, "progress": False}


def logged():
    """The events of the first seed take the last of the room."""

    def fill(row):
        if (disk / "filler").exists():
            (disk / "filler").write_bytes(bytes((disk / "filler").stat().st_size + _free()))

    teamlens.resume(run, steps=20, tensorboard=True, logger=fill, **QUIET)


def _free():
    return shutil.disk_usage(disk).free


for place, room, command in [
    ("run/seed-0-2", 0, partial(teamlens.resume, run, **QUIET)),
    ("run/tensorboard", 100_000, logged),
    ("log.csv", 8192, partial(teamlens.evaluate, run, log=disk / "log.csv")),
    ("log.parquet", 8192, partial(teamlens.evaluate, run, log=disk / "log.parquet")),
    ("onnx", 4096, partial(teamlens.export, run, onnx=disk / "onnx")),
    ("compared", 8192, partial(teamlens.compare, run, episodes=4, budget=1, out=disk / "compared")),
    ("tune/trials.log", 8192, partial(teamlens.tune, "climbing", "q", out=disk / "tune", **search)),
]:
    (disk / "filler").write_bytes(bytes(_free() - room))
    try:
        command()
    except teamlens.TeamlensError as error:
        messages[place] = str(error)
    (disk / "filler").unlink()
    command()
    for written in disk.glob("log.*"):
        written.unlink()
print(json.dumps(messages))
