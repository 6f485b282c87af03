"""One number for each seed, by which runs and trials are ranked."""

from collections.abc import Sequence

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.env import Episodes, PolicyMaker
from teamlens.core.spec import Spec
from teamlens.runs.evaluation import against, rival_teams
from teamlens.runs.playing import play_episodes
from teamlens.runs.recipes import EnvRecipe


def meets_baselines(spec: Spec) -> bool:
    """Where one side's gain may be the other's loss, self-play says nothing of strength."""
    return bool(rival_teams(spec)) and spec.stakes in ("zero-sum", None)


def episode_scores(recipe: EnvRecipe, policy: PolicyMaker, team: str, episodes: Episodes) -> Array:
    spec = recipe.spec
    lineups: Sequence[PolicyMaker] = [policy]
    if meets_baselines(spec):
        lineups = [
            against(policy, each, spec, team) for each in recipe.blueprint.baselines.values()
        ]
    played = (play_episodes(recipe, each, episodes) for each in lineups)
    scores: Array = np.mean([each.team_returns(spec)[team] for each in played], axis=0)
    return scores


def score_meaning(recipe: EnvRecipe, team: str) -> str:
    opponents = f" against {', '.join(recipe.blueprint.baselines)}" * meets_baselines(recipe.spec)
    return f"mean return{f' of {team}' * (len(recipe.spec.teams) > 1)}{opponents}"
