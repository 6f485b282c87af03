"""Training speed and return on a GPU, beside the same machine's CPU."""

import tempfile

import jax

import teamlens
from benchmarks.results import NotHereError, Result

_SECONDS = 20
_NETWORKS = {"64×2": {}, "512×3": {"algo.width": 512, "algo.depth": 3, "algo.lr": 3e-4}}


def run():
    if jax.default_backend() != "gpu":
        raise NotHereError("JAX finds no GPU.")
    for network, settings in _NETWORKS.items():
        for device, label in (("cpu", "CPU"), ("gpu", jax.devices()[0].device_kind)):
            updates = []
            with tempfile.TemporaryDirectory() as folder:
                run = teamlens.train(
                    "kaz",
                    seconds=_SECONDS,
                    settings={**settings, "algo.device": device, "algo.team_spirit": 0.9},
                    out=folder,
                    report=False,
                    progress=updates.append,
                )
                score = teamlens.evaluate(run).teams["defenders"].mean
            rate = updates[-1].steps / updates[-1].seconds
            yield Result(
                f"{network} network on {label}, {_SECONDS} s",
                f"{rate:,.0f} steps/s, return {score:.1f}",
            )
