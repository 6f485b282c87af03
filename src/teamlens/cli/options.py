"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from teamlens.core.errors import TeamlensError

RunArgument = Annotated[str, Argument(metavar="RUN", help="A run or a study.")]
TeamArgument = Annotated[
    str,
    Argument(
        metavar="TEAM", help="A run folder, RUN/seed-K, or with --env a script or `file.py:policy`."
    ),
]
EnvOption = Annotated[
    str | None, Option(help="The environment. A run knows its own, unless that is your code.")
]
EnvArgument = Annotated[
    str,
    Argument(
        metavar="ENV",
        help="A built-in, a PettingZoo id, gym:MODULE:ID, module:callable, file.py:callable or "
        "game.nfg.",
    ),
]
AlgoOption = Annotated[
    str | None, Option(help="file.py:Class, for a run that your own learner trained.")
]
LearnerOption = Annotated[
    str | None,
    Option(help="A learner or file.py:Class, or with commas one per seat. Default: as suits ENV."),
]
Team = Annotated[str | None, Option(help="Which team, where there are several.")]
Workers = Annotated[
    int | None,
    Option(help="Processes for a Python environment. Default: one per core; 0 stays in this one."),
]
Jobs = Annotated[int | None, Option(help="How many to train at once. Default: one per core.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="A Ray cluster to train on.")]
TensorBoard = Annotated[
    bool, Option("--tensorboard", help="Write the learning curves for TensorBoard too.")
]
FirstSeed = Annotated[int, Option(help="The first seed.")]
Config = Annotated[Path | None, Option(help="A TOML file of the keys that --set takes.")]
Seconds = Annotated[float | None, Option(help="Budget per seed, in seconds of learning.")]
Steps = Annotated[float | None, Option(help="Budget per seed, in environment steps, such as 5e6.")]
Budget = Annotated[float, Option(help="The seconds to keep within, by playing fewer episodes.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of text.")]
EpisodeSeed = Annotated[int, Option(help="Chooses the episodes.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting; see `teamlens list NAME`. Repeatable."),
]
NoReport = Annotated[bool, Option("--no-report", help="Skip the evaluation and the report.")]


def pairs_from(assignments: list[str] | None, flag: str, adds_up: bool = False) -> dict[str, str]:
    """With `adds_up`, a key that comes again gets further values."""
    pairs: dict[str, str] = {}
    for assignment in assignments or []:
        key, equals, value = map(str.strip, assignment.partition("="))
        if not equals:
            raise TeamlensError(f"{flag} takes KEY=VALUE, and {assignment!r} has no '='.")
        if pairs.setdefault(key, value) != value:
            if not adds_up:
                raise TeamlensError(f"{key} is given twice, as {pairs[key]} and as {value}.")
            pairs[key] += f",{value}"
    return pairs
