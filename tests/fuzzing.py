"""Hypothesis strategies that spoil valid files and settings."""

import io
import re

import polars as pl
from hypothesis import strategies as st

ODD_TEXT = [
    *("", " ", "nan", "inf", "-inf", "1e400", "1e-400", "1e308", "1e39", "-1", "0", "0.5", "1/0"),
    *("9" * 19, "9" * 400, "9" * 5000, "٣", "²", "true", "auto", "null", "x", "~x", "é", "\0"),
    *("*", "^.*$", "(", "%", "%Q", "%z", "1,5", "1:0", "0:0", "[]", "[[]]", "{}", "[" * 3000),
    *("0001-01-01", "9999-12-31", "2021-02-30", "25:00", "\n", "\r", "\t", '"', "'", "\\"),
    *(",", ";", "=", ".", "#", "@", "{", "}", "[", "]"),
]
_PIECES = re.compile(r"[\w.:+-]+|.", re.DOTALL)
_TYPES = [
    *(pl.String, pl.Binary, pl.Boolean, pl.Int8, pl.UInt64, pl.Int128, pl.Float32),
    *(pl.Decimal(38, 2), pl.Date, pl.Time, pl.Duration, pl.Datetime("ns", "Asia/Tokyo"), pl.Null),
]


def spoiled_text(samples):
    """A few words, signs or lines are replaced, dropped, repeated or cut off."""

    @st.composite
    def spoil(draw):
        text = draw(st.sampled_from(samples))
        for _ in range(draw(st.integers(1, 3))):
            by_line = draw(st.integers(0, 3)) == 3
            pieces = (text.splitlines(True) if by_line else _PIECES.findall(text)) or [""]
            at = draw(st.integers(0, min(len(pieces), draw(st.sampled_from([10**6, 30]))) - 1))
            old, new = pieces[at], draw(st.sampled_from(ODD_TEXT) | st.sampled_from(pieces[:40]))
            before, after = "".join(pieces[:at]), "".join(pieces[at + 1 :])
            edits = [before + new + after, before + after, before + new + old + after, before]
            text = [*edits, text.replace(old, new[:30])][draw(st.integers(0, 4))][:50_000]
        return text

    return spoil()


@st.composite
def spoiled_table(draw, table):
    """A file's ending and bytes: as text, with odd cells, or with columns of other types."""
    ending = draw(st.sampled_from([".csv", ".jsonl", ".parquet"]))
    if ending != ".parquet" and draw(st.booleans()):
        text = table.write_csv() if ending == ".csv" else table.write_ndjson()
        return ending, draw(spoiled_text([text])).encode()
    for name in draw(st.lists(st.sampled_from(table.columns), min_size=1, max_size=2, unique=True)):
        table = draw(_spoiled_column(table, name, ending == ".parquet"))
    if ending != ".parquet":
        return ending, (table.write_csv() if ending == ".csv" else table.write_ndjson()).encode()
    table.head(draw(st.sampled_from([len(table)] * 4 + [0, 1]))).write_parquet(file := io.BytesIO())
    return ending, file.getvalue()


@st.composite
def _spoiled_column(draw, table, name, is_typed):
    odd, column = draw(st.sampled_from(ODD_TEXT)), pl.col(name)
    in_one_row = pl.when(pl.int_range(pl.len()) == draw(st.integers(0, len(table) - 1)))
    edit = draw(st.integers(0, 5 if is_typed else 3))
    if edit == 0:
        return table.drop(name) if odd in table.columns else table.rename({name: odd})
    if edit == 5:
        return table.with_columns(draw(st.sampled_from([pl.struct, pl.concat_list]))(column))
    if edit == 4:
        kind = draw(st.sampled_from(_TYPES))
        numbers = pl.int_range(pl.len()) * draw(st.sampled_from([1, 10**9, 10**16]))
        return table.with_columns(numbers.cast(kind, strict=False).alias(name))
    cells = {1: pl.lit(odd), 2: in_one_row.then(pl.lit(odd)).otherwise(column.cast(pl.String))}
    return table.with_columns(cells.get(edit, pl.lit(None, table[name].dtype)).alias(name))


def edges_of(field):
    """The ends of a setting's range, or a huge value where it has no end; and each choice."""
    limits = {type(m).__name__.lower(): m for m in field.metadata}
    limits = {k: getattr(limits[k], k) for k in limits.keys() & {"ge", "gt", "le", "lt"}}
    kinds = getattr(field.annotation, "__args__", [field.annotation])
    if float in kinds:
        least = limits["gt"] + 1e-300 if "gt" in limits else limits.get("ge", -1e308)
        return [least, limits["lt"] - 1e-15 if "lt" in limits else limits.get("le", 1e308)]
    if int in kinds:
        return [limits.get("ge", -(10**30)), limits.get("le", 10**30)]
    return [True, False] if bool in kinds else [each for each in kinds if isinstance(each, str)]


def odd_settings(kind):
    """A few of a settings class's keys, each at an edge or with odd text."""
    own = (
        st.tuples(st.just(key), st.sampled_from(edges_of(field) * 20 + ODD_TEXT))
        for key, field in kind.model_fields.items()
    )
    return st.lists(st.one_of(*own), max_size=3 if kind.model_fields else 0).map(dict)
