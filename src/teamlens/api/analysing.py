"""`diagnose` and `explain`."""

import shlex
from collections.abc import Mapping
from os import PathLike
from typing import Any

from teamlens.analysis.diagnose_log import diagnose_log
from teamlens.analysis.diagnose_policy import diagnose_sitting
from teamlens.analysis.diagnosis import Diagnosis, undiagnosable
from teamlens.analysis.explain.explanation import Explanation
from teamlens.analysis.explain.sources import explain_log, explain_sitting
from teamlens.analysis.findings import LEAST_EPISODES
from teamlens.analysis.logs.options import LogOptions
from teamlens.analysis.logs.reader import Log, log_files, read_log
from teamlens.analysis.questions.exploitability import Search
from teamlens.analysis.sitting import open_sitting, recording_seconds
from teamlens.api.defaults import BUDGET, EPISODES, EXPLAINED_EPISODES
from teamlens.core.code import name_for
from teamlens.core.env import Episodes
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.files import user_path
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.opening import is_trusted
from teamlens.envs.request import EnvLike
from teamlens.runs.allowance import Allowance
from teamlens.runs.entrants import Entrant, TeamLike, resolve_team
from teamlens.runs.evaluation import available_episodes, fit_to_budget, fresh_episodes
from teamlens.runs.folder import MANIFEST
from teamlens.runs.opening import is_one_seed
from teamlens.runs.recipes import LearnerLike
from teamlens.runs.setup import Setup
from teamlens.runs.training import parse_budget, plan_run

_SLOWEST_COMPILED_STEP_SECONDS = 1e-4


@closing_workers()
def diagnose(
    subject: TeamLike,
    env: EnvLike | None = None,
    *,
    team: str | None = None,
    episodes: int = EPISODES,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    budget: float = BUDGET,
    exploit: bool = False,
    exploit_steps: float | None = None,
    algo: LearnerLike | None = None,
    workers: int | None = None,
    **log_options: Any,
) -> Diagnosis:
    """Test whether a team coordinates, and who carries it.

    Args:
        subject: A run, a log, or with `env` a script's name or a callable policy.
        env: As for `train`. A run knows its own, unless that was your own code.
        team: Which team, where there are several. The default is the first.
        episodes: How many each test plays, if the budget allows.
        seed: Chooses the episodes.
        settings: Changes to the environment.
        budget: The seconds to keep within, apart from `exploit`.
        exploit: Whether to train challengers against each side.
        exploit_steps: How long each challenger trains. The default is as long as the team did.
        algo: The class of a run's learner, if that was your own.
        workers: As for `train`.
        log_options: For a log: the fields of `LogOptions`, such as `columns` and `time`.
    """
    if log := open_if_log(subject, Setup(env, settings, algo), team, log_options):
        if exploit or exploit_steps:
            raise TeamlensError("A challenger cannot train against a log. Leave out --exploit.")
        return diagnose_log(log)
    allowance, chosen = Allowance(budget), enough_episodes(seed, episodes)
    setup = Setup(env, settings, algo, workers)
    entrant = resolve_team(subject, setup)
    if entrant.env.spec.history:
        return undiagnosable(entrant.name, entrant.team_named(team))
    search = _search(entrant, exploit_steps) if exploit or exploit_steps else None
    sitting = open_sitting(entrant, team, chosen, recording_seconds(entrant, allowance))
    return diagnose_sitting(
        sitting, allowance, search, diagnose_command(entrant, team, chosen, setup)
    )


@closing_workers()
def explain(
    subject: TeamLike,
    env: EnvLike | None = None,
    *,
    team: str | None = None,
    episodes: int = EXPLAINED_EPISODES,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    budget: float = BUDGET,
    algo: LearnerLike | None = None,
    workers: int | None = None,
    **log_options: Any,
) -> Explanation:
    """Find what predicts how episodes end, or a trader's position. Arguments as for `diagnose`."""
    if log := open_if_log(subject, Setup(env, settings, algo), team, log_options):
        return explain_log(log)[0]
    allowance, chosen = Allowance(budget), enough_episodes(seed, episodes)
    entrant = resolve_team(subject, Setup(env, settings, algo, workers))
    if entrant.is_trader:
        from teamlens.analysis.market.backtest import Desk
        from teamlens.analysis.market.drivers import explain_positions

        affordable = fit_to_budget(entrant, chosen.part(0, min(episodes, EPISODES)), budget)
        return explain_positions(
            Desk(entrant.first(1), team, available_episodes(entrant, affordable))
        )[0]
    sitting = open_sitting(
        entrant, team, chosen.part(0, min(episodes, EPISODES)), allowance.left / 4
    )
    return explain_sitting(sitting, episodes, allowance.left)[0]


def open_if_log(
    subject: TeamLike, setup: Setup, team: str | None, options: Mapping[str, Any]
) -> Log | None:
    usual = vars(LogOptions())
    for name in options.keys() - usual.keys():
        raise unknown("argument", name, [*usual, "episodes", "seed", "settings", "budget", "team"])
    reading = LogOptions(**options)
    path = user_path(subject) if isinstance(subject, str | PathLike) else None
    is_run = path and ((path / MANIFEST).exists() or is_one_seed(path))
    if path and not is_run and log_files(path):
        given = {"--env": setup.env is not None, "--set": setup.settings, "--algo": setup.algo}
        for flag in filter(given.get, given):
            raise TeamlensError(
                f"{path} is a log, which is read without an environment. Leave out {flag}."
            )
        return read_log(path, reading, team)
    for name in (name for name, value in vars(reading).items() if value != usual[name]):
        flag = name.replace("_", "-").replace("columns", "column")
        raise TeamlensError(f"--{flag} is for logs only.")
    return None


def enough_episodes(seed: int, count: int) -> Episodes:
    if count < LEAST_EPISODES:
        raise TeamlensError(
            f"episodes cannot be {count}: the tests need at least {LEAST_EPISODES}."
        )
    return fresh_episodes(seed, count)


def diagnose_command(entrant: Entrant, team: str | None, episodes: Episodes, setup: Setup) -> str:
    own_env = entrant.run and entrant.run.folder.manifest.env.name == entrant.env.name
    flags = {
        "--env": not (own_env and is_trusted(entrant.env.name)) and entrant.env.name,
        "--algo": setup.algo and ":" in name_for(setup.algo) and name_for(setup.algo),
        "--team": team,
        "--episodes": len(episodes) != EPISODES and len(episodes),
        "--seed": episodes.seed,
    }
    words = [word for flag, value in flags.items() if value for word in (flag, str(value))]
    words += [
        f"--set={section}.{key}={value}"
        for section, keys in setup.keys.items()
        for key, value in keys.items()
    ]
    return shlex.join(["teamlens", "diagnose", entrant.name, *words])


def _search(entrant: Entrant, steps: float | None) -> Search:
    asked = parse_budget(None, steps)
    if entrant.run:
        manifest, usual = (
            entrant.run.folder.manifest,
            max(p.steps for p in entrant.run.positions.values()),
        )
    else:
        manifest = plan_run(entrant.env, None, {}, None, 0, 1)
        budget, step_cost = (
            manifest.budgets[0],
            entrant.env.spec.step_cost or _SLOWEST_COMPILED_STEP_SECONDS,
        )
        usual = budget.steps or round((budget.seconds or 0) / step_cost)
    if entrant.env.blueprint.one_at_a_time:
        manifest = manifest.model_copy(update={"lanes": 1})
    return Search(manifest, (asked and asked.steps) or usual)
