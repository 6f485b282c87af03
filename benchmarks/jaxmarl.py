"""JaxMARL's feed-forward IPPO on spread, against ours at its settings and at our own."""

import tempfile
from statistics import mean

import teamlens
from benchmarks.peers.pythons import required, run_peer
from benchmarks.processes import trained
from benchmarks.results import Result

ITS_SETTINGS = {
    "encoder": "flat",
    "critic": "separate",
    "activation": "tanh",
    "sharing": "shared",
    "team_spirit": 0,
    "horizon": 128,
    "epochs": 4,
    "minibatches": 4,
    "lr": 2.5e-4,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "entropy": 0.01,
}
_SEEDS = (0, 1)
_STOCK_LANES, _STOCK_STEPS, _TIMING_STEPS = 16, 10_000_000, 2_000_000


def our_rate(lanes, seed):
    keys = {f"algo.{key}": value for key, value in (ITS_SETTINGS | {"lanes": lanes}).items()}
    with tempfile.TemporaryDirectory() as out:
        return trained(out, "spread", "--steps", _TIMING_STEPS, "--seed", seed, keys=keys)


def our_return(seconds, seed):
    with tempfile.TemporaryDirectory() as out:
        trained(out, "spread", "--seconds", seconds, "--seed", seed)
        return teamlens.evaluate(out, episodes=5000).teams["agents"].mean / 3


def run():
    python = required("JAXMARL_PYTHON", "a Python that has jaxmarl[algs]")
    checkout = required("JAXMARL_CHECKOUT", "a clone of FLAIROx/JaxMARL")
    for lanes, steps, factor in ((256, _TIMING_STEPS, 2), (_STOCK_LANES, _STOCK_STEPS, 1)):
        peers, rates = zip(
            *(
                (
                    run_peer(python, "jaxmarl_ippo.py", checkout, lanes, steps, seed),
                    our_rate(lanes, seed),
                )
                for seed in _SEEDS
            ),
            strict=True,
        )
        theirs, ours = mean(each["rate"] for each in peers), mean(rates)
        yield Result(
            f"Its settings, {lanes} environments",
            f"{ours:,.0f} steps/s against {theirs:,.0f} (JaxMARL {peers[0]['version']}), "
            f"{ours / theirs:.1f}×",
            f"{factor}×",
            ours >= factor * theirs,
        )
    seconds, final = (mean(each[key] for each in peers) for key in ("seconds", "final"))
    reached = mean(our_return(seconds / 10, seed) for seed in _SEEDS)
    yield Result("JaxMARL's stock run", f"{final / 3:.1f} per agent after {seconds:.0f} s")
    yield Result(
        "Our defaults, in a tenth of that time",
        f"{reached:.1f} per agent",
        "as much",
        reached >= final / 3,
    )
