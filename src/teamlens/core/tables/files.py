"""Opens a Parquet, JSON Lines or delimited file, and finds its header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from teamlens.core.errors import TeamlensError, unknown

ENDINGS = (".parquet", ".csv", ".tsv", ".txt", ".jsonl", ".ndjson")
LINE = " line"
"""The column with each row's place in the file. No plain name starts with a space."""
OVERFLOW = " overflow"
"""In a delimited file: the field, if any, that a row has beyond the header's."""
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_MOST_COLUMNS, _LONGEST_LINE = 50_000, 2_000_000


@dataclass(frozen=True)
class Table:
    path: Path
    rows: pl.LazyFrame
    """Columns have plain names. In a delimited file all are text, trimmed, and null if empty."""
    separator: str | None = None

    def place(self, line: int) -> str:
        return f"{self.path}, {'row' if self.path.suffix.lower() == '.parquet' else 'line'} {line}"

    def check_widths(self, rows: pl.DataFrame) -> None:
        if OVERFLOW in rows.columns and rows[OVERFLOW].count():
            raise TeamlensError(
                f"{self.place(rows.drop_nulls(OVERFLOW)[LINE][0])} has more fields "
                f"than the header. A value that holds {self.separator!r} must be in quotes."
            )


@dataclass(frozen=True)
class Header:
    titles: list[str]
    last_line: int
    """Counted from 0."""


Retitle = Callable[[list[list[str]], int], Header]
"""From a file's first lines, as fields, and the index of its header among them."""


def plain_name(name: str) -> str:
    plain = re.sub(r"[\s-]+", "_", name.strip().lower())
    # Polars would take these for patterns of names.
    return plain + "_" * (plain == "*" or (plain.startswith("^") and plain.endswith("$")))


def open_table(path: Path, expected: Collection[str], retitle: Retitle | None = None) -> Table:
    """The header is the first line that has the most of the `expected` plain names. `retitle`
    reads headers of several lines."""
    ending = path.suffix.lower()
    if ending not in ENDINGS:
        raise unknown("file ending", path.suffix, ENDINGS)
    with reading(path):
        if not path.is_file():
            raise TeamlensError(f"Cannot read {path}: {_why_no_file(path)}.")
        if ending == ".parquet":
            return Table(path, _named(pl.scan_parquet(path, glob=False), path))
        if ending in (".jsonl", ".ndjson"):
            rows = pl.scan_ndjson(path.open("rb"), infer_schema_length=None)  # a name is a pattern
            return Table(path, _named(rows, path))
        return _open_delimited(path, expected, retitle)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise TeamlensError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().splitlines()[0]
        raise TeamlensError(f"Cannot read {path}: {cause}.") from None


def _why_no_file(path: Path) -> str:
    return "it is not an ordinary file" if path.exists() else "No such file or directory"


def _open_delimited(path: Path, expected: Collection[str], retitle: Retitle | None) -> Table:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = [
            line for _ in range(_HEADER_SEARCH_LINES) if (line := file.readline(_LONGEST_LINE))
        ]
    if _LONGEST_LINE in map(len, lines):
        raise TeamlensError(f"{path} has a line of {_LONGEST_LINE:,} characters or more.")
    _check_width(path, max((line.count(m) + 1 for line in lines for m in _SEPARATORS), default=0))
    if not any(line.strip() for line in lines):
        raise TeamlensError(f"{path} is empty.")
    split = {mark: [_fields(line, mark) for line in lines] for mark in _SEPARATORS}
    candidates = [(n, mark, split[mark][n]) for n in range(len(lines)) for mark in _SEPARATORS]
    index, separator, header = max(
        candidates,
        key=lambda each: (sum(plain_name(name) in expected for name in each[2]), len(each[2])),
    )
    if retitle:
        whole = retitle(split[separator], index)
        header, index = whole.titles, whole.last_line
    # One spare column shows a row with too many fields, which would otherwise shift its values.
    names = [str(number) for number in range(len(header) + 1)]
    text = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        skip_lines=index + 1,
        schema=dict.fromkeys(names, pl.String),
        eol_char="\r" if lines[index].endswith("\r") else "\n",
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
        glob=False,
    ).select(pl.all().str.strip_chars().replace("", None))
    titled = {name: title for name, title in zip(names, header, strict=False) if title.strip()}
    _check_distinct(path, list(titled.values()))
    rows = text.with_row_index(LINE, index + 2).select(
        LINE,
        pl.col(names[-1]).alias(OVERFLOW),
        *(pl.col(name).alias(plain_name(title)) for name, title in titled.items()),
    )
    return Table(path, rows, separator)


def _fields(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # too long for one field, as a wide table's line is with the wrong separator
        return []


def _named(rows: pl.LazyFrame, path: Path) -> pl.LazyFrame:
    titles = rows.collect_schema().names()
    _check_width(path, len(titles))
    _check_distinct(path, titles)
    return rows.rename({title: plain_name(title) for title in titles}).with_row_index(LINE, 1)


def _check_width(path: Path, columns: int) -> None:
    if columns > _MOST_COLUMNS:
        raise TeamlensError(f"{path} has more than the limit of {_MOST_COLUMNS:,} columns.")


def _check_distinct(path: Path, titles: list[str]) -> None:
    for twice in (name for name, count in Counter(map(plain_name, titles)).items() if count > 1):
        raise TeamlensError(f"{path} has two columns named {twice!r}.")
