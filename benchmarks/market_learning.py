"""Whether traders find a planted signal, and whether an adversary makes them sturdier."""

import tempfile

import numpy as np

import teamlens
from benchmarks.results import Result, Table
from teamlens.core.intervals import estimate_mean
from teamlens.envs.market.world import STRESSES
from teamlens.runs.entrants import resolve_team
from teamlens.runs.setup import Setup
from teamlens.runs.wording import estimate_text

_SIGNAL = {"env.signal": 0.1, "env.regimes": False, "env.vol_of_vol": 0}
_SEEDS, _EPISODES = 5, 1000


def _trained(folder, algo, keys, seeds):
    options = {"out": folder, "report": False, "progress": False}
    return teamlens.train("market", algo, seeds=seeds, settings=keys, **options)


def _signal_results():
    for algo, seeds in (("ppo", _SEEDS), ("dqn", 1), ("q", 1)):
        with tempfile.TemporaryDirectory() as folder:
            run = _trained(folder, algo, _SIGNAL, seeds)
            seconds = max(
                each.seconds for each in resolve_team(run, Setup()).run.positions.values()
            )
            scores = teamlens.evaluate(run, episodes=_EPISODES)
        best = scores.baselines["informed"].teams["trader"].mean
        shares = [each.teams["trader"].mean / best for each in scores.seeds.values()]
        figure = f"{', '.join(f'{share:.0%}' for share in shares)} in {seconds:.0f} s"
        target = "80% in 60 s" * (algo == "ppo")
        met = not target or (min(shares) >= 0.8 and seconds <= 60)
        yield Result(f"`{algo}`, as a share of the best rule's reward", figure, target, met)


def _under_stress(keys):
    """By scenario: each seed's performance."""
    with tempfile.TemporaryDirectory() as folder:
        run = _trained(folder, "ppo", keys, _SEEDS)
        tests = [
            teamlens.evaluate(run.path / f"seed-{n}", episodes=400).backtest for n in run.seeds
        ]
    stressed = {name: [each.stress[name]["trained"] for each in tests] for name in STRESSES}
    return {"none": [each.overall["trained"] for each in tests], **stressed}


def run():
    yield from _signal_results()
    plain, hardened = _under_stress({}), _under_stress({"env.adversary": True})
    rows = []
    for name in plain:
        rows.append([name])
        for measure in ("annual_return", "max_drawdown"):
            first, second = (
                100 * np.array([getattr(each, measure) for each in arm[name]])
                for arm in (plain, hardened)
            )
            gain = estimate_text(estimate_mean(second - first))
            rows[-1] += [f"{first.mean():.1f}", f"{second.mean():.1f}", gain]
    pair = ["with adversary", "difference"]
    yield Table(["Stress", "Return a year, %", *pair, "Drawdown, %", *pair], rows)
