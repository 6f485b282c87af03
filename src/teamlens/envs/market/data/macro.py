"""Macro series as they were known on each day."""

from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE
from teamlens.core.tables.numbers import share_of_words
from teamlens.envs.market.data.cells import Sheet, known_from
from teamlens.envs.market.data.columns import DATES, Names, match_columns
from teamlens.envs.market.data.settings import MacroSettings

MOST_SERIES = 64
_NAMES: Names = {
    "released": (
        *("released", "release", "releasedate", "releasetime", "realtimestart"),
        *("realtimestartdate", "published", "publicationdate", "vintage", "vintagedate"),
    ),
    "date": (*DATES, "periodstartdate"),
    "series": ("series", "seriesid", "indicator", "name"),
    "value": ("value", "obsvalue"),
    "superseded": ("realtimeend", "realtimeenddate"),
}
_LAGS = {5: 0, 20: 14, 45: 62, 135: 150}
"""In days: up to this long after the value before, a value waits so long."""
_LONGEST_LAG = 550
_SCALING_SPAN, _LARGEST = 60, 5


class Known(NamedTuple):
    """Further columns of the observation."""

    features: pl.DataFrame
    """By bar."""
    notes: tuple[str, ...]


def load_macro(path: Path, settings: MacroSettings, decisions: pl.Series, zone: str) -> Known:
    """`decisions` are the times, in `zone`, at which the bars close."""
    sheet = Sheet(path, _NAMES, settings, "env.")
    values, features = _long_form(sheet, zone), list[pl.Series]()
    lags = []
    if (count := values["series"].n_unique()) > MOST_SERIES:
        raise TeamlensError(f"{path} holds {count:,} series, and the limit is {MOST_SERIES}.")
    for (name,), own in values.group_by("series", maintain_order=True):
        if own["released"].null_count():
            own = _with_lag(own, settings.macro_lag)
            lags.append(f"{name} {own['lag'].mode().min()!s}")
        known = decisions.to_frame("released").join_asof(_scaled(_news_in(own)), on="released")
        features += [
            known["level"].fill_null(0).alias(f"macro_{name}"),
            known["change"].fill_null(0).alias(f"macro_{name}_change"),
        ]
        if not known["level"].count():
            raise TeamlensError(f"{path}: no value of {name} was known before the prices end.")
    if lags:
        sheet.notes.append(
            "Without a release date, a macro value is known so many days after the end of its own "
            f"day: {', '.join(lags)}."
        )
    return Known(pl.DataFrame(features), tuple(sheet.notes))


def _long_form(sheet: Sheet, zone: str) -> pl.DataFrame:
    """One row for each `series`, `date`, time `released` and `value`."""
    columns = match_columns(sheet.titles, _NAMES)
    if "date" not in columns:
        raise TeamlensError(f"{sheet.path} has no column named date.")
    is_long = {"series", "value"} <= columns.keys()
    keys = {k: v for k, v in columns.items() if k in ("date", "released") or is_long}
    spare = [t for t in sheet.titles if t not in (*keys.values(), columns.get("superseded"))]
    wide = {} if is_long else {f" {title}": title for title in spare}
    rows = sheet.rows(keys | wide)
    sheet.dropped(rows["date"].null_count(), "without a date")
    rows = rows.drop_nulls("date")
    if words := [name for name in wide if share_of_words(rows[name].cast(pl.String)) > 0.5]:
        sheet.notes.append(f"Left out the columns that hold words:{','.join(words)}.")
    amounts = ["value"] if is_long else [name for name in wide if name not in words]
    rows = sheet.numbers(rows.with_columns(_first_days(rows["date"])), amounts)
    released = known_from(sheet.times(rows, "released", ""), zone) if "released" in keys else None
    date = sheet.times(rows, "date", "")["time"]
    rows = rows.with_columns(date=date, released=pl.lit(released, pl.Datetime("us")))
    if not is_long:
        rows = rows.unpivot(amounts, index=[LINE, "date", "released"], variable_name="series")
    rows = rows.select(
        LINE, "date", "released", pl.col("series").cast(pl.String).str.strip_chars(), "value"
    )
    if not amounts or not len(
        rows := rows.filter(pl.col("value").is_finite()).drop_nulls("series")
    ):
        raise TeamlensError(f"{sheet.path} holds no series of numbers.")
    if len(early := rows.filter(pl.col("released") < pl.col("date"))):
        raise TeamlensError(
            f"{sheet.table.place(early[LINE][0])}: the value is released before its own date."
        )
    return sheet.without_repeats(rows, ["date", "series", "released"])


def _first_days(dates: pl.Series) -> pl.Series:
    """2023-03 and 2023-Q1 stand for their first day."""
    if dates.dtype != pl.String:
        return dates
    for quarter, month in zip("1234", ("01", "04", "07", "10"), strict=True):
        dates = dates.str.replace(rf"^(\d{{4}})[- ]?[Qq]{quarter}$", f"$1-{month}")
    return dates.str.replace(r"^(\d{4})$", "$1-01").str.replace(r"^(\d{4})[-M](\d\d)$", "$1-$2-01")


def _with_lag(own: pl.DataFrame, days: int | None) -> pl.DataFrame:
    """A value's rhythm is told by the one before it, so later rows change nothing."""
    lag, gap = pl.lit(_LONGEST_LAG), pl.col("date").diff().dt.total_days()
    for longest, wait in reversed(_LAGS.items()):
        lag = pl.when(gap.is_between(1, longest)).then(wait).otherwise(lag)
    own = own.sort("date").with_columns(lag=lag if days is None else pl.lit(days))
    day_end = pl.col("date").dt.truncate("1d") + timedelta(days=1, microseconds=-1)
    return own.with_columns(pl.col("released").fill_null(day_end + pl.duration(days="lag")))


def _news_in(own: pl.DataFrame) -> pl.DataFrame:
    """The releases that change the latest value, each with the value for the date before as that
    then stood. A revision of an older date changes nothing else."""
    own = own.sort("released", "date")
    dates = own["date"].unique().sort()
    before = dates.to_frame().with_columns(earlier=dates.shift())
    latest = own.filter(pl.col("date") == pl.col("date").cum_max()).join(
        before, on="date", maintain_order="left"
    )
    previous = own.select("released", earlier="date", before="value")
    return latest.join_asof(previous, on="released", by="earlier", check_sortedness=False)


def _scaled(releases: pl.DataFrame) -> pl.DataFrame:
    """In deviations of the releases so far."""
    value, change = pl.col("value"), (pl.col("value") - pl.col("before")).fill_null(0)
    span = {"span": _SCALING_SPAN}
    level = (value - value.ewm_mean(**span)) / value.ewm_std(**span)  # type: ignore[arg-type]
    size = (change**2).ewm_mean(span=_SCALING_SPAN).sqrt()
    scaled = releases.select("released", level=level, change=change / size)
    both = pl.col("level", "change")
    return scaled.with_columns(both.fill_nan(0).fill_null(0).clip(-_LARGEST, _LARGEST))
