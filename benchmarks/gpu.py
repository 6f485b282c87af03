"""Training speed and return on a GPU, beside the same machine's CPU."""

import tempfile

import teamlens
from benchmarks.results import NotHereError, Result, Table
from teamlens.learners.deep.devices import device_for
from teamlens.runs.wording import count, estimate_text

_SECONDS = {"vector": 15, "pixels": 20}
_LEAST_RETURN, _LEAST_AGENT_RATE, _AGENTS = 41, 4_000_000, 4
_SEEDS = 3


def run():
    try:
        card = device_for("gpu").device_kind
    except teamlens.TeamlensError:
        raise NotHereError("JAX finds no GPU.") from None
    for seed in range(_SEEDS):
        rate, score = _trained("ppo", "vector", "gpu", seed)
        yield Result(
            f"`ppo` from vectors, {_SECONDS['vector']} s, seed {seed}",
            f"return {estimate_text(score)} at {count(_AGENTS * rate)} agent-steps/s",
            f"{_LEAST_RETURN} at {count(_LEAST_AGENT_RATE)}",
            score.mean >= _LEAST_RETURN and _AGENTS * rate >= _LEAST_AGENT_RATE,
        )
        if seed == 0:
            known = {("ppo", "vector", "gpu"): (rate, score)}
    rows = []
    for obs, seconds in _SECONDS.items():
        for algo in ("ppo", "dqn")[: 1 + (obs == "vector")]:
            (gpu_rate, gpu_score), (cpu_rate, cpu_score) = (
                known.get((algo, obs, device)) or _trained(algo, obs, device)
                for device in ("gpu", "cpu")
            )
            rates = count(gpu_rate), count(cpu_rate), f"{gpu_rate / cpu_rate:.1f}×"
            scores = estimate_text(gpu_score), estimate_text(cpu_score)
            rows.append([f"`{algo}`, `env.obs={obs}`, {seconds} s", *rates, *scores])
    yield Table(["Seed 0", f"Steps/s, {card}", "CPU", "Ratio", "Return, GPU", "CPU"], rows)


def _trained(algo, obs, device, seed=0):
    """Steps per second of learning, and the team's score."""
    updates = []
    with tempfile.TemporaryDirectory() as folder:
        run = teamlens.train(
            "kaz",
            algo,
            seconds=_SECONDS[obs],
            seed=seed,
            settings={"env.obs": obs, "algo.device": device},
            out=folder,
            report=False,
            progress=updates.append,
        )
        score = teamlens.evaluate(run, episodes=200).teams["defenders"]
    # The first round comes before the clock starts.
    return (updates[-1].steps - updates[0].steps) / updates[-1].seconds, score
