"""Writes an evaluation's decisions to a Parquet, CSV or JSON Lines file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from teamlens.core.env import Episodes
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.files import replacing
from teamlens.runs.decision_log import record_decisions
from teamlens.runs.entrants import Entrant

Sink = Callable[[pl.LazyFrame, Path], object]

_SINKS: dict[str, Sink] = {
    ".parquet": pl.LazyFrame.sink_parquet,
    ".csv": pl.LazyFrame.sink_csv,
    ".jsonl": pl.LazyFrame.sink_ndjson,
}
_MOST_ROWS_IN_MEMORY = 500_000


def _sink_for(path: Path) -> Sink:
    if path.suffix.lower() not in _SINKS:
        raise unknown("log file ending", path.suffix, _SINKS)
    return _SINKS[path.suffix.lower()]


def write_log(entrant: Entrant, episodes: Episodes, path: Path) -> None:
    spec, sink = entrant.env.declare(), _sink_for(path)
    chunk = max(1, _MOST_ROWS_IN_MEMORY // (spec.time_limit * len(spec.agents)))
    with replacing(path) as partial, TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        parts: list[Path] = []
        try:
            for seed, make_policy in entrant.policies.items():
                for first in range(episodes.first, episodes.stop, chunk):
                    some = replace(episodes, first=first, stop=min(first + chunk, episodes.stop))
                    table = record_decisions(entrant.env, make_policy, some)
                    if seed is not None:
                        table = table.select(pl.lit(seed, pl.Int64).alias("seed"), pl.all())
                    parts.append(Path(scratch, f"{len(parts)}.parquet"))
                    table.write_parquet(parts[-1], compression="lz4")
            sink(pl.scan_parquet(parts, glob=False), partial)
        except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
            raise TeamlensError(f"Cannot write {path}: {error}.") from error
