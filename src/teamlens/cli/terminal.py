"""Tables and paragraphs that fit the terminal."""

import textwrap
from collections.abc import Callable, Iterable
from itertools import accumulate
from shutil import get_terminal_size
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    pass


def print_table(
    titles: list[str], rows: Iterable[list[str]], numeric: bool = False, tight: bool = False
) -> None:
    """Text wraps. Numbers that do not fit go on in a second table."""
    console, rows = Console(markup=False, emoji=False, highlight=False), list(rows)
    widths = accumulate(2 + max(map(len, column)) for column in zip(titles, *rows, strict=True))
    shown = max(2, sum(width <= console.width for width in widths)) if numeric else len(titles)
    table = Table(
        box=box.SIMPLE_HEAD, collapse_padding=numeric or tight, pad_edge=not (numeric or tight)
    )
    for index, title in enumerate(titles[:shown]):
        justify = "right" if numeric and index else "left"
        table.add_column(title, justify=justify, no_wrap=not index, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*row[:shown])
    console.print(table)
    if titles[shown:]:
        rest = [[row[0], *row[shown:]] for row in (titles, *rows)]
        print_table(rest[0], rest[1:], numeric)


def say(text: str, indent: str = "") -> None:
    width = min(100, get_terminal_size().columns)
    print(
        textwrap.fill(
            text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
        )
    )


def show(result: Any, as_json: bool, printer: Callable[[Any], None]) -> None:
    print(result.model_dump_json(indent=2)) if as_json else printer(result)
