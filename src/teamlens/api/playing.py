"""`evaluate`, `load` and `parallel_env`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from teamlens.api.defaults import EPISODES
from teamlens.runs.entrants import (
    known_seed,
    open_seeds,
    read_checkpoints,
    resolve_team,
    trained_policy,
)
from teamlens.runs.evaluation import check_size, evaluate_entrant, fresh_episodes
from teamlens.runs.keys import gather_keys
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.scores import Evaluation
from teamlens.runs.team import Team

if TYPE_CHECKING:
    from teamlens.envs.parallel import PettingZooView


def evaluate(
    team: str | PathLike[str],
    env: str | None = None,
    *,
    episodes: int = EPISODES,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    log: str | PathLike[str] | None = None,
) -> Evaluation:
    """Score a team on episodes that training never saw. A run is set beside the baselines.

    Args:
        team: A run, one seed of it (`RUN/seed-3`), or with `env` a script such as "random".
        env: An environment's name. A run knows its own.
        episodes: How many to play, for each training seed and each baseline.
        seed: Chooses the episodes.
        settings: Changes to the environment, such as `{"env.spawn_delay": 6}`.
        log: A .parquet, .csv or .jsonl file to write, with one row per decision.
    """
    chosen = fresh_episodes(seed, episodes)
    entrant = resolve_team(team, env, gather_keys(settings, ["env"])["env"])
    check_size(entrant, chosen)
    if log is not None:
        from teamlens.runs.log_file import write_log

        write_log(entrant, chosen, Path(log))
    return evaluate_entrant(entrant, chosen).evaluation


def load(run: str | PathLike[str], *, seed: int | None = None) -> Team:
    """A trained team, which needs no environment. `seed` picks one, by default the first."""
    folder, seeds = open_seeds(Path(run))
    chosen = seeds[0] if seed is None else known_seed(folder, seed)
    checkpoint = read_checkpoints(folder, [chosen])[chosen]
    return Team(trained_policy(folder, checkpoint), folder.manifest.spec, chosen)


def parallel_env(name: str, *, render_mode: str | None = None, **settings: Any) -> "PettingZooView":
    """A built-in environment as a PettingZoo `ParallelEnv`, with its settings as keywords."""
    from teamlens.envs.parallel import PettingZooView

    return PettingZooView(name, EnvRecipe.checked(name, settings, prefix="").build(1), render_mode)
