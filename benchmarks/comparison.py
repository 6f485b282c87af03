"""How often `compare` is wrong, and whether its aggregates are rliable's."""

import json
import tempfile
from pathlib import Path

import numpy as np

import teamlens
from benchmarks.peers.pythons import required, run_peer
from benchmarks.results import Result, Table
from teamlens.runs.evaluation import fresh_episodes
from teamlens.runs.setup import Setup
from teamlens.studies.compare.aggregates import THRESHOLDS
from teamlens.studies.compare.comparing import play_task
from teamlens.studies.compare.gathering import gather_runs
from teamlens.studies.compare.sorting import sort_runs
from teamlens.studies.differences import Pairing, judge_pairings

_TRIALS, _SEEDS, _PLANTED = 1000, 5, 2.5
_MOST_FALSE, _LEAST_FOUND = 0.07, 0.8
_QUIET = {"report": False, "progress": False}
_POOLS = {
    "`q` in `penalty`, `k=-10`, 100 steps": ("penalty", "q", 100, {"env.k": -10}, 10_000),
    "`q` in `soccer`, 5,000 steps": ("soccer", "q", 5000, {}, 400),
    "`ppo` in `spread`, 300,000 steps": ("spread", "ppo", 3e5, {}, 100),
}


def _rates(env, algo, steps, settings, seeds):
    """The share of trials that claim a difference, and that find the planted one."""
    with tempfile.TemporaryDirectory() as out:
        teamlens.train(env, algo, steps=steps, settings=settings, seeds=seeds, out=out, **_QUIET)
        (task,) = sort_runs(gather_runs([out], Setup())[0])
        (pool,) = play_task(task, None, fresh_episodes(0, 200), None).scores.values()
    generator, gap = np.random.default_rng(0), _PLANTED * pool.mean(axis=1).std(ddof=1)
    shuffles = -(-2 * _SEEDS * _TRIALS // seeds)
    order = np.concatenate([generator.permutation(seeds) for _ in range(shuffles)])
    trials = order.reshape(-1, 2, _SEEDS)[:_TRIALS]

    def share(bonus, verdicts):
        pairings = (Pairing("", "", "", [(pool[a] + bonus, pool[b])]) for a, b in trials)
        return np.mean([judge_pairings([each])[0].verdict in verdicts for each in pairings])

    return share(0, ("better", "worse")), share(gap, ("better",))


def _against_rliable(python):
    with tempfile.TemporaryDirectory() as out:
        envs, algos = "soccer,grid-game-1,grid-game-2,sysadmin", "q,wolf-phc,hysteretic-q"
        study = teamlens.study(envs, algos, steps=3000, seeds=10, out=out, **_QUIET)
        ours, scores = teamlens.compare(study, report=False), {}
        for task in ours.tasks:
            for entry in task.entries:
                own = np.array([each.score for each in entry.seeds])
                normalised = (own - task.scale[0]) / (task.scale[1] - task.scale[0])
                scores.setdefault(entry.method, []).append(normalised.round(10).tolist())
        pairs = [(each.first, each.second) for each in ours.improvements]
        given = {"scores": scores, "thresholds": THRESHOLDS.tolist(), "pairs": pairs}
        Path(out, "scores.json").write_text(json.dumps(given))
        theirs = run_peer(python, "rliable_aggregates.py", Path(out, "scores.json"))
    gaps, end_gaps = [], []
    for each in ours.aggregates:
        main = each.iqm, each.mean, each.median, each.optimality_gap
        gaps += [
            *np.subtract([e.mean for e in (*main, *each.profile)], theirs["points"][each.method])
        ]
        end_gaps.append(np.subtract([(e.low, e.high) for e in main], theirs["ends"][each.method]))
    gaps += [*np.subtract([e.probability.mean for e in ours.improvements], theirs["improvements"])]
    return np.abs(gaps).max(), np.abs(end_gaps).max()


def run():
    gap, end_gap = _against_rliable(required("RLIABLE_PYTHON", "a Python that has rliable"))
    rates = {name: _rates(*job) for name, job in _POOLS.items()}
    false, found = max(each[0] for each in rates.values()), min(each[1] for each in rates.values())
    yield Result(
        "A difference claimed, worst row below", f"{false:.1%}", "at most 7%", false <= _MOST_FALSE
    )
    yield Result("The planted one found, worst row", f"{found:.1%}", "80%", found >= _LEAST_FOUND)
    yield Result("Largest gap from rliable's figures", f"{gap:.0e}", "a match", gap < 1e-9)
    yield Result("The same for the ends of bootstrap intervals", f"{end_gap:.3f}")
    rows = [
        [name, f"{_POOLS[name][-1]:,}", *(f"{r:.1%}" for r in own)] for name, own in rates.items()
    ]
    yield Table(["Configuration", "Seeds trained", "Claimed", "Found"], rows)
