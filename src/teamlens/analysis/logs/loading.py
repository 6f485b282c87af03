"""One log file as a typed table under our column names."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from teamlens.analysis.logs.columns import FEATURE, LABELS, TIME, choose_columns, header_names
from teamlens.analysis.logs.options import LogOptions
from teamlens.core.errors import TeamlensError
from teamlens.core.machine import check_memory
from teamlens.core.tables.files import LINE, OVERFLOW, Table, open_table, reading
from teamlens.core.tables.numbers import may_be_grouped, parse_numbers, share_of_words
from teamlens.core.tables.times import Spelling, parse_times

_SAMPLE_ROWS = 1000
_FEW_VALUES = 50
_MOST_COLUMNS, _MOST_BYTES, _BYTES_PER_CELL = 5000, 20 * 10**9, 8
_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
_NO_LABEL = ["", "NA", "N/A", "#N/A", "n/a", "NaN", "nan"]
_UNREAD = " unread"
_TIME_REMEDY = "Give its spelling with --time-format, such as '%d/%m/%Y %H:%M:%S'."
_UNUSED = ("terminated", "truncated")


@dataclass(frozen=True)
class Loaded:
    table: Table
    rows: pl.DataFrame
    """Labels are categorical, and the rest floats."""
    ignored: list[str]


def load_file(path: Path, options: LogOptions) -> Loaded:
    table = open_table(path, header_names(options))
    with reading(path):
        schema = table.rows.collect_schema()
        found = [name for name in schema if name not in (LINE, OVERFLOW)]
        chosen = choose_columns(path, found, options)
        used = {ours: pl.col(theirs) for ours, theirs in chosen.items() if ours not in _UNUSED}
        _check_size(table, len(used))
        spill = [OVERFLOW] if OVERFLOW in schema else []
        raw = table.rows.select(LINE, *spill, **used).filter(
            ~pl.all_horizontal(pl.col(list(used)).is_null())
        )
        rows = _typed(table, raw, list(used), options)
    # A column such as `event_type` holds words, and so is no count.
    uncounted = rows.select(pl.selectors.starts_with("event_") & pl.selectors.categorical()).columns
    read = {theirs for ours, theirs in chosen.items() if ours not in uncounted}
    return Loaded(table, rows.drop(uncounted), [name for name in found if name not in read])


def _check_size(table: Table, columns: int) -> None:
    if columns > _MOST_COLUMNS:
        raise TeamlensError(
            f"{table.path} has {columns:,} columns to read, and the limit is {_MOST_COLUMNS:,}."
        )
    if table.path.stat().st_size > _MOST_BYTES:
        raise TeamlensError(f"{table.path} is over the limit of {_MOST_BYTES / 1e9:.0f} GB.")
    if table.path.suffix.lower() == ".parquet":  # which may be tiny, and tells its rows at once
        count = pl.scan_parquet(table.path, glob=False).select(pl.len()).collect().item()
        subject = f"The {count:,} rows of {table.path}"
        check_memory(_BYTES_PER_CELL * count * columns, subject, "Keep fewer episodes.")


def _typed(table: Table, raw: pl.LazyFrame, names: list[str], options: LogOptions) -> pl.DataFrame:
    sample = raw.head(_SAMPLE_ROWS).collect()
    for name in names:
        if sample[name].dtype.is_nested():
            raise TeamlensError(
                f"{table.path}: {_shown(name)} holds lists or objects. Leave it out with --ignore."
            )
    text = {n: sample[n].cast(pl.String) for n in names if sample[n].dtype in _TEXT_TYPES}
    labels = [n for n in names if n in LABELS or (n in text and _holds_words(n, text[n]))]
    stamps = [TIME] if TIME in text and (options.time_format or _has_dates(text[TIME])) else []
    numbers = [name for name in names if name not in (*labels, *stamps)]
    spelled = [name for name in numbers if name in text]
    # Plain numbers are cast as the file streams by. Only if some fail is the text held in memory.
    failed = (pl.col(name).is_not_null() & _number(name, pl.String()).is_null() for name in spelled)
    unclear = (may_be_grouped(table, name) for name in spelled if table.separator == ";")
    rows = raw.select(
        LINE,
        pl.col(f"^{OVERFLOW}$"),
        *map(_label, labels),
        *(pl.col(name).cast(pl.String) for name in stamps),
        *(_number(name, sample[name].dtype) for name in numbers),
        pl.any_horizontal(False, *failed, *unclear).alias(_UNREAD),
    ).collect(engine="streaming")
    table.check_widths(rows)
    if rows[_UNREAD].any():
        rows = rows.with_columns(
            _respelled(table, raw.select(LINE, pl.col(spelled).cast(pl.String)).collect())
        )
    if stamps:
        named = rows.select(LINE, pl.col(TIME).alias("time"))
        times = parse_times(table, named, "time", Spelling(options.time_format, _TIME_REMEDY))
        rows = rows.with_columns((times["time"].dt.epoch("us") / 1e6).alias(TIME))
    return rows.drop(_UNREAD, OVERFLOW, strict=False).with_columns(
        pl.selectors.float().fill_nan(None)
    )


def _respelled(table: Table, text: pl.DataFrame) -> list[pl.Series]:
    """Columns that are not plain numbers, as labels or as numbers in another spelling."""
    words = [name for name in text.columns[1:] if _holds_words(name, text[name])]
    names = [name for name in text.columns[1:] if name not in words]
    parsed = parse_numbers(table, text.rename({n: _shown(n) for n in names}), [*map(_shown, names)])
    numbers = [
        each.cast(_float_for(name)).alias(name) for name, each in zip(names, parsed, strict=True)
    ]
    return [*numbers, *text.select(map(_label, words))]


def _holds_words(name: str, text: pl.Series) -> bool:
    """A few words among many different numbers are mistakes; among few, all are labels."""
    if not name.startswith((FEATURE, "event_")):
        return False
    share = share_of_words(text)
    return share > 0.5 or (
        share > 0 and name.startswith(FEATURE) and text.n_unique() <= _FEW_VALUES
    )


def _label(name: str) -> pl.Expr:
    text = pl.col(name).cast(pl.String)
    return pl.when(~text.is_in(_NO_LABEL)).then(text).cast(pl.Categorical)


def _has_dates(sample: pl.Series) -> bool:
    """Dates such as 09.03.2021 pass for numbers."""
    return share_of_words(sample) > 0.5 or bool(sample.str.contains(r"^\d+\.\d\d\.\d").any())


def _number(name: str, kind: pl.DataType) -> pl.Expr:
    column = pl.col(name)
    if kind in (pl.Datetime, pl.Date):
        column = column.cast(pl.Datetime("us")).dt.epoch("us") / 1e6
    elif kind in (pl.Duration, pl.Time):
        column = column.cast(pl.Duration("us")).dt.total_microseconds() / 1e6
    elif kind in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    return column.cast(_float_for(name), strict=False)


def _float_for(name: str) -> type[pl.DataType]:
    return pl.Float64 if name in ("step", "reward", TIME) else pl.Float32


def _shown(name: str) -> str:
    return name.replace(FEATURE, "the feature ").strip()
