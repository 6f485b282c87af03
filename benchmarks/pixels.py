"""PPO and DQN on `kaz` from pixels, for 20 minutes each."""

import tempfile

import teamlens
from benchmarks.processes import trained
from benchmarks.results import Result
from teamlens.runs.wording import estimate_text

_SECONDS = 1200


def run():
    for algo, least in (("ppo", 21), ("dqn", None)):
        with tempfile.TemporaryDirectory() as out:
            arguments = ("kaz", "--algo", algo, "--seconds", _SECONDS)
            rate = trained(out, *arguments, keys={"env.obs": "pixels"})
            score = teamlens.evaluate(out, episodes=200).teams["defenders"]
        yield Result(
            f"`{algo}`, seed 0",
            f"return {estimate_text(score)} at {rate:,.0f} steps/s",
            str(least or ""),
            score.mean >= (least or 0),
        )
