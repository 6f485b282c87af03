"""Numbers the distinct values of a column in an order that does not depend on the rows' order."""

import re

import numpy as np
import polars as pl

from teamlens.core.arrays import Array

NO_LABEL = -1


def number_labels(column: pl.Series) -> tuple[Array, list[str]]:
    """Each row's number (NO_LABEL for null), and the labels: by value if all are numbers, else with
    `bot_2` before `bot_10`. Whole numbers match however they are written: 3, 3.0 and 3,00."""
    distinct = column.unique().drop_nulls()
    text = distinct.cast(pl.String).str.strip_chars().str.replace(r"^(-?\d+)[.,]0{1,2}$", "$1")
    labels = text.unique()
    values = labels.cast(pl.Float64, strict=False)
    if values.null_count() == 0:
        ordered = labels.to_frame("label").sort(values, "label").to_series()
    else:
        ordered = pl.Series(sorted(labels, key=_natural), dtype=pl.String)
    numbers = text.replace_strict(ordered, pl.int_range(len(ordered), eager=True, dtype=pl.Int32))
    codes = distinct.to_physical().to_numpy()
    by_code = np.full(codes.max(initial=0) + 2, NO_LABEL, np.int32)
    by_code[codes] = numbers.to_numpy()
    return by_code[column.to_physical().fill_null(len(by_code) - 1).to_numpy()], ordered.to_list()


def _natural(label: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), label.lower()), label
