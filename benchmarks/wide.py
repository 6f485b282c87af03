"""Every function on every kind of world and learner: at the usual size, and at ten times that."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

import teamlens
from benchmarks.results import Table
from teamlens.runs.folder import RunFolder
from teamlens.runs.wording import count

_OWN = f"{Path(__file__).parents[1] / 'examples' / 'own_environment.py'}:Movers"
_LEARNING, _BUDGET = 1, 10
_MANY = {"num_archers": 20, "num_knights": 20, "max_zombies": 100, "max_arrows": 100}
WORLDS = {
    "`kaz`": ("kaz", "ppo", {}),
    "… 40 agents, 100 zombies": ("kaz", "ppo", {"env": _MANY | {"spawn_delay": 2}}),
    "… 2,560 lanes, `dqn`": ("kaz", "dqn", {"algo": {"lanes": 2560}}),
    "… pixels": ("kaz", "ppo", {"env": {"obs": "pixels"}}),
    "`spread`, `qmix`": ("spread", "qmix", {}),
    "… 30 agents, `mappo`": ("spread", "mappo", {"env": {"N": 30}}),
    "… messages, a GRU": ("spread", "ppo", {"env": {"messages": 4}, "algo": {"gru": True}}),
    "`pursuit`": ("pursuit", "q", {}),
    "… 50 × 50, 30 agents": ("pursuit", "q", {"env": {"size": 50, "assassins": 30}}),
    "`pursuit-continuous`": ("pursuit-continuous", "ppo", {}),
    "`market`": ("market", "ppo", {}),
    "… 10 traders, 2,520 bars": ("market", "q", {"env": {"traders": 10, "max_cycles": 2520}}),
    "`soccer`, `minimax-q`": ("soccer", "minimax-q", {}),
    "`sysadmin`, `sparse-q`": ("sysadmin", "sparse-q", {}),
    "… 80 machines": ("sysadmin", "sparse-q", {"env": {"machines": 80}}),
    "`climbing`, 10,000 seeds": ("climbing", "fmq", {}, {"seeds": 10_000}),
    "A Python environment": (_OWN, "ppo", {}),
}


def calls(folder, env, algo, settings, budget=None):
    """In an order in which each finds what it needs."""
    run, quiet = folder / "run", {"report": False, "progress": False}
    own, within = env if ":" in env else None, {"budget": _BUDGET}
    job = {"settings": settings, "out": run, **(budget or {"seconds": _LEARNING})}
    return {
        "check": lambda: teamlens.check(env, settings={"env": settings.get("env", {})}),
        "train": lambda: teamlens.train(env, algo, **job, **quiet),
        "resume": lambda: teamlens.resume(run, env=own, steps=1, **quiet),
        "load": lambda: teamlens.load(run),
        "evaluate": lambda: teamlens.evaluate(run, own, **within),
        "diagnose": lambda: teamlens.diagnose(run, own, **within),
        "explain": lambda: teamlens.explain(run, own, **within),
        "report": lambda: teamlens.report(run, own, **within),
        "compare": lambda: teamlens.compare(run, env=own, out=folder / "comparison", **within),
        "watch": lambda: teamlens.watch(run, own, gif=folder / "replay.gif"),
        "export": lambda: teamlens.export(run, onnx=folder / "onnx"),
    }


def _row(*world):
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, call in calls(Path(folder), *world).items():
            began, cells[name] = time.perf_counter(), "–"
            with suppress(teamlens.TeamlensError):
                result = call()
                cells[name] = f"{time.perf_counter() - began:.1f}"
            if name == "train":
                rate = _rate(result, time.perf_counter() - began)
    return {"steps/s": count(rate), **cells}


def _rate(run, seconds):
    folder = RunFolder.open(run.path)
    at = folder.cohort_checkpoint(folder.manifest.cohorts[0]).position
    return at.steps * len(run.seeds) / (seconds if len(run.seeds) > 1 else at.seconds)


def run():
    rows = {name: _row(*world) for name, world in WORLDS.items()}
    titles = ["", *next(iter(rows.values()))]
    yield Table(titles, [[name, *cells.values()] for name, cells in rows.items()])
