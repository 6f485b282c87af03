"""Results as tables in the terminal."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from teamlens.reports.wording import contenders, estimate_text, interval_note, number, setting_text

if TYPE_CHECKING:
    from teamlens.api.catalog import Listing
    from teamlens.api.training import Run
    from teamlens.runs.scores import Evaluation


def print_run(run: "Run") -> None:
    if run.evaluation:
        print_evaluation(run.evaluation)
    print("Run:", run.path)
    if run.report:
        print("Report:", run.report)


def print_evaluation(evaluation: "Evaluation") -> None:
    columns = contenders(evaluation)
    every = columns.values()
    rows = [
        *(
            [f"team {team}", *(estimate_text(each.teams[team]) for each in every)]
            for team in evaluation.teams
        ),
        *(
            [f"  {agent}", *(estimate_text(each.agents[agent]) for each in every)]
            for agent in evaluation.agents
        ),
        *(
            [name, *(f"{each.outcomes[name]:.1%}" for each in every)]
            for name in evaluation.outcomes
        ),
        ["steps per episode", *(number(each.steps / each.episodes) for each in every)],
    ]
    print(f"Return per episode of {evaluation.env}. {interval_note(evaluation)}")
    _print_table(["", *columns], rows, numeric=True)
    if len(evaluation.seeds) > 1:
        seeds = (
            [str(seed), f"{each.trained_steps:,}", *map(estimate_text, each.teams.values())]
            for seed, each in evaluation.seeds.items()
        )
        _print_table(["seed", "steps trained", *evaluation.teams], seeds, numeric=True)


def print_listings(listings: Sequence["Listing"], with_settings: bool) -> None:
    if not with_settings:
        _print_table(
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
        _print_table(["key", "default", "allowed", ""], rows)


def _print_table(titles: list[str], rows: Iterable[list[str]], numeric: bool = False) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for index, title in enumerate(titles):
        justify = "right" if numeric and index else "left"
        table.add_column(title, justify=justify, no_wrap=not index, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)
