"""One log file as a typed table under our column names."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from teamlens.analysis.logs.columns import FEATURE, LABELS, TIME, choose_columns, header_names
from teamlens.analysis.logs.options import LogOptions
from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE, OVERFLOW, Table, open_table, reading
from teamlens.core.tables.numbers import looks_numeric, parse_numbers
from teamlens.core.tables.times import parse_times

_SAMPLE_ROWS = 1000
_UNREAD = " unread"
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
        spill = [OVERFLOW] if OVERFLOW in schema else []
        raw = table.rows.select(LINE, *spill, **used).filter(
            ~pl.all_horizontal(pl.col(list(used)).is_null())
        )
        rows = _typed(table, raw, list(used), options)
    ignored = [name for name in found if name not in chosen.values()]
    return Loaded(table, rows, ignored)


def _typed(table: Table, raw: pl.LazyFrame, names: list[str], options: LogOptions) -> pl.DataFrame:
    sample = raw.head(_SAMPLE_ROWS).collect()
    is_text = {name: sample[name].dtype in (pl.String, pl.Categorical, pl.Enum) for name in names}
    wordy = [
        name for name in names if is_text[name] and not looks_numeric(sample[name].cast(pl.String))
    ]
    labels = [
        name for name in names if name in LABELS or (name.startswith(FEATURE) and name in wordy)
    ]
    stamps = (
        [TIME]
        if TIME in names
        and is_text[TIME]
        and (TIME in wordy or options.time_format or _has_dates(sample[TIME]))
        else []
    )
    numbers = [name for name in names if name not in (*labels, *stamps)]
    spelled = [name for name in numbers if is_text[name]]
    for name in names:
        if sample[name].dtype.is_nested():
            raise TeamlensError(
                f"{table.path}: {_shown(name)} holds lists or objects, not single values."
            )
    # Plain numbers are cast as the file streams by. Only if some fail is the text held in memory.
    failed = (pl.col(name).is_not_null() & _number(name, pl.String()).is_null() for name in spelled)
    rows = raw.select(
        LINE,
        pl.col(f"^{OVERFLOW}$").is_not_null(),
        *(pl.col(name).cast(pl.String).cast(pl.Categorical) for name in labels),
        *(pl.col(name).cast(pl.String) for name in stamps),
        *(_number(name, sample[name].dtype) for name in numbers),
        pl.any_horizontal(False, *failed).alias(_UNREAD),
    ).collect(engine="streaming")
    _check_widths(table, rows)
    if rows[_UNREAD].any():
        text = raw.select(
            LINE, *(pl.col(name).cast(pl.String).alias(_shown(name)) for name in spelled)
        ).collect()
        parsed = parse_numbers(table, text, [_shown(name) for name in spelled])
        rows = rows.with_columns(
            each.cast(_float_for(name)).alias(name)
            for name, each in zip(spelled, parsed, strict=True)
        )
    if stamps:
        named = rows.select(LINE, pl.col(TIME).alias("time"))
        rows = rows.with_columns(parse_times(table, named, "time", options.time_format).alias(TIME))
    return rows.drop(_UNREAD, OVERFLOW, strict=False).with_columns(pl.col(numbers).fill_nan(None))


def _check_widths(table: Table, rows: pl.DataFrame) -> None:
    if OVERFLOW in rows.columns and rows[OVERFLOW].any():
        raise TeamlensError(
            f"{table.place(rows.filter(OVERFLOW)[LINE][0])} has more fields than the header. A "
            f"value that holds {table.separator!r} must be in quotes."
        )


def _has_dates(sample: pl.Series) -> bool:
    """Dates such as 09.03.2021 pass for numbers."""
    return bool(sample.cast(pl.String).str.contains(r":|^\d+\.\d\d\.\d").any())


def _number(name: str, kind: pl.DataType) -> pl.Expr:
    column = pl.col(name)
    if kind in (pl.Datetime, pl.Date):
        column = column.cast(pl.Datetime("us")).dt.epoch("us") / 1e6
    elif kind in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    return column.cast(_float_for(name), strict=False)


def _float_for(name: str) -> type[pl.DataType]:
    return pl.Float64 if name in ("step", "reward", TIME) else pl.Float32


def _shown(name: str) -> str:
    return name.replace(FEATURE, "the feature ").strip()
