"""Results as tables in the terminal."""

import textwrap
from collections.abc import Iterable
from itertools import accumulate, groupby
from shutil import get_terminal_size
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from teamlens.runs.wording import (
    contenders,
    count,
    further_tables,
    interval_note,
    number,
    score_rows,
)

if TYPE_CHECKING:
    from teamlens.analysis.market.backtest import Backtest
    from teamlens.runs.checkup import Checkup
    from teamlens.runs.scores import Evaluation


def print_evaluation(evaluation: "Evaluation") -> None:
    if backtest := getattr(evaluation, "backtest", None):
        return _print_backtest(backtest)
    print(f"Return per episode of {evaluation.env}. {interval_note(evaluation)}")
    print_table(["", *contenders(evaluation)], score_rows(evaluation), numeric=True)
    for titles, rows in further_tables(evaluation):
        print_table(titles, rows, numeric=True)
    return None


def _print_backtest(backtest: "Backtest") -> None:
    from teamlens.analysis.market import wording

    say(f"{wording.scope(backtest)} {wording.LEGEND}")
    print_table(*wording.contenders("", backtest.overall), numeric=True)
    parts = {"period": backtest.periods, "regime": backtest.regimes, "stress": backtest.stress}
    for title, contests in parts.items():
        if contests:
            print_table(*wording.parts(title, contests), numeric=True)
    adjustment = backtest.adjustment and f"Adjustment: {backtest.adjustment}"
    for text in filter(None, (wording.crowd_text(backtest), adjustment, *backtest.notes)):
        say(text)
    print()
    say(" ".join((backtest.edge.sentence, *backtest.edge.caveats)))


def print_checkup(checkup: "Checkup") -> None:
    print(f"{checkup.env}: {checkup.api}.")
    for _, alike in groupby(checkup.agents, lambda agent: agent.model_dump(exclude={"name"})):
        first, *others = alike
        print(f"\n{', '.join(each.name for each in (first, *others))}")
        for name, value in first.model_dump(exclude={"name"}).items():
            print(f"  {name:<12} {value or 'unknown'}")
    print()
    print(f"Layout: {', '.join(checkup.layout) or 'none'}.")
    print(f"Episodes are cut off after {checkup.time_limit:,} steps, if they last that long.")
    where = f" in {checkup.workers} worker processes" if checkup.workers else ""
    print(
        f"Speed: {count(checkup.steps_per_second)} steps/s of random play, with {checkup.lanes} "
        f"lanes{where}. Memory: {checkup.memory_bytes / 1e9:.2f} GB."
    )
    if checkup.episode_steps:
        returns = ", ".join(f"{t} {number(mean)}" for t, mean in checkup.random_returns.items())
        print(
            f"{checkup.episodes:,} episodes ended, after {checkup.episode_steps:.0f} steps on "
            f"average. Returns: {returns}."
        )
    for remark in checkup.remarks:
        print(f"- {remark}")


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
