"""`study`, `compare` and `tune`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import teamlens
from teamlens.api.defaults import BUDGET, EPISODES, TRIALS
from teamlens.cli.options import (
    Assignments,
    Budget,
    Config,
    EnvArgument,
    EpisodeSeed,
    FirstSeed,
    Jobs,
    Json,
    LearnerOption,
    NoReport,
    Ray,
    Seconds,
    Steps,
    Team,
    TensorBoard,
    Workers,
    pairs_from,
)
from teamlens.cli.terminal import print_table, say, show

if TYPE_CHECKING:
    from teamlens.studies.compare.results import Comparison


def study(
    envs: Annotated[
        list[str] | None,
        Argument(metavar="ENV", help="Environments as for `train`, or one study's TOML file."),
    ] = None,
    algo: Annotated[
        str | None, Option(help="Learners to try, with commas. a+b gives each seat its own.")
    ] = None,
    grid: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="Values to try for a setting. Repeatable.")
    ] = None,
    seconds: Seconds = None,
    steps: Steps = None,
    seed: Annotated[int | None, Option(help="The first seed. Default: 0.")] = None,
    seeds: Annotated[int | None, Option(help="Seeds for each run. Default: 5.")] = None,
    assignments: Assignments = None,
    config: Annotated[
        Path | None, Option(help="A TOML file of keys, the study and its grid.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The study's folder, new or to go on with. Default: one in runs/.")
    ] = None,
    jobs: Jobs = None,
    workers: Workers = None,
    ray: Ray = None,
    tensorboard: TensorBoard = False,
    no_report: NoReport = False,
) -> None:
    """Train several seeds of every environment, learner and setting, and compare them."""
    done = teamlens.study(
        envs or None,
        algo,
        grid=pairs_from(grid, "--grid", adds_up=True),
        seconds=seconds,
        steps=steps,
        seed=seed,
        seeds=seeds,
        settings=pairs_from(assignments, "--set"),
        config=config,
        out=out,
        jobs=jobs,
        workers=workers,
        ray=ray,
        tensorboard=tensorboard,
        report=not no_report,
    )
    print_study(done)


def compare(
    runs: Annotated[list[str], Argument(metavar="RUN", help="Runs, RUN/seed-K or studies.")],
    team: Team = None,
    episodes: Annotated[
        int | None, Option(help=f"For each seed. Default: {EPISODES}, within the budget.")
    ] = None,
    seed: EpisodeSeed = 0,
    budget: Budget = BUDGET,
    out: Annotated[
        Path | None, Option(help="The report's folder. Default: in the study, or new in runs/.")
    ] = None,
    no_report: Annotated[
        bool, Option("--no-report", help="Skip the diagnostics, and write nothing.")
    ] = False,
    env: Annotated[str | None, Option(help="The runs' own environments, with commas.")] = None,
    algo: Annotated[str | None, Option(help="The runs' own learners, with commas.")] = None,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Test which runs differ, over seeds, and write a report with tables and figures."""
    comparison = teamlens.compare(
        runs,
        team=team,
        episodes=episodes,
        seed=seed,
        budget=budget,
        out=out,
        report=not no_report,
        env=env,
        algo=algo,
        workers=workers,
    )
    show(comparison, json, _print_comparison)


def tune(
    env: EnvArgument,
    algo: LearnerOption = None,
    trials: Annotated[int, Option(help="How many to have in all.")] = TRIALS,
    seconds: Annotated[float | None, Option(help="A trial's budget, in seconds.")] = None,
    steps: Annotated[float | None, Option(help="A trial's budget, in environment steps.")] = None,
    seed: FirstSeed = 0,
    seeds: Annotated[
        int | None,
        Option(help="Seeds for each trial. Default: 1, or in a classical game up to 20."),
    ] = None,
    search: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUES", help="LOW..HIGH or A,B,C to try for a setting. Repeatable."),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="KEY", help="A setting not to vary. Repeatable.")
    ] = None,
    team: Team = None,
    assignments: Assignments = None,
    config: Config = None,
    out: Annotated[
        Path | None,
        Option(help="The search's folder, new or to go on with. Default: one in runs/."),
    ] = None,
    jobs: Jobs = None,
    workers: Workers = None,
    ray: Ray = None,
    json: Json = False,
) -> None:
    """Search a learner's settings, and write the winner as a file for `train --config`."""
    tuning = teamlens.tune(
        env,
        algo,
        trials=trials,
        seconds=seconds,
        steps=steps,
        seed=seed,
        seeds=seeds,
        search=pairs_from(search, "--search", adds_up=True),
        keep=",".join(keep or ()),
        team=team,
        settings=pairs_from(assignments, "--set"),
        config=config,
        out=out,
        jobs=jobs,
        workers=workers,
        ray=ray,
    )
    if json:
        return print(tuning.model_dump_json(indent=2))
    print_table(*tuning.table, numeric=True)
    for sentence in tuning.sentences:
        say(sentence)
    words = ["teamlens", "train", env, *["--algo", algo or ""] * bool(algo), "--config"]
    return print("Next:", shlex.join([*words, tuning.config.as_posix()]))


def print_study(done: "teamlens.Study") -> None:
    if done.comparison:
        _print_comparison(done.comparison)
    print("Study:", done.path)
    for name, cause in done.failures.items():
        print(f"Failed: {name}: {cause}", file=sys.stderr)
    if done.failures:
        raise Exit(1)


def _print_comparison(comparison: "Comparison") -> None:
    from teamlens.studies.compare.tables import main_tables

    for table in main_tables(comparison):
        say(table.caption)
        print_table(*table.cells, tight=True)
    for sentence in (*comparison.notes, *comparison.conclusions):
        say(sentence)
    if comparison.report:
        print("Report:", comparison.report)
