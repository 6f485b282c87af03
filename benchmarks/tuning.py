"""`tune spread` from poor settings, beside the defaults."""

import json
import tempfile
from pathlib import Path

import teamlens
from benchmarks.processes import timed
from benchmarks.results import Result, Table

POOR = {"algo.lr": 1e-5, "algo.gamma": 0.999, "algo.gae_lambda": 1, "algo.entropy": 0.5}
_MOST_SECONDS, _LEAST_SHARE = 600, 0.9


def run():
    with tempfile.TemporaryDirectory() as scratch:
        flags = [f"--set={key}={value}" for key, value in POOR.items()]
        seconds, output = timed(
            "tune", "spread", *flags, "--json", "--out", Path(scratch, "search")
        )
        tuning, scores = json.loads(output), {}
        for name, keys in {"poor": POOR, "tuned": tuning["settings"], "default": {}}.items():
            job = {"seed": 1000, "seeds": 2, "report": False, "progress": False}
            trained = teamlens.train("spread", settings=keys, out=Path(scratch, name), **job)
            evaluation = teamlens.evaluate(trained, episodes=2000)
            scores[name] = evaluation.teams["agents"]
    random = evaluation.baselines["random"].teams["agents"].mean
    shares = {k: (e.mean - random) / (scores["default"].mean - random) for k, e in scores.items()}
    pruned = sum(each["state"] == "pruned" for each in tuning["trials"])
    yield Result(
        f"{len(tuning['trials'])} trials ({pruned} pruned) and the recheck",
        f"{seconds:.0f} s",
        f"{_MOST_SECONDS} s",
        seconds <= _MOST_SECONDS,
    )
    yield Result(
        "The winner's share of the default's gain over random",
        f"{shares['tuned']:.1%}",
        f"{_LEAST_SHARE:.0%}",
        shares["tuned"] >= _LEAST_SHARE,
    )
    rows = [[name, f"{each.mean:.1f}", f"{shares[name]:.1%}"] for name, each in scores.items()]
    yield Table(["Settings", "Team return", "Share"], rows)
