"""What the readers of prices, macro series and news share: dates, numbers and repeated rows."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Literal

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE, OVERFLOW, Table, open_table, reading
from teamlens.core.tables.numbers import MISSING, may_be_grouped, parse_numbers
from teamlens.core.tables.times import Spelling, parse_times
from teamlens.envs.market.data.columns import Names, says_utc, stacked_header, titles_in
from teamlens.envs.market.data.settings import ReadingSettings

MOST_ROWS, _MOST_BYTES = 20_000_000, 2 * 10**9
_MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9}
_MICROSECONDS_BY_DIGITS = {9: 10**6, 10: 10**6, 12: 1000, 13: 1000, 15: 1, 16: 1}
_SPREADSHEET_DAYS_TO_1970, _MICROSECONDS_A_DAY = 25_569, 86_400 * 10**6
_MOST_LISTED = 8
_TIMES, _NO_TIME = ("date", "clock", "released"), (*MISSING, "nat")


class Sheet:
    """One file, and what was done to its rows."""

    def __init__(self, path: Path, names: Names, settings: ReadingSettings, prefix: str) -> None:
        """`prefix` leads the settings that messages name."""
        self.path, self.settings, self.prefix, self.notes = path, settings, prefix, list[str]()
        with reading(path):
            if path.is_file() and path.stat().st_size > _MOST_BYTES:
                raise TeamlensError(f"{path} is over the limit of {_MOST_BYTES / 1e9:.0f} GB.")
            self.table: Table = open_table(path, titles_in(names), stacked_header)
            found = self.table.rows.collect_schema().names()
        self.titles = [title for title in found if title not in (LINE, OVERFLOW)]
        self._in_utc = set[str]()

    def rows(self, columns: dict[str, str]) -> pl.DataFrame:
        """The columns under our names, without empty rows."""
        chosen = {ours: pl.col(theirs) for ours, theirs in columns.items()}
        with reading(self.path):
            wanted = self.table.rows.select(LINE, pl.col(f"^{OVERFLOW}$"), **chosen)
            rows = wanted.head(MOST_ROWS + 1).collect()
        if len(rows) > MOST_ROWS:
            raise TeamlensError(f"{self.path} has more than the limit of {MOST_ROWS:,} rows.")
        self.table.check_widths(rows)
        rows = rows.with_columns(
            pl.selectors.by_dtype(pl.List(pl.String)).list.join(","),
            pl.selectors.by_dtype(pl.Categorical, pl.Enum).cast(pl.String),
        )
        odd = pl.selectors.nested() | pl.selectors.by_dtype(pl.Binary, pl.Duration, pl.Time)
        for name, kind in rows.select(odd).schema.items():
            if name != "clock" or kind != pl.Time:
                raise TeamlensError(
                    f"{self.path}: {columns[name]} is of the type {kind.base_type()}, and must "
                    "hold numbers, dates or text."
                )
        times = [name for name in _TIMES if name in columns]
        self._in_utc = {name.replace("clock", "date") for name in times if says_utc(columns[name])}
        text = pl.selectors.by_name(times) & pl.selectors.string()
        rows = rows.drop(OVERFLOW, strict=False).with_columns(
            pl.when(~text.str.to_lowercase().is_in(_NO_TIME)).then(text)
        )
        return rows.filter(pl.any_horizontal(pl.col(list(columns)).is_not_null()))

    def times(self, rows: pl.DataFrame, name: str, spelling: str | None = None) -> pl.DataFrame:
        """As `parse_times`, from a column of any type. Its title may name the zone."""
        times = self._times(rows, name, spelling)
        return times.with_columns(is_utc=True) if name in self._in_utc else times

    def _times(self, rows: pl.DataFrame, name: str, spelling: str | None) -> pl.DataFrame:
        column = rows[name]
        if column.dtype.is_temporal():
            zone = getattr(column.dtype, "time_zone", None)
            times = column.dt.convert_time_zone("UTC") if zone else column
            return pl.DataFrame(
                {"time": times.cast(pl.Datetime("us")) if not zone else _naive(times)}
            ).with_columns(has_clock=column.dtype != pl.Date, is_utc=bool(zone))
        text = column.cast(pl.String)
        if not spelling and (counted := _counted_times(text)) is not None:
            return counted
        otherwise = (
            "write it like 2021-03-09 15:30."
            if spelling == ""
            else f"give the spelling as {self.prefix}date_format."
        )
        said = Spelling(
            spelling or None,
            f"Delete that row, or {otherwise}",
            self.settings.day_first,
            f"Set {self.prefix}day_first to true or false, or {otherwise}",
        )
        return parse_times(self.table, rows.select(LINE, text), name, said)

    def numbers(self, rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        """`rows` with these columns as floats, and null where they hold none."""
        texts = [name for name in names if rows[name].dtype == pl.String]
        with reading(self.path):
            plain = rows.with_columns(pl.col(names).cast(pl.Float64, strict=False))
        failed = (rows[name].filter(plain[name].is_null()).drop_nulls() for name in texts)
        is_plain = all(each.str.to_lowercase().is_in(MISSING).all() for each in failed)
        unclear = (rows.select(may_be_grouped(self.table, name).any()).item() for name in texts)
        if not is_plain or any(unclear):
            plain = plain.with_columns(self._respelled(rows, texts))
        return plain.with_columns(pl.col(names).fill_nan(None))

    def without_repeats(self, rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
        """`first` and `last` go by the order in the file."""
        if rows.select(
            pl.struct(keys).n_unique() if keys[1:] else pl.n_unique(keys[0])
        ).item() == len(rows):
            return rows
        distinct = rows.unique(pl.exclude(LINE), keep="first", maintain_order=True)
        clashing = distinct.filter(pl.struct(keys).is_duplicated()).sort(*keys, LINE)
        if self.settings.duplicates == "refuse" and len(clashing):
            raise TeamlensError(
                f"{self.table.place(clashing[LINE][0])} and {clashing[LINE][1]}: the date "
                f"{clashing[keys[0]][0]} is there twice, with different values. Set "
                f"{self.prefix}duplicates to first or last to keep that one."
            )
        keep: Literal["first", "last"] = "last" if self.settings.duplicates == "last" else "first"
        kept = rows.unique(keys, keep=keep, maintain_order=True)
        self.dropped(len(rows) - len(kept), "with a repeated date")
        return kept

    def dropped(self, count: int, why: str) -> None:
        if count:
            self.notes.append(f"Dropped {count:,} row{'s' * (count > 1)} {why}.")

    def pick(self, tickers: Sequence[str], wanted: str | None) -> str:
        """One of a file's tickers."""
        spelled = {each.upper(): each for each in tickers}
        if wanted is None and len(spelled) == 1:
            return tickers[0]
        if (key := (wanted or "").strip().upper().replace("-", "_")) in (
            plain := {name.replace("-", "_"): each for name, each in spelled.items()}
        ):
            return plain[key]
        more = f" and {len(spelled) - _MOST_LISTED} more" * (len(spelled) > _MOST_LISTED)
        cause = "holds several tickers" if wanted is None else f"has no ticker {wanted!r}"
        raise TeamlensError(
            f"{self.path} {cause}. Set {self.prefix}ticker to one of "
            f"{', '.join([*spelled][:_MOST_LISTED])}{more}."
        )

    def _respelled(self, rows: pl.DataFrame, names: Sequence[str]) -> list[pl.Series]:
        text, scale = rows.select(LINE, *names), pl.lit(1.0)
        if "volume" in names:  # such as 1.32M
            suffix = text["volume"].str.tail(1).str.to_lowercase()
            scale = pl.lit(suffix.replace_strict(_MULTIPLES, default=1.0))
            text = text.with_columns(pl.col("volume").str.strip_chars_end("kKmMbB"))
        mark = {"point": ".", "comma": ",", None: None}[self.settings.decimal_mark]
        remedy = f"Set {self.prefix}decimal_mark to point or comma."
        parsed = pl.DataFrame(parse_numbers(self.table, text, names, mark, remedy))
        return parsed.with_columns((pl.col("^volume$") * scale).round(6)).get_columns()


def in_zone(times: pl.DataFrame, zone: str) -> pl.Series:
    """The result of `Sheet.times`, as a wall clock in `zone` shows it."""
    if not times["is_utc"].any():
        return times["time"]
    there = _naive(times["time"].dt.replace_time_zone("UTC").dt.convert_time_zone(zone))
    return there.zip_with(times["is_utc"], times["time"])


def known_from(times: pl.DataFrame, zone: str) -> pl.Series:
    """A date alone, or midnight, says only that it was out by the end of that day."""
    local = in_zone(times, zone)
    ends = times.with_columns(day_end(pl.col("time")))
    # A day in UTC may end before or after the exchange's.
    latest = pl.max_horizontal(ends["time"], in_zone(ends, zone))
    timed = pl.when(_is_midnight(local)).then(day_end(pl.lit(local))).otherwise(local)
    known = pl.when(_is_midnight(times["time"])).then(latest).otherwise(timed)
    return pl.select(known).to_series()


def day_end(time: pl.Expr) -> pl.Expr:
    return time.dt.truncate("1d") + timedelta(days=1, microseconds=-1)


def clocks_of(times: pl.DataFrame) -> frozenset[bool]:
    """Whether the times of day name their zone: True, False, both, or neither if there are none."""
    return frozenset(times["is_utc"].filter(~_is_midnight(times["time"])).unique())


def _is_midnight(time: pl.Series) -> pl.Series:
    return time == time.dt.truncate("1d")


def _naive(times: pl.Series) -> pl.Series:
    return times.dt.replace_time_zone(None).cast(pl.Datetime("us"))


def _counted_times(text: pl.Series) -> pl.DataFrame | None:
    """Unix times, and the day numbers of spreadsheets."""
    first = next(iter(text.drop_nulls().head(1)), "")
    if not first.isdigit() or (counts := text.cast(pl.Int64, strict=False)).count() < text.count():
        return None
    if len(first) == 5:
        microseconds = (counts - _SPREADSHEET_DAYS_TO_1970) * _MICROSECONDS_A_DAY
    elif len(first) in _MICROSECONDS_BY_DIGITS:
        microseconds = counts * _MICROSECONDS_BY_DIGITS[len(first)]
    else:
        return None
    times = microseconds.cast(pl.Datetime("us")).to_frame("time")
    return times.with_columns(has_clock=len(first) > 5, is_utc=len(first) > 5)
