"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

from teamlens.core.errors import TeamlensError

RunArgument = Annotated[str, Argument(metavar="RUN", help="A run folder.")]
TeamArgument = Annotated[
    str,
    Argument(
        metavar="TEAM", help="A run folder, RUN/seed-K, or with --env a script such as `random`."
    ),
]
EnvOption = Annotated[str | None, Option(help="The environment. A run knows its own.")]
Seconds = Annotated[float | None, Option(help="Budget per seed, in seconds of learning.")]
Steps = Annotated[float | None, Option(help="Budget per seed, in environment steps, such as 5e6.")]
Episodes = Annotated[int, Option(help="Episodes for each training seed and each baseline.")]
EpisodeSeed = Annotated[int, Option(help="Chooses the episodes.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting; see `teamlens list NAME`. Repeatable."),
]
NoReport = Annotated[bool, Option("--no-report", help="Skip the evaluation and the report.")]


def settings_from(assignments: list[str] | None) -> dict[str, str]:
    settings = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise TeamlensError(f"--set takes KEY=VALUE, and {assignment!r} has no '='.")
        settings[key] = value.strip()
    return settings
