"""Steps and episodes for a log that has only timestamps."""

import polars as pl

from teamlens.analysis.logs.columns import TIME
from teamlens.analysis.logs.options import LogOptions
from teamlens.core.errors import TeamlensError
from teamlens.core.tables.times import parse_duration

_EARLIEST_IN_MILLISECONDS = 1e11


def add_steps(rows: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    """A row's step is the nearest tick after its episode's first row."""
    tick = parse_duration(options.tick) if options.tick is not None else None
    if not tick:
        raise TeamlensError(
            "With --time, give the length of a step as --tick, such as 5s or 250ms."
        )
    if rows.select(pl.col(TIME).abs().max()).item() > _EARLIEST_IN_MILLISECONDS:
        raise TeamlensError(
            f"The numbers in {options.time!r} are too large to be seconds. Convert them."
        )
    if "episode" not in rows.columns:
        window = pl.col(TIME) // parse_duration(options.episode_by or "")
        rows = rows.with_columns(episode=window.cast(pl.Int64).cast(pl.String).cast(pl.Categorical))
    elapsed = pl.col(TIME) - pl.col(TIME).min().over(
        rows.select(pl.col("^(episode|seed)$")).columns
    )
    return rows.with_columns(step=(elapsed / tick + 0.5 + 1e-6).floor())


def merge_within_ticks(rows: pl.DataFrame) -> pl.DataFrame:
    """Of an agent's rows in one tick the last stands, with the rewards and events of all."""
    keys = [name for name in ("seed", "episode", "agent", "step") if name in rows.columns]
    summed = pl.col("^(reward|event_.*)$").sum().over(keys)
    return rows.with_columns(summed).filter(pl.col(TIME) == pl.col(TIME).max().over(keys))
