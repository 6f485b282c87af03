"""Results as tables in the terminal."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from teamlens.runs.wording import contenders, interval_note, score_rows, seed_rows, setting_text

if TYPE_CHECKING:
    from teamlens.api.catalog import Listing
    from teamlens.runs.scores import Evaluation


def print_evaluation(evaluation: "Evaluation") -> None:
    print(f"Return per episode of {evaluation.env}. {interval_note(evaluation)}")
    print_table(["", *contenders(evaluation)], score_rows(evaluation), numeric=True)
    if len(evaluation.seeds) > 1:
        print_table(
            ["seed", "steps trained", *evaluation.teams], seed_rows(evaluation), numeric=True
        )


def print_listings(listings: Sequence["Listing"], with_settings: bool) -> None:
    if not with_settings:
        print_table(
            ["name", "kind", ""], ([each.name, each.kind, each.summary] for each in listings)
        )
        print("`teamlens list NAME` shows the settings of one.")
        return
    for listing in listings:
        print(f"{listing.name}: {listing.summary}")
        if listing.kind == "environment":
            print(f"Scripted policies: {', '.join(listing.scripts)}.")
            budget = f"{listing.default_steps:,} steps"
            print(f"Trains by default with {listing.default_learner} for {budget}.")
        rows = (
            [each.key, setting_text(each.default), each.allowed, each.description]
            for each in listing.settings
        )
        print_table(["key", "default", "allowed", ""], rows)


def print_table(titles: list[str], rows: Iterable[list[str]], numeric: bool = False) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for index, title in enumerate(titles):
        justify = "right" if numeric and index else "left"
        table.add_column(title, justify=justify, no_wrap=not index, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)
