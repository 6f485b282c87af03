"""The commands for one run or game. Each calls the Python function of the same name."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import teamlens
from teamlens.api.defaults import BUDGET, EPISODES
from teamlens.cli import catalog, printing, study_commands
from teamlens.cli.findings import print_diagnosis
from teamlens.cli.options import (
    AlgoOption,
    Assignments,
    Budget,
    Config,
    EnvArgument,
    EnvOption,
    EpisodeSeed,
    FirstSeed,
    Jobs,
    Json,
    LearnerOption,
    NoReport,
    Ray,
    RunArgument,
    Seconds,
    Steps,
    TeamArgument,
    TensorBoard,
    Workers,
    pairs_from,
)
from teamlens.cli.terminal import show


def _print_run(run: "teamlens.Run") -> None:
    if run.evaluation:
        printing.print_evaluation(run.evaluation)
    if run.diagnosis:
        print_diagnosis(run.diagnosis, brief=True)
    print("Run:", run.path)
    if run.report:
        print("Report:", run.report)


def train(
    env: EnvArgument,
    algo: LearnerOption = None,
    seconds: Seconds = None,
    steps: Steps = None,
    seed: FirstSeed = 0,
    seeds: Annotated[int, Option(help="How many seeds to train, into one folder.")] = 1,
    assignments: Assignments = None,
    config: Config = None,
    out: Annotated[Path | None, Option(help="The run folder. Default: a new one in runs/.")] = None,
    jobs: Jobs = None,
    workers: Workers = None,
    ray: Ray = None,
    tensorboard: TensorBoard = False,
    no_report: NoReport = False,
) -> None:
    """Train a team, evaluate and diagnose it, and write a report."""
    run = teamlens.train(
        env,
        algo,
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
    _print_run(run)


def resume(
    run: RunArgument,
    env: EnvOption = None,
    algo: AlgoOption = None,
    seconds: Annotated[float | None, Option(help="Train each seed this many seconds more.")] = None,
    steps: Annotated[float | None, Option(help="Train each seed this many steps more.")] = None,
    jobs: Jobs = None,
    workers: Workers = None,
    ray: Ray = None,
    tensorboard: TensorBoard = False,
    no_report: NoReport = False,
) -> None:
    """Finish a run or a study, or extend it by a new budget."""
    resumed = teamlens.resume(
        run,
        env=env,
        algo=algo,
        workers=workers,
        seconds=seconds,
        steps=steps,
        jobs=jobs,
        ray=ray,
        tensorboard=tensorboard,
        report=not no_report,
    )
    _print_run(resumed) if isinstance(resumed, teamlens.Run) else study_commands.print_study(
        resumed
    )


def evaluate(
    subject: TeamArgument,
    env: EnvOption = None,
    team: Annotated[
        str | None, Option(help="Whose backtest, where a market has several traders.")
    ] = None,
    episodes: Annotated[
        int | None,
        Option(help=f"For each seed and baseline. Default: {EPISODES}, within the budget."),
    ] = None,
    seed: EpisodeSeed = 0,
    assignments: Assignments = None,
    log: Annotated[
        Path | None, Option(help="Write each decision to a .parquet, .csv or .jsonl file.")
    ] = None,
    budget: Budget = BUDGET,
    algo: AlgoOption = None,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Score a team on fresh episodes, beside the baselines."""
    settings = pairs_from(assignments, "--set")
    result = teamlens.evaluate(
        subject,
        env,
        team=team,
        episodes=episodes,
        seed=seed,
        settings=settings,
        log=log,
        budget=budget,
        algo=algo,
        workers=workers,
    )
    show(result, json, printing.print_evaluation)


def watch(
    team: TeamArgument,
    env: EnvOption = None,
    gif: Annotated[Path | None, Option(help="Write a GIF in place of opening the browser.")] = None,
    episode: Annotated[int, Option(help="Which of the evaluation's episodes to play.")] = 0,
    seed: EpisodeSeed = 0,
    assignments: Assignments = None,
    algo: AlgoOption = None,
    workers: Workers = None,
) -> None:
    """Replay one episode."""
    settings = pairs_from(assignments, "--set")
    replay = teamlens.watch(
        team,
        env,
        gif=gif,
        episode=episode,
        seed=seed,
        settings=settings,
        algo=algo,
        workers=workers,
    )
    print("Replay:", replay)


def check(
    env: EnvArgument,
    assignments: Assignments = None,
    config: Config = None,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Show an environment's spaces, teams, speed, memory and faults."""
    settings = pairs_from(assignments, "--set")
    checkup = teamlens.check(env, settings=settings, config=config, workers=workers)
    show(checkup, json, printing.print_checkup)


def solve(
    game: Annotated[
        str,
        Argument(
            metavar="GAME", help="A classical game, a .nfg file, or `pursuit` on a small map."
        ),
    ],
    assignments: Assignments = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Work out a game's equilibria and value exactly."""
    from teamlens.cli import games
    from teamlens.solvers.value_iteration import Solution

    solution = teamlens.solve(game, settings=pairs_from(assignments, "--set"), config=config)
    has_goal = isinstance(solution, Solution)
    show(solution, json, games.print_goal_solution if has_goal else games.print_game_solution)


def tournament(
    game: Annotated[
        str, Argument(metavar="GAME", help="As for `train`, with two teams or agents.")
    ],
    algo: Annotated[
        str | None, Option(help="Learners, with commas. Default: all classical ones that fit.")
    ] = None,
    steps: Steps = None,
    seed: FirstSeed = 0,
    seeds: Annotated[int, Option(help="How many seeds play each match.")] = 10,
    assignments: Assignments = None,
    config: Config = None,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Train every learner against every other, and rank them."""
    from teamlens.cli import games

    settings = pairs_from(assignments, "--set")
    result = teamlens.tournament(
        game,
        algo,
        steps=steps,
        seed=seed,
        seeds=seeds,
        settings=settings,
        config=config,
        workers=workers,
    )
    show(result, json, games.print_tournament)


def list_names(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="An environment, a learner or `spec`.")
    ] = None,
) -> None:
    """List the environments and learners; or one's settings, and the learners that fit a game."""
    if name is None:
        catalog.print_catalog(teamlens.list())
    else:
        catalog.print_listing(*teamlens.list(name))
