"""One number for each seed, by which runs and trials are ranked."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.env import Episodes, PolicyMaker
from teamlens.core.spec import Spec
from teamlens.runs.evaluation import against, rival_teams
from teamlens.runs.playing import decisions, play_episodes
from teamlens.runs.recipes import EnvRecipe

_PLAYS_OF_A_HISTORY = 50


def meets_baselines(spec: Spec) -> bool:
    """Where one side's gain may be the other's loss, self-play says nothing of strength."""
    return bool(rival_teams(spec)) and spec.stakes in ("zero-sum", None)


def episode_scores(recipe: EnvRecipe, policy: PolicyMaker, team: str, episodes: Episodes) -> Array:
    spec = recipe.spec
    if _is_exact(spec):
        return np.array([_worst_case(recipe, policy, spec.teams[team][0], episodes)])
    lineups: Sequence[PolicyMaker] = [policy]
    if meets_baselines(spec):
        lineups = [
            against(policy, each, spec, team) for each in recipe.blueprint.baselines.values()
        ]
    # A history has few episodes, and one play of them is mostly the luck of the draws.
    draws = _PLAYS_OF_A_HISTORY if spec.history else 1
    played = (play_episodes(recipe, e, episodes.part(0, draws * len(episodes))) for e in lineups)
    returns = np.array([each.team_returns(spec)[team] for each in played])
    scores: Array = returns.reshape(-1, len(episodes)).mean(axis=0)
    return scores


def score_meaning(recipe: EnvRecipe, team: str) -> str:
    spec = recipe.spec
    whose = f"mean return{f' of {team}' * (len(spec.teams) > 1)}"
    if _is_exact(spec):
        return f"{whose} against a best response"
    opponents = f" against {', '.join(recipe.blueprint.baselines)}" * meets_baselines(spec)
    return whose + opponents + " per test period" * bool(spec.history)


def scored_episodes(spec: Spec, episodes: Episodes) -> int:
    """0 where the score does not come from fresh episodes."""
    return 0 if _is_exact(spec) or spec.history else len(episodes)


def _is_exact(spec: Spec) -> bool:
    """In such a game, every strategy may do alike against the baselines."""
    return bool(spec.payoffs) and spec.stakes == "zero-sum" and len(spec.agents) == 2


def _worst_case(recipe: EnvRecipe, policy: PolicyMaker, seat: int, episodes: Episodes) -> float:
    spec = recipe.spec
    with closing(recipe.build(1)) as env:
        decision = next(decisions(env, policy(env), episodes))
    chances = decision.probabilities[0, seat, : spec.sizes[seat]].astype(float)
    payoffs = np.moveaxis(np.reshape(spec.payoffs, (2, *spec.sizes))[seat], seat, 0)
    return float((chances @ payoffs).min().round(6))
