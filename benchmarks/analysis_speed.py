"""Time and memory of the report on a run, and of `diagnose` on large logs."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.processes import measured, on_every_core, timed
from benchmarks.results import Result

_STEPS, _ACTIONS = 100, 6
_LOGS = (
    (1_000_000, 4, "parquet"),
    (10_000_000, 4, "parquet"),
    (10_000_000, 4, "csv"),
    (10_000_000, 50, "parquet"),
)


def _write_log(path, rows, agents):
    """Shuffled rows, with text names, probabilities, rewards and two features."""
    generator = np.random.default_rng(0)
    episode, step, agent = np.unravel_index(
        generator.permutation(rows), (rows // _STEPS // agents, _STEPS, agents)
    )
    chances = generator.random((_ACTIONS, rows), np.float32) + 0.1
    chances /= chances.sum(axis=0)
    table = pl.DataFrame(
        {
            "episode": episode,
            "step": step,
            "agent": pl.Series([f"robot_{number}" for number in range(agents)]).gather(agent),
            "action": (generator.random(rows) > chances.cumsum(axis=0)[:-1]).sum(axis=0),
            "reward": generator.integers(2, size=rows),
            **{f"prob_{action}": chances[action] for action in range(_ACTIONS)},
            **{f"feature_{axis}": generator.random(rows, np.float32) for axis in "xy"},
        }
    )
    table.write_csv(path, float_precision=6) if path.suffix == ".csv" else table.write_parquet(path)


def run():
    with tempfile.TemporaryDirectory() as name:
        out = Path(name, "run")
        timed("train", "kaz", "--out", out)
        seconds, peak = measured("report", out)
        size = (out / "report.html").stat().st_size / 1e6
        figure = f"{seconds:.0f} s, {peak:.2f} GB, a file of {size:.1f} MB"
        yield Result(
            "`report` of a default `kaz` run", figure, "30 s, 10 MB", seconds < 30 and size < 10
        )
        for verb in ("diagnose", "explain"):
            yield Result(f"`{verb}` of that run", f"{timed(verb, out)[0]:.0f} s")
        for rows, agents, ending in _LOGS:
            log = Path(name, f"log.{ending}")
            # Written by another process, since a child's peak memory starts from its parent's.
            on_every_core(_write_log, [(log, rows, agents)])
            seconds, peak = measured("report", log)
            label = f"`report` of a {ending} log: {rows:,} rows, {agents} agents"
            yield Result(
                label, f"{seconds:.0f} s, {peak:.1f} GB", "60 s, 4 GB", seconds < 60 and peak < 4
            )
