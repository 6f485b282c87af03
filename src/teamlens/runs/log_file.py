"""Writes an evaluation's decisions to a Parquet, CSV or JSON Lines file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from teamlens.core.arrays import Array
from teamlens.core.env import Episodes
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.files import replacing
from teamlens.core.spec import Spec
from teamlens.runs.decision_log import Recording, Rows, record_decisions
from teamlens.runs.entrants import Entrant

Sink = Callable[[pl.LazyFrame, Path], object]


def without_formulas(table: pl.LazyFrame) -> pl.LazyFrame:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1"))


_SINKS: dict[str, Sink] = {
    ".parquet": pl.LazyFrame.sink_parquet,
    ".csv": lambda table, path: without_formulas(table).sink_csv(path),
    ".jsonl": pl.LazyFrame.sink_ndjson,
}
_MOST_ROWS_IN_MEMORY = 500_000


def _sink_for(path: Path) -> Sink:
    if path.suffix.lower() not in _SINKS:
        raise unknown("log file ending", path.suffix, _SINKS)
    return _SINKS[path.suffix.lower()]


def write_log(entrant: Entrant, episodes: Episodes, path: Path) -> None:
    spec, sink = entrant.env.spec, _sink_for(path)
    chunk = max(1, _MOST_ROWS_IN_MEMORY // (spec.likely_steps * len(spec.agents)))
    with replacing(path) as partial, TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        parts: list[Path] = []
        try:
            for seed, make_policy in entrant.policies.items():
                for first in range(episodes.first, episodes.stop, chunk):
                    some = replace(episodes, first=first, stop=min(first + chunk, episodes.stop))
                    table = _table(record_decisions(entrant.env, make_policy, some))
                    if seed is not None:
                        table = table.select(pl.lit(seed, pl.Int64).alias("seed"), pl.all())
                    parts.append(Path(scratch, f"{len(parts)}.parquet"))
                    table.write_parquet(parts[-1], compression="lz4")
            sink(pl.scan_parquet(parts, glob=False), partial)
        except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
            cause = str(error).rpartition("IO error: ")[2]
            raise TeamlensError(f"Cannot write {path}: {cause}.") from error


def _table(recording: Recording) -> pl.DataFrame:
    spec, order = recording.spec, np.argsort(recording.rows.episode, kind="stable")
    rows = Rows(*(column[order] for column in recording.rows))
    outcomes = recording.outcomes[rows.episode - recording.episodes.first]
    agents = spec.agents
    return pl.DataFrame(
        {
            "episode": rows.episode,
            "step": rows.step,
            "agent": pl.Series(spec.names).gather(rows.agent),
            "team": pl.Series([agent.team for agent in agents]).gather(rows.agent),
            "role": pl.Series([agent.role for agent in agents]).gather(rows.agent),
            **_action_columns(spec, rows),
            "reward": rows.reward,
            "terminated": rows.terminated,
            "truncated": rows.truncated,
            "outcome": pl.Series(spec.outcomes).gather(outcomes),
            **{f"event_{name}": rows.events[:, index] for index, name in enumerate(spec.events)},
            **{f"feature_{name}": rows.features[:, i] for i, name in enumerate(spec.features)},
            **({"context": rows.context} if spec.features else {}),
        }
    )


def _action_columns(spec: Spec, rows: Rows) -> dict[str, Array]:
    """The first head has the columns that a log reader looks for. Others get a prefix."""
    columns, edges = {}, spec.head_edges
    limits, has_chances = spec.limits, not np.isnan(rows.probabilities).any()
    for head, same in enumerate(zip(*(agent.heads for agent in spec.agents), strict=True)):
        is_message = spec.messages and head == len(edges) - 2
        prefix = "" if head == 0 else "message_" if is_message else f"part{head}_"
        columns[f"{prefix}action"] = rows.actions[:, head]
        if any(each.limits for each in same):
            columns[f"{prefix}amount"] = rows.amounts[:, head].clip(*limits[:, rows.agent, head])
        chances = rows.probabilities[:, edges[head] : edges[head + 1]]
        if has_chances:
            columns |= {f"{prefix}prob_{index}": each for index, each in enumerate(chances.T)}
    return columns
