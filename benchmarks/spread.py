"""`train spread --seconds 60` on the seeds 0 to 4, scored in mpe2's own environment."""

import tempfile
from statistics import mean

import teamlens
from benchmarks.processes import trained
from benchmarks.results import Result

_EPISODES = 1000


def _seed_result(seed):
    with tempfile.TemporaryDirectory() as out:
        rate = trained(out, "spread", "--seconds", 60, "--seed", seed)
        # Each seed gets episodes of its own, so that their luck averages out.
        scores = teamlens.evaluate(out, "mpe/simple_spread_v4", episodes=_EPISODES, seed=seed)
    return (
        rate,
        scores.teams["agents"].mean / 3,
        scores.baselines["random"].teams["agents"].mean / 3,
    )


def run():
    rates, returns, random = zip(*map(_seed_result, range(5)), strict=True)
    script = teamlens.evaluate("assign", "spread", episodes=50_000).teams["agents"].mean / 3
    yield Result("Random, in mpe2", f"{mean(random):.2f}")
    yield Result("The script `assign`, in `spread`", f"{script:.2f}")
    yield Result("Each seed", ", ".join(f"{each:.2f}" for each in returns))
    yield Result(
        "Their mean",
        f"{mean(returns):.2f} at {mean(rates):,.0f} steps/s",
        "−8.5",
        mean(returns) >= -8.5,
    )
