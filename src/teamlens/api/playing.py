"""`evaluate`, `load` and `parallel_env`."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from teamlens.api.defaults import BUDGET, EPISODES
from teamlens.core.errors import TeamlensError
from teamlens.core.files import user_path
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.request import EnvLike
from teamlens.runs.allowance import Allowance
from teamlens.runs.entrants import TeamLike, resolve_team
from teamlens.runs.evaluation import (
    available_episodes,
    check_size,
    evaluate_entrant,
    fit_to_budget,
    fresh_episodes,
)
from teamlens.runs.opening import open_seed
from teamlens.runs.recipes import EnvRecipe, LearnerLike
from teamlens.runs.scores import Evaluation
from teamlens.runs.setup import Setup
from teamlens.runs.team import Team

if TYPE_CHECKING:
    from teamlens.envs.parallel import PettingZooView


@closing_workers()
def evaluate(
    subject: TeamLike,
    env: EnvLike | None = None,
    *,
    team: str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    log: str | PathLike[str] | None = None,
    budget: float = BUDGET,
    algo: LearnerLike | None = None,
    workers: int | None = None,
) -> Evaluation:
    """Score a team on episodes that training never saw. A run is set beside the baselines.

    Args:
        subject: A run, one seed of it (`RUN/seed-3`), or with `env` a script or a callable.
        env: As for `train`. A run knows its own, unless that was your own code.
        team: Whose backtest, where a market has several traders. The default is the first.
        episodes: How many for each seed and baseline. The default is 200, within `budget`.
        seed: Chooses the episodes.
        settings: Changes to the environment, such as `{"env.spawn_delay": 6}`.
        log: A .parquet, .csv or .jsonl file to write, with one row per decision.
        budget: The seconds to keep within, unless `episodes` is given.
        algo: The class of a run's learner, if that was your own.
        workers: As for `train`.
    """
    allowance, wanted = Allowance(budget), EPISODES if episodes is None else episodes
    chosen = fresh_episodes(seed, wanted)
    entrant = resolve_team(subject, Setup(env, settings, algo, workers))
    team, chosen = entrant.team_named(team), available_episodes(entrant, chosen)
    check_size(entrant, chosen)
    if episodes is None:
        chosen = fit_to_budget(
            entrant, chosen, allowance.left / (1 + bool(log) + 2 * entrant.is_trader)
        )
    if log is not None:
        from teamlens.runs.log_file import write_log

        write_log(entrant, chosen, user_path(log))
    is_script = entrant.run is None and not entrant.env.blueprint.one_at_a_time
    evaluation = evaluate_entrant(entrant, chosen, wanted, with_baselines=not is_script).evaluation
    if not entrant.is_trader:
        return evaluation
    from teamlens.analysis.market.backtest import Desk
    from teamlens.api.trading import with_backtest

    return with_backtest(evaluation, Desk(entrant, team, chosen))


def load(
    run: str | PathLike[str], *, seed: int | None = None, algo: LearnerLike | None = None
) -> Team:
    """A trained team, which needs no environment. `seed` picks one, by default the first."""
    manifest, chosen, weights = open_seed(run, seed, algo)
    return Team(manifest.policy(weights), manifest.spec, chosen)


@closing_workers()
def parallel_env(
    name: EnvLike, *, render_mode: str | None = None, **settings: Any
) -> "PettingZooView":
    """A built-in environment as a PettingZoo `ParallelEnv`, with its settings as keywords."""
    from teamlens.envs.parallel import PettingZooView

    recipe = EnvRecipe.checked(name, settings, prefix="")
    if recipe.spec.step_cost:
        raise TeamlensError(f"{recipe.name} is not a compiled environment. Make it in its own way.")
    return PettingZooView(recipe.name, recipe.build(1), render_mode)
