"""Timestamps in the usual spellings, and lengths of time."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE, Table

_DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y")
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y"),
    *_DAY_FIRST,
    *_MONTH_FIRST,
    *("%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y"),
)
_CLOCKS = (
    *("", " %H:%M:%S", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p"),
    *(" %H:%M:%S%.f%#z", " %H:%M%#z", " %H:%M:%S%.f UTC", " %H:%M:%S%.f GMT"),
)
_SECONDS_IN = {"ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SAMPLE = 200
_EARLIEST = datetime(1000, 1, 1)
_PLANNED_AHEAD = timedelta(days=3653)


class Spelling(NamedTuple):
    """What the user has said about a column of times, and how to tell them to say more."""

    format: str | None
    """For strftime."""
    remedy: str
    day_first: bool | None = None


def parse_duration(text: str | float) -> float | None:
    """Seconds from "250ms", "5s", "2min", "1h", "1d" or a bare number, else None."""
    match = re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?) ?(ms|s|min|m|h|d)?", str(text).strip().lower())
    return float(match[1]) * _SECONDS_IN[match[2] or "s"] if match else None


def parse_times(table: Table, rows: pl.DataFrame, name: str, spelling: Spelling) -> pl.DataFrame:
    """From text: each `time`, whether it `has_clock`, and whether it `is_utc`, which it is if it
    named its zone. The dates share one spelling, and their clocks need not."""
    text, given = rows[name], spelling.format
    if not given and text.str.contains_any(["T", "t"]).any():
        text = text.str.replace(r"(\d)[Tt](\d)", "$1 $2")
    if given and "%d" not in given and given.startswith(("%H", "%I", "%T")):
        text, given = "1970-01-01 " + text, f"%Y-%m-%d {given}"
    candidates = [[given]] if given else _likely_formats(text, spelling.day_first)
    readings = [_read(text, formats) for formats in candidates]
    most = max(each["time"].count() for each in readings)
    first, *others = (each for each in readings if each["time"].count() == most)
    faults = [(text.is_not_null() & first["time"].is_null(), "is not a time that can be read")]
    faults += [(e["time"] != first["time"], "could be day-first or month-first") for e in others]
    for faulty, problem in faults:
        if faulty.any():
            row = faulty.arg_true()[0]
            raise TeamlensError(
                f"{table.place(rows[LINE][row])}: {name} {rows[name][row]!r} {problem}. "
                f"{spelling.remedy}"
            )
    return first


def _likely_formats(text: pl.Series, day_first: bool | None) -> list[list[str]]:
    """For each date spelling that reads the most of a sample: its clocks, likeliest first."""
    ruled_out = {None: (), True: _MONTH_FIRST, False: _DAY_FIRST}[day_first]
    sample = text.drop_nulls().gather_every(max(1, len(text) // _SAMPLE)).to_frame("text")
    dates = [date for date in _DATES if date not in ruled_out]
    read = sample.select(
        _times(pl.col("text"), date + clock).is_not_null().alias(date + clock)
        for date in dates
        for clock in _CLOCKS
    )
    formats = [sorted((d + c for c in _CLOCKS), key=lambda f: -read[f].sum()) for d in dates]
    counts = [read.select(pl.any_horizontal(pl.col(each)).sum()).item() for each in formats]
    best = [each for each, count in zip(formats, counts, strict=True) if count == max(counts)]
    return best if max(counts) else best[:1]


def _read(text: pl.Series, formats: Sequence[str]) -> pl.DataFrame:
    rows, time = text.to_frame("text"), pl.col("time")
    rows = rows.with_columns(time=pl.lit(None, pl.Datetime("us")), has_clock=False, is_utc=False)
    for each in formats:
        if rows["time"].null_count() == text.null_count():
            break
        unread = time.is_null()
        rows = rows.with_columns(
            time=time.fill_null(_times(pl.when(unread).then("text"), each)),
            has_clock=pl.when(unread).then(bool(re.search("%[HITR]", each))).otherwise("has_clock"),
            is_utc=pl.when(unread).then(bool(re.search("z|UTC|GMT", each))).otherwise("is_utc"),
        )
    return rows.drop("text")


def _times(text: pl.Expr, spelling: str) -> pl.Expr:
    times = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    times = times.dt.replace_time_zone(None)
    if "%y" in spelling:  # which takes 68 for 2068
        is_ahead = times > datetime.now() + _PLANNED_AHEAD
        times = pl.when(is_ahead).then(times.dt.offset_by("-100y")).otherwise(times)
    # "%Y" also accepts two digits, as a year of the first century.
    return pl.when(times >= _EARLIEST).then(times)
