"""Numbers the distinct values of a column in an order that does not depend on the rows' order."""

import re

import numpy as np
import polars as pl

from teamlens.core.arrays import Array

NO_LABEL = -1
_IDENTIFIERS = ("episode", "seed")


def number_labels(column: pl.Series) -> tuple[Array, list[str]]:
    """Each row's number (NO_LABEL for null), and the labels: by value if all are numbers, else with
    `bot_2` before `bot_10`. Whole numbers match however they are written (3, 3.0, 3,00), and words
    in any letter case, except in identifiers."""
    distinct = column.unique().drop_nulls()
    text = distinct.cast(pl.String).str.strip_chars().str.normalize("NFKC")
    text = text.str.replace(r"^(-?\d+)[.,]0{1,2}$", "$1")
    key = text if column.name in _IDENTIFIERS else text.str.to_lowercase()
    spellings = pl.DataFrame({"key": key, "label": text}).group_by("key").agg(pl.col("label").max())
    values = spellings["key"].cast(pl.Float64, strict=False)
    rank = pl.Series([*map(_natural, spellings["key"])]) if values.null_count() else values
    ordered = spellings.with_columns(rank=rank).sort("rank", "key")
    numbers = key.replace_strict(
        ordered["key"], pl.int_range(len(ordered), eager=True, dtype=pl.Int32)
    )
    codes = distinct.to_physical().to_numpy()
    by_code = np.full(codes.max(initial=0) + 2, NO_LABEL, np.int32)
    by_code[codes] = numbers.to_numpy()
    return by_code[column.to_physical().fill_null(len(by_code) - 1).to_numpy()], ordered[
        "label"
    ].to_list()


def _natural(label: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), label)
