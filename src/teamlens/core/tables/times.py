"""Timestamps in the usual spellings, and lengths of time."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE, Table

_DAY_FIRST = ("%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y")
_SHORT_YEAR_FIRST = ("%y-%m-%d", "%y/%m/%d", "%y.%m.%d")
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"),
    *_DAY_FIRST,
    *_MONTH_FIRST,
    *_SHORT_YEAR_FIRST,
    *("%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y"),
)
_CLOCKS = (
    *("", " %H:%M:%S", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p"),
    *(" %H:%M:%S%.f%#z", " %H:%M%#z", " %H:%M:%S%.f UTC", " %H:%M:%S%.f GMT"),
    *(" %H:%M UTC", " %H:%M GMT", " %H%M%S", " %H%M%S%#z", " %H%M"),
)
_SECONDS_IN = {"ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SAMPLE = 200
_SHORTEST_SECONDS, _LONGEST_SECONDS = 1e-7, 1e15
_EARLIEST = datetime(1000, 1, 1)
_PLANNED_AHEAD = timedelta(days=3653)


class Spelling(NamedTuple):
    """What the user has said about a column of times, and how to tell them to say more."""

    format: str | None
    """For strftime."""
    remedy: str
    day_first: bool | None = None
    remedy_for_order: str | None = None
    """Where `day_first` would settle it."""


def parse_duration(text: str | float) -> float | None:
    """Seconds from "250ms", "5s", "2min", "1h", "1d" or a bare number, else None."""
    match = re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?) ?(ms|s|min|m|h|d)?", str(text).strip().lower())
    seconds = float(match[1]) * _SECONDS_IN[match[2] or "s"] if match else 0
    return seconds if _SHORTEST_SECONDS <= seconds <= _LONGEST_SECONDS else None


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
    (first, _), *others = (
        each for each in zip(readings, candidates, strict=True) if each[0]["time"].count() == most
    )
    unread = text.is_not_null() & first["time"].is_null()
    faults = [(unread, f"is not a time that can be read. {spelling.remedy}")]
    remedy = (spelling.day_first is None and spelling.remedy_for_order) or spelling.remedy
    for other, formats in others:
        order = "year-first or year-last" if formats[0][1] == "y" else "day-first or month-first"
        faults.append((other["time"] != first["time"], f"could be {order}. {remedy}"))
    for faulty, problem in faults:
        if faulty.any():
            row = faulty.arg_true()[0]
            raise TeamlensError(
                f"{table.place(rows[LINE][row])}: {name} {rows[name][row]!r} {problem}"
            )
    return first


def _likely_formats(text: pl.Series, day_first: bool | None) -> list[list[str]]:
    """For each date spelling that reads the most of a sample: its clocks, likeliest first."""
    sample = text.drop_nulls().gather_every(max(1, len(text) // _SAMPLE)).to_frame("text")
    read = sample.select(
        _times(pl.col("text"), date + clock).alias(date + clock)
        for date in _DATES
        for clock in _CLOCKS
    )
    formats = {d: sorted((d + c for c in _CLOCKS), key=lambda f: -read[f].count()) for d in _DATES}
    days = read.select(pl.coalesce(own).dt.date().alias(date) for date, own in formats.items())
    most = max(each.count() for each in days)
    best = _without_scattered([each for each in days if each.count() == most])
    ruled_out = {None: (), True: _MONTH_FIRST + _SHORT_YEAR_FIRST, False: _DAY_FIRST}[day_first]
    dates = [date for date in best if date not in ruled_out] or best
    return [formats[date] for date in (dates if most else dates[:1])]


def _without_scattered(readings: Sequence[pl.Series]) -> list[str]:
    """Every 13/01/21 could be year-first. Not so if its rows would then jump about more."""
    paths = {each.name: each.drop_nulls().to_physical().diff().abs().sum() for each in readings}
    others = [path for date, path in paths.items() if date not in _SHORT_YEAR_FIRST]
    return [
        date
        for date, path in paths.items()
        if date not in _SHORT_YEAR_FIRST or all(0 < path <= other for other in others)
    ]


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
