"""Tabular Q against the exact optimum, on the first ten small maps that are neither trivial nor
hopeless. Which those are follows from the solver and a script, never from a learner."""

import tempfile
from itertools import count, islice

import teamlens
from benchmarks.processes import on_every_core
from benchmarks.results import Result, Table

SMALL = {"size": 6, "assassins": 2, "stamina": 2, "exit_size": 1}
_STEPS, _EPISODES = 8e6, 50_000
_HIGHEST, _LEAST_ROOM = 0.95, 0.10


def _maps():
    for seed in count():
        settings = {"env": SMALL | {"map_seed": seed}}
        best = teamlens.solve("pursuit", settings=settings).best_rate
        script = teamlens.evaluate(
            "shortest-path", "pursuit", episodes=_EPISODES, settings=settings
        )
        if script.outcomes["capture"] + _LEAST_ROOM <= best <= _HIGHEST:
            yield seed, script.outcomes["capture"], best


def learned_rate(seed):
    settings = {"env": SMALL | {"map_seed": seed}, "algo.state": "joint"}
    with tempfile.TemporaryDirectory() as out:
        run = teamlens.train(
            "pursuit", steps=_STEPS, settings=settings, out=out, report=False, progress=False
        )
        return teamlens.evaluate(run, episodes=_EPISODES).outcomes["capture"]


def run():
    maps = list(islice(_maps(), 10))
    learned = on_every_core(learned_rate, [(seed,) for seed, _, _ in maps])
    gaps = [100 * (best - rate) for (_, _, best), rate in zip(maps, learned, strict=True)]
    yield Result("Largest gap to the optimum", f"{max(gaps):.1f} points", "3", max(gaps) <= 3)
    rows = [
        [str(seed), *(f"{rate:.1%}" for rate in (script, ours, best))]
        for (seed, script, best), ours in zip(maps, learned, strict=True)
    ]
    yield Table(["`env.map_seed`", "`shortest-path`", "`q`", "Optimum"], rows)
