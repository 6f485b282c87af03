"""Macro series as they were known on each day."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE
from teamlens.core.tables.numbers import share_of_words
from teamlens.envs.market.data.cells import Sheet, clocks_of, day_end, known_from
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
_LONGEST_LAG, _RECENT_CHANGES = 550, 12
_VINTAGE = r"_((?:19|20)\d\d_?\d\d_?\d\d)$"
"""ALFRED gives each release a column, such as CPIAUCSL_20240111."""
_SCALING_SPAN, _LARGEST = 60, 5


class Known(NamedTuple):
    """Further columns of the observation."""

    features: pl.DataFrame
    """By bar."""
    notes: tuple[str, ...]
    clocks: frozenset[bool]
    """See `clocks_of`."""


def load_macro(path: Path, settings: MacroSettings, decisions: pl.Series, zone: str) -> Known:
    """`decisions` are the times, in `zone`, at which the bars close."""
    sheet = Sheet(path, _NAMES, settings, "env.")
    (values, clocks), features, lags = _long_form(sheet, zone), list[pl.Series](), []
    if len(names := {*values["series"].unique()}) > MOST_SERIES:
        raise TeamlensError(f"{path} holds {len(names):,} series, and the limit is {MOST_SERIES}.")
    for (name,), own in values.group_by("series", maintain_order=True):
        if own["released"].null_count():
            own = _with_lag(own, settings.macro_lag)
            lags.append(f"{name} {own['lag'].mode().min()!s}")
        known = decisions.to_frame("released").join_asof(_scaled(_news_in(own)), on="released")
        change = f"{name}_change"
        while change in names:
            change += "_"
        features += [
            known["level"].fill_null(0).alias(f"macro_{name}"),
            known["change"].fill_null(0).alias(f"macro_{change}"),
        ]
        if not known["level"].count():
            raise TeamlensError(f"{path}: no value of {name} was known before the prices end.")
    if lags:
        sheet.notes.append(
            "Without a release date, a macro value is known so many days after the end of its own "
            f"day: {', '.join(lags)}."
        )
    return Known(pl.DataFrame(features), tuple(sheet.notes), clocks)


def _long_form(sheet: Sheet, zone: str) -> tuple[pl.DataFrame, frozenset[bool]]:
    """One row for each `series`, `date`, time `released` and `value`; and `Known.clocks`."""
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
    released, clocks = None, frozenset[bool]()
    if "released" in keys:
        times = sheet.times(rows, "released", "")
        released, clocks = known_from(times, zone), clocks_of(times)
    date = sheet.times(rows, "date", "")["time"]
    rows = rows.with_columns(date=date, released=pl.lit(released, pl.Datetime("us")))
    if not is_long:
        rows = rows.unpivot(amounts, index=[LINE, "date", "released"], variable_name="series")
    if not amounts or not len(rows := _by_series(sheet, rows)):
        raise TeamlensError(f"{sheet.path} holds no series of numbers.")
    if len(early := rows.filter(pl.col("released") < pl.col("date"))):
        raise TeamlensError(
            f"{sheet.table.place(early[LINE][0])}: the value is released before its own date."
        )
    return sheet.without_repeats(rows, ["date", "series", "released"]), clocks


def _by_series(sheet: Sheet, rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.filter(pl.col("value").is_finite())
    sheet.dropped(rows["series"].null_count(), "without a series")
    name = pl.col("series").cast(pl.String).str.strip_chars()
    day = name.str.extract(_VINTAGE).str.replace_all("_", "")
    vintage = day_end(day.str.to_datetime("%Y%m%d", time_unit="us", strict=False))
    return rows.drop_nulls("series").select(
        LINE,
        "date",
        released=pl.max_horizontal("released", vintage),
        series=pl.when(vintage.is_null()).then(name).otherwise(name.str.replace(_VINTAGE, "")),
        value="value",
    )


def _first_days(dates: pl.Series) -> pl.Series:
    """2023-03 and 2023-Q1 stand for their first day."""
    if dates.dtype != pl.String:
        return dates
    for quarter, month in zip("1234", ("01", "04", "07", "10"), strict=True):
        dates = dates.str.replace(rf"^(\d{{4}})[- ]?[Qq]{quarter}$", f"$1-{month}")
    return dates.str.replace(r"^(\d{4})$", "$1-01").str.replace(r"^(\d{4})[-M](\d\d)$", "$1-$2-01")


def _with_lag(own: pl.DataFrame, days: int | None) -> pl.DataFrame:
    """A value's rhythm is told by those before it, so later rows change nothing."""
    own = own.sort("date", "released")
    own = _with_usual_lag(own) if days is None else own.with_columns(lag=days)
    known = day_end(pl.col("date")) + pl.duration(days="lag")
    return own.with_columns(pl.col("released").fill_null(known))


def _with_usual_lag(own: pl.DataFrame) -> pl.DataFrame:
    """A monthly series that was filled forward to daily rows still changes only once a month."""
    gap = pl.col("date").diff().dt.total_days()
    own = own.with_row_index().with_columns(by_rows=_lag_after(gap), step=pl.col("value").diff())
    changes = own.filter(pl.col("step") != 0)
    # Values also repeat by chance, so the shorter gaps count. The first change has none before it.
    usual = gap.rolling_quantile(0.25, window_size=_RECENT_CHANGES, min_samples=1)
    lag = pl.when(pl.col("index") == 1).then("by_rows").otherwise(_lag_after(usual))
    own = own.join_asof(changes.select("index", lag=lag), on="index")
    is_filled = (pl.col("step") == 0) & (pl.col("lag") > pl.col("by_rows"))
    own = own.filter(~is_filled.fill_null(False) | pl.col("released").is_not_null())
    return own.with_columns(lag=pl.max_horizontal("lag", "by_rows"))


def _lag_after(gap: pl.Expr) -> pl.Expr:
    lag = pl.lit(_LONGEST_LAG)
    for longest, wait in reversed(_LAGS.items()):
        lag = pl.when(gap.is_between(1, longest)).then(wait).otherwise(lag)
    return lag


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
