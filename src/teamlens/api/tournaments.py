"""`tournament`."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.request import EnvLike
from teamlens.reports.progress_bar import ProgressBar
from teamlens.runs.keys import TRAINING, gather_keys
from teamlens.runs.recipes import EnvRecipe, LearnerLike, each_learner
from teamlens.runs.training import parse_budget
from teamlens.studies.tournament import Tournament, play_tournament


@closing_workers()
def tournament(
    game: EnvLike,
    algo: LearnerLike | None = None,
    *,
    steps: float | None = None,
    seed: int = 0,
    seeds: int = 10,
    settings: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> Tournament:
    """Train every learner against every other, and itself, in both seats of a two-sided game.

    Args:
        algo: The learners, as a list or with commas. By default, all classical ones that fit.
        steps: Of each match and seed.
        settings: A key such as `algo.fmq.weight` holds for that learner alone.

    The other arguments are those of `train`.
    """
    keys = gather_keys(settings, TRAINING, config)
    recipe = EnvRecipe.checked(game, keys["env"], facts=keys["spec"], workers=workers)
    learners, tell = each_learner(algo) if algo else None, ProgressBar(progress).say
    return play_tournament(
        recipe, learners, keys["algo"], parse_budget(None, steps), seed, seeds, tell
    )
