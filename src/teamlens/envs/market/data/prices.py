"""A file of prices as bars, oldest first."""

import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE
from teamlens.envs.market.data.adjusting import QUOTES, adjusted
from teamlens.envs.market.data.cells import Sheet
from teamlens.envs.market.data.columns import OF_TICKER, PRICES, bare, in_brackets, match_columns
from teamlens.envs.market.data.settings import PriceSettings

_BAR = ("date", *QUOTES, "volume")
_ZONE = r"\s*(Z|UTC|GMT|[+-]\d\d:?\d\d)$"
_LEAST_HOURS_BETWEEN_DAYS = 22
_NO_TICKER = r"(in_)?(\W*|usd|us\$|eur|gbp|gbx|chf|jpy|cny|inr|cad|aud|pln|brl|value|adj\w*)"


@dataclass(frozen=True)
class Prices:
    bars: pl.DataFrame
    """`date` and `close`; and where the file has them, `open`, `high`, `low` and `volume`."""
    adjustment: str
    notes: tuple[str, ...]
    """What was dropped, reordered or looks wrong."""
    ticker: str | None
    stamps: pl.DataFrame | None
    """Where daily bars named a zone: their times as `written` and in `utc`."""


def load_prices(path: Path, settings: PriceSettings, prefix: str) -> Prices:
    sheet = Sheet(path, PRICES, settings, prefix)
    columns, ticker = _choose_columns(sheet, settings.ticker)
    rows = sheet.rows(columns)
    if "ticker" in columns and len(tickers := rows["ticker"].cast(pl.String).drop_nulls().unique()):
        ticker = sheet.pick(sorted(tickers), settings.ticker)
        if len(tickers) > 1:
            sheet.dropped(rows["ticker"].null_count(), "without a ticker")
            rows = rows.filter(
                pl.col("ticker").cast(pl.String).str.to_uppercase() == ticker.upper()
            )
    amounts = [name for name in columns if name not in ("date", "clock", "ticker")]
    if "split" in amounts:
        rows = rows.with_columns(_split_ratio(rows["split"]))
    rows, stamps = _dated(sheet, rows, settings)
    rows = sheet.numbers(rows, amounts).select(LINE, "date", *amounts)
    rows = _in_order(sheet, _priced(sheet, rows, settings))
    is_from_yfinance = bare(columns.get("split", "")) == "stocksplits"
    rows, adjustment, doubts = adjusted(rows, settings.adjust, is_from_yfinance)
    bars = rows.select(name for name in _BAR if name in rows.columns)
    return Prices(bars, adjustment, (*sheet.notes, *doubts), ticker, stamps)


def _choose_columns(sheet: Sheet, wanted: str | None) -> tuple[dict[str, str], str | None]:
    titles, ticker = {title: title for title in sheet.titles}, None
    if stacked := [title.rpartition(OF_TICKER) for title in titles if OF_TICKER in title]:
        ticker = sheet.pick([*dict.fromkeys(each[2] for each in stacked)], wanted)
        titles = {"date": "date"} | {
            each[0]: "".join(each) for each in stacked if each[2] == ticker
        }
    elif named := _tickers_in_brackets(sheet, wanted):
        ticker = sheet.pick(named, wanted)
        titles = {t: t for t in titles if in_brackets(t) == ticker or in_brackets(t) not in named}
    columns = {ours: titles[theirs] for ours, theirs in match_columns(titles, PRICES).items()}
    if "close" not in columns and "adjusted" in columns:
        columns = {k: v for k, v in columns.items() if k not in (*QUOTES, "adjusted")} | {
            "close": columns["adjusted"]
        }
    if "date" in columns and "close" not in columns and not {*QUOTES[:3]} <= columns.keys():
        # One column of closes for each series, as FRED has it. LOW and OPEN are tickers too.
        rest = {ours: theirs for ours, theirs in columns.items() if ours not in QUOTES}
        series = [title for title in titles.values() if title not in rest.values()]
        if series and (wanted or {*series} - {*columns.values()}):
            is_unnamed = len(series) == 1 and (ticker or re.fullmatch(_NO_TICKER, series[0]))
            close = series[0] if is_unnamed else sheet.pick(series, wanted)
            columns, ticker = rest | {"close": close}, ticker if is_unnamed else close
    for needed in ("date", "close"):
        if needed not in columns:
            raise TeamlensError(
                f"{sheet.path} has no column named {needed}, or as vendors name that. Its "
                f"columns: {', '.join(sheet.titles[:12])}."
            )
    return columns, ticker and ticker.upper()


def _tickers_in_brackets(sheet: Sheet, wanted: str | None) -> list[str]:
    """As in `Close (AAPL)`. A single one may be a unit, and so is only held against `wanted`."""
    closes = [t for t in sheet.titles if bare(t) in (*PRICES["close"], *PRICES["adjusted"])]
    named = [*dict.fromkeys(map(in_brackets, closes))]
    if not all(named) or "ticker" in match_columns(sheet.titles, PRICES):
        return []
    has_rivals = len({*map(bare, closes)}) < len(closes)
    return named if has_rivals else [n for n in named if wanted and not re.fullmatch(_NO_TICKER, n)]


def _split_ratio(column: pl.Series) -> pl.Series:
    """4:1 and 4/1 become 4."""
    if column.dtype != pl.String or not column.str.contains("[:/]").any():
        return column
    parts = column.str.extract_groups(r"^([\d.]+)\s*[:/]\s*([\d.]+)$").struct.unnest()
    new, old = (each.cast(pl.Float64, strict=False) for each in parts)
    return (new / old).cast(pl.String).fill_null(column).alias(column.name)


def _dated(
    sheet: Sheet, rows: pl.DataFrame, settings: PriceSettings
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Bars of a day or longer get a date, and shorter ones a time. Also `Prices.stamps`."""
    sheet.dropped(rows["date"].null_count(), "without a date")
    rows = rows.drop_nulls("date")
    if "clock" in rows.columns:
        clock = pl.col("clock").cast(pl.String).str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3")
        joined = pl.concat_str(
            pl.col("date").cast(pl.String), clock, separator=" ", ignore_nulls=True
        )
        rows = rows.with_columns(date=joined)
    times = sheet.times(rows, "date", settings.date_format)
    dates, is_utc = times["time"], bool(times["is_utc"].any())
    if is_utc and not times["is_utc"].all():
        raise TeamlensError(
            f"{sheet.table.place(rows[LINE][(~times['is_utc']).arg_true()[0]])}: this time has no "
            "zone, and others have one. Give all or none of them a zone."
        )
    gaps = dates.sort().diff().dt.total_microseconds()
    if gaps.is_between(1, _LEAST_HOURS_BETWEEN_DAYS * 3600e6).any():
        return rows.with_columns(date=dates.dt.replace_time_zone("UTC") if is_utc else dates), None
    written = _as_written(sheet, rows, dates, settings) if is_utc else dates
    stamps = pl.DataFrame({"written": written, "utc": dates}) if is_utc else None
    return rows.with_columns(date=written.cast(pl.Date)), stamps


def _as_written(
    sheet: Sheet, rows: pl.DataFrame, utc: pl.Series, settings: PriceSettings
) -> pl.Series:
    if rows["date"].dtype.is_temporal():
        return rows["date"].dt.replace_time_zone(None)
    spelling = settings.date_format and re.sub(r"\s*(%[#:]?z|UTC|GMT)$", "", settings.date_format)
    local = rows.with_columns(pl.col("date").cast(pl.String).str.replace(_ZONE, ""))
    return sheet.times(local, "date", spelling)["time"] if len(local) else utc


def _priced(sheet: Sheet, rows: pl.DataFrame, settings: PriceSettings) -> pl.DataFrame:
    for name in (each for each in ("close", "adjusted", *QUOTES[:3]) if each in rows.columns):
        is_bad = (rows[name] <= 0) | rows[name].is_infinite()
        if not (count := int(is_bad.sum())):
            continue
        if settings.nonpositive == "refuse":
            first = rows.filter(is_bad).row(0, named=True)
            raise TeamlensError(
                f"{sheet.table.place(first[LINE])}: {name} is {first[name]:g}, and a price must be "
                f"above zero ({count:,} such in all). Set {sheet.prefix}nonpositive=drop to take "
                "them for missing."
            )
        sheet.notes.append(f"Took {count:,} {name} prices at or below zero for missing.")
        rows = rows.with_columns(pl.when(~is_bad).then(name))
    sheet.dropped(rows["close"].null_count(), "without a price")
    if not len(rows := rows.drop_nulls("close")):
        raise TeamlensError(f"{sheet.path} holds no prices.")
    return rows.select(name for name in rows.columns if rows[name].count())


def _in_order(sheet: Sheet, rows: pl.DataFrame) -> pl.DataFrame:
    rows = sheet.without_repeats(rows, ["date"])
    if rows["date"].is_sorted():
        return rows
    if rows["date"].is_sorted(descending=True):
        return rows.reverse()
    sheet.notes.append("The rows were not in order of date, and were sorted.")
    return rows.sort("date")
