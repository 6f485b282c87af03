"""DQN against PPO on `kaz` from vectors, five seeds each."""

import tempfile

import teamlens
from benchmarks.processes import trained
from benchmarks.results import Result
from teamlens.runs.wording import count, estimate_text

_SECONDS = 30


def run():
    for algo, least in (("dqn", 30), ("ppo", None)):
        with tempfile.TemporaryDirectory() as out:
            rate = trained(out, "kaz", "--algo", algo, "--seconds", _SECONDS, "--seeds", 5)
            scores = teamlens.evaluate(out, episodes=200)
        each = [seed.teams["defenders"].mean for seed in scores.seeds.values()]
        yield Result(
            f"`{algo}`, {_SECONDS} s per seed",
            f"{estimate_text(scores.teams['defenders'])} ({min(each):.1f} to {max(each):.1f}) "
            f"at {count(rate)} steps/s",
            f"{least} within 2 minutes" if least else "",
            min(each) >= (least or 0),
        )
