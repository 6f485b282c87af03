"""`train kaz --seconds 30` on the seeds 0 to 4, scored in PettingZoo's own game."""

import tempfile
from pathlib import Path

from benchmarks.pettingzoo_kaz import score_in_original
from benchmarks.processes import trained
from benchmarks.results import Result
from teamlens.runs.wording import estimate_text

_EPISODES = 30


def run():
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(5):
            out = Path(folder, str(seed))
            rate = trained(out, "kaz", "--seconds", 30, "--seed", seed)
            score = score_in_original(out, _EPISODES)
            yield Result(
                f"Seed {seed}",
                f"return {estimate_text(score)} at {rate:,.0f} steps/s",
                "41 at 250,000",
                score.mean >= 41 and rate >= 250_000,
            )
