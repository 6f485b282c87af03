"""Tabular training against a plain Mesa model, and as teams and maps grow."""

import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.peers.mesa_pursuit import PlainPursuit
from benchmarks.processes import measured, trained
from benchmarks.results import Result, Table
from teamlens.core.env import Episodes
from teamlens.runs.folder import RunFolder
from teamlens.runs.recipes import EnvRecipe

_SECONDS, _REPEATS, _MAPS = 8, 3, 256


def _our_rate(seconds=_SECONDS, **settings):
    with tempfile.TemporaryDirectory() as out:
        keys = {f"env.{key}": value for key, value in settings.items()}
        return trained(out, "pursuit", "--seconds", seconds, keys=keys)


def _mesa_rate(model):
    start, steps = time.perf_counter(), model.steps
    while time.perf_counter() - start < _SECONDS:
        model.step()
    return (model.steps - steps) / (time.perf_counter() - start)


def _warm_mesa():
    env = EnvRecipe.checked("pursuit", {}).build(_MAPS)
    env.reset(Episodes(0, "train"))
    model = PlainPursuit([env.terrain(lane) for lane in range(_MAPS)])
    for terrain in model.terrains:
        for cell in terrain.cells:
            terrain.distances(cell)
    return model


def run():
    model = _warm_mesa()
    pairs = [(_our_rate(), _mesa_rate(model)) for _ in range(_REPEATS)]
    ours, theirs = map(median, zip(*pairs, strict=True))
    yield Result("`train pursuit`", f"{ours:,.0f} steps/s", "3,000,000", ours >= 3e6)
    ratio = ours / theirs
    yield Result("Plain Mesa", f"{theirs:,.0f} steps/s; ours is {ratio:.0f}×", "50×", ratio >= 50)
    for tracking in (True, False):
        with tempfile.TemporaryDirectory() as out:
            keys = ("--set=env.size=256", f"--set=env.tracking={tracking}")
            _, peak = measured("train", "pursuit", "--seconds", 10, *keys, "--out", out)
            position = RunFolder.open(Path(out)).checkpoints([0])[0].position
        label = "256×256, with its report" + ("" if tracking else ", `env.tracking=false`")
        figure = f"{peak:.2f} GB; {position.steps / position.seconds:,.0f} steps/s"
        yield Result(label, figure, "2 GB", peak < 2)
    teams = (2, 4, 8, 16, 32, 64)
    costs = [1e9 / count / _our_rate(3, assassins=count, size=32, map_seed=0) for count in teams]
    yield Table(
        ["Assassins, on one 32×32 map", *map(str, teams)],
        [["ns per Assassin and step", *(f"{cost:.0f}" for cost in costs)]],
        max(costs) <= 1.5 * costs[0],
    )
