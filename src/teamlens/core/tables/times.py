"""Timestamps in the usual spellings, and lengths of time."""

import re
from itertools import product

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE, Table

_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%B %d, %Y", "%B %d %Y"),
)
_CLOCKS = (
    " %H:%M:%S%.f",
    " %H:%M:%S%.f%#z",
    " %H:%M:%S%.f %#z",
    " %H:%M",
    " %I:%M:%S%.f %p",
    " %I:%M %p",
    "",
)
_SECONDS_IN = {"ms": 1e-3, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SAMPLE = 200
_PLAUSIBLE = (-3e9, 1e10)


def parse_duration(text: str | float) -> float | None:
    """Seconds from "250ms", "5s", "2min", "1h", "1d" or a bare number, else None."""
    match = re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?) ?(ms|s|min|m|h|d)?", str(text).strip().lower())
    return float(match[1]) * _SECONDS_IN[match[2] or "s"] if match else None


def parse_times(table: Table, rows: pl.DataFrame, name: str, spelling: str | None) -> pl.Series:
    """Seconds since 1970, from text. `spelling` is a strftime format."""
    text = rows[name] if spelling else rows[name].str.replace(r"(\d)[Tt](\d)", "$1 $2")
    if spelling and "%d" not in spelling and spelling.startswith(("%H", "%I", "%T")):
        text, spelling = "1970-01-01 " + text, f"%Y-%m-%d {spelling}"
    sample = text.drop_nulls().gather_every(max(1, len(text) // _SAMPLE))
    spellings = (
        [spelling] if spelling else [date + clock for date, clock in product(_DATES, _CLOCKS)]
    )
    fits = {each: _seconds(sample, each).count() for each in spellings}
    best = max(fits.values())
    readings = (
        [_seconds(text, each) for each in spellings if fits[each] == best]
        if best
        else [_seconds(text, spellings[0])]
    )
    readings = [
        each for each in readings if each.count() == max(other.count() for other in readings)
    ]
    unread = text.is_not_null() & readings[0].is_null()
    differ = pl.select(pl.any_horizontal(each != readings[0] for each in readings)).to_series()
    for faulty, problem in (
        (unread, "is not a time that can be read"),
        (differ, "could be day-first or month-first"),
    ):
        if faulty.any():
            row = faulty.arg_true()[0]
            raise TeamlensError(
                f"{table.place(rows[LINE][row])}: {name} {rows[name][row]!r} {problem}. Give its "
                "spelling with --time-format, such as '%d/%m/%Y %H:%M:%S'."
            )
    return readings[0]


def _seconds(text: pl.Series, spelling: str) -> pl.Series:
    seconds = text.str.to_datetime(spelling, time_unit="us", strict=False).dt.epoch("us") / 1e6
    # "%Y" also accepts two digits, as a year of the first century.
    return seconds.set(~seconds.is_between(*_PLAUSIBLE).fill_null(True), None)
