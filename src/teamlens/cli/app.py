"""The commands, as `--help` lists them."""

from collections.abc import Callable
from typing import Annotated

from typer import Exit, Option, Typer

from teamlens.cli.analysis_commands import diagnose, explain, report
from teamlens.cli.commands import (
    check,
    evaluate,
    list_names,
    resume,
    solve,
    tournament,
    train,
    watch,
)
from teamlens.cli.export_command import export
from teamlens.cli.study_commands import compare, study, tune

_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Train": (train, resume, study, tune),
    "Inspect": (evaluate, watch, diagnose, explain, report, compare),
    "Classical games": (solve, tournament),
    "Tools": (check, list_names, export),
}

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for panel, commands in _PANELS.items():
    for command in commands:
        app.command("list" if command is list_names else None, rich_help_panel=panel)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("teamlens"))
        raise Exit


@app.callback()
def teamlens_command(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train teams of agents, and test whether they coordinate. Try `teamlens train kaz`."""
