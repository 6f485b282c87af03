"""Numbers with decimal commas, thousands marks, and the other spellings of spreadsheets."""

from collections.abc import Sequence

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE, Table

MISSING = ("na", "n/a", "#n/a", "nan", "null", "none", "-", ".")
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_SAMPLE = 1000
_EITHER_WAY = r"^[+-]?[1-9]\d{{0,2}}[{marks}]\d{{3}}$"
_REMEDY = "Save the numbers with a decimal point and no grouping, and commas between the fields."


def parse_numbers(
    table: Table,
    text: pl.DataFrame,
    names: Sequence[str],
    mark: str | None = None,
    remedy: str = _REMEDY,
) -> list[pl.Series]:
    """The columns `names` of `text` as floats. One decimal mark holds for the whole file, and it
    is `mark` where the file leaves that open."""
    if len(text) > _SAMPLE and (quick := _parse_regular(text, names)):
        return quick
    tidy = text.select(LINE, *(_tidied(pl.col(name)) for name in names))
    mark = _decimal_mark(table, tidy, names, mark, remedy)
    parsed = []
    for name in names:
        digits = tidy[name].str.strip_suffix("%")
        numbers = digits.str.replace_all(_other(mark), "", literal=True).str.replace(
            ",", ".", literal=True
        )
        per = 100 ** tidy[name].str.ends_with("%").cast(pl.Float64)
        values = numbers.cast(pl.Float64, strict=False) / per
        wrong = digits.is_not_null() & ~(values.is_not_null() & _spelled_with(digits, mark))
        if wrong.any():
            row = wrong.arg_true()[0]
            raise TeamlensError(
                f"{table.place(text[LINE][row])}: {name} is {text[name][row]!r}, not a number."
            )
        parsed.append(values.alias(name))
    return parsed


def _parse_regular(text: pl.DataFrame, names: Sequence[str]) -> list[pl.Series] | None:
    """Five times as quick, where a sample settles the mark and every number is written alike."""
    sample = text.gather_every(len(text) // _SAMPLE).select(_tidied(pl.col(names)))
    votes = _votes(sample, names)
    if votes["."] == votes[","]:
        return None
    mark = max(votes, key=lambda each: votes[each])
    regular = rf"^\$?-?(\d+|[1-9]\d{{0,2}}(\{_other(mark)}\d{{3}})+)(\{mark}\d+)?$"
    if not all(text.select(pl.col(names).str.contains(regular).all()).row(0)):
        return None
    plain = pl.col(names).str.strip_prefix("$").str.replace_all(_other(mark), "", literal=True)
    numbers = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return text.select(numbers).get_columns()


def may_be_grouped(table: Table, name: str) -> pl.Expr:
    """Such as 1,250. Semicolons come from countries where 1.250 is as likely to be a thousand."""
    marks = ".," if table.separator == ";" else ","
    return pl.col(name).str.contains(_EITHER_WAY.format(marks=marks))


def share_of_words(text: pl.Series) -> float:
    """Among the values that are not missing."""
    tidy = text.to_frame().select(_tidied(pl.col(text.name))).to_series().drop_nulls()
    words = ~tidy.str.contains(r"^[+-]?([\d.,]+(e[+-]?\d+)?%?|inf)$")
    return float(words.sum() / max(1, len(words)))


def _tidied(text: pl.Expr) -> pl.Expr:
    lower = text.str.to_lowercase().replace(dict.fromkeys(MISSING) | _TRUTHS)
    signed = lower.str.replace("−", "-").str.replace(r"^\((.*)\)$", "-$1")
    return signed.str.replace_all(r"[\s'\x{2019}$€£]", "")


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _spelled_with(digits: pl.Series, mark: str) -> pl.Series:
    """Whether the other mark appears only between groups of three digits."""
    grouped = rf"^[+-]?[1-9]\d{{0,2}}(\{_other(mark)}\d{{3}})+(\{mark}\d*)?$"
    plain = ~digits.str.contains(_other(mark), literal=True)
    return (plain & (digits.str.count_matches(mark, literal=True) <= 1)) | digits.str.contains(
        grouped
    )


def _votes(tidy: pl.DataFrame, names: Sequence[str]) -> dict[str, int]:
    """For each mark: the numbers that cannot have the other."""
    return {
        mark: sum(
            int((~_spelled_with(tidy[name].str.strip_suffix("%"), _other(mark))).sum())
            for name in names
        )
        for mark in ".,"
    }


def _decimal_mark(
    table: Table, tidy: pl.DataFrame, names: Sequence[str], given: str | None, remedy: str
) -> str:
    votes = _votes(tidy, names)
    if votes["."] != votes[","]:
        return max(votes, key=lambda mark: votes[mark])
    for name in () if given else names:
        if (unclear := tidy.select(may_be_grouped(table, name))[name]).any():
            number = tidy[name][row := unclear.arg_true()[0]]
            raise TeamlensError(
                f"{table.place(tidy[LINE][row])}: the {'comma' if ',' in number else 'point'} in "
                f"{name} {number!r} could mark decimals or thousands. {remedy}"
            )
    return given or "."
