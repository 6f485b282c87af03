"""Everything that a report says about a team's play."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from teamlens.analysis.advice import headline, next_steps
from teamlens.analysis.convergence import Convergence, convergence
from teamlens.analysis.diagnose_log import diagnose_log
from teamlens.analysis.diagnose_policy import diagnose_sitting
from teamlens.analysis.diagnosis import Diagnosis
from teamlens.analysis.explain.explanation import Explanation, Plots
from teamlens.analysis.explain.sources import explain_log, explain_sitting
from teamlens.analysis.games.dynamics import Portrait, portraits_of
from teamlens.analysis.logs.reader import Log
from teamlens.analysis.profiles import position_heatmaps
from teamlens.analysis.sitting import open_sitting, recording_seconds
from teamlens.core.arrays import Array
from teamlens.core.env import Episodes
from teamlens.core.machine import release_memory
from teamlens.runs.allowance import Allowance
from teamlens.runs.entrants import Entrant
from teamlens.runs.evaluation import Evaluated
from teamlens.runs.scores import Evaluation
from teamlens.runs.wording import MOST_LISTED_SEEDS

_SUCCESS_SHARE = 0.9
_EXPLAINED_PER_DIAGNOSED = 5
_EXPLAINING_SHARE = 0.25


@dataclass(frozen=True)
class Success:
    returns: Array
    threshold: float
    basis: str
    given: bool = False

    @property
    def share(self) -> float:
        return float((self.returns >= self.threshold).mean())


@dataclass(frozen=True)
class Overview:
    diagnosis: Diagnosis
    explanation: Explanation
    shap_plots: Plots
    heatmaps: dict[str, Any] | None
    success: Success | None
    outcomes: dict[str, float]
    evaluation: Evaluation | None = None
    convergence: dict[str, dict[int, Convergence | None]] = field(default_factory=dict)
    """By team and seed, for the first few."""
    portraits: list[Portrait] = field(default_factory=list)

    @property
    def headline(self) -> str:
        return headline(self.diagnosis)

    @property
    def next_steps(self) -> list[str]:
        return next_steps(self.diagnosis, self.explanation, self.evaluation)


def overview_of_log(log: Log, threshold: float | None) -> Overview:
    play, success, outcomes = log.play, None, {}
    if play.reward is not None:
        returns = play.totals(play.reward).sum(axis=0)
        success = _success(returns, threshold, float(returns.mean()), "the mean return")
    if play.outcome is not None:
        shares = np.bincount(play.outcome, minlength=len(play.outcomes)) / play.episodes
        outcomes = dict(zip(play.outcomes, shares.tolist(), strict=True))
    return Overview(
        diagnose_log(log), *explain_log(log), position_heatmaps(play), success, outcomes
    )


def overview_of_team(
    entrant: Entrant,
    evaluated: Evaluated,
    team: str | None,
    episodes: Episodes,
    allowance: Allowance,
    threshold: float | None,
    command: str,
) -> Overview:
    release_memory()
    sitting = open_sitting(entrant, team, episodes, recording_seconds(entrant, allowance))
    wanted = _EXPLAINED_PER_DIAGNOSED * len(episodes)
    release_memory()
    explained = explain_sitting(sitting, wanted, _EXPLAINING_SHARE * allowance.left)
    release_memory()
    diagnosis = diagnose_sitting(sitting, allowance, None, command)
    release_memory()
    arena, evaluation = sitting.arena, evaluated.evaluation
    returns = np.concatenate(
        [each.returns[:, arena.team].sum(axis=1) for each in evaluated.totals.values()]
    )
    means = {
        name: scores.teams[arena.team_name].mean for name, scores in evaluation.baselines.items()
    }
    best = max(means, key=lambda name: means[name])
    if best == "random":
        usual = (
            float(np.quantile(arena.random_returns, 0.95)),
            "what a random team reaches once in 20",
        )
    else:
        level = means["random"] + _SUCCESS_SHARE * (means[best] - means["random"])
        usual = level, f"{_SUCCESS_SHARE:.0%} of the way from random to {best}"
    success = _success(returns, threshold, *usual)
    heatmaps = position_heatmaps(sitting.play, arena.spec)
    saved = entrant.run.checkpoints if entrant.run else {}
    settled = {
        name: {
            seed: convergence(each.curve, name)
            for seed, each in islice(saved.items(), MOST_LISTED_SEEDS)
        }
        for name in evaluation.teams
    }
    return Overview(
        diagnosis,
        *explained,
        heatmaps,
        success,
        evaluation.outcomes,
        evaluation,
        settled,
        portraits_of(entrant),
    )


def _success(returns: Array, chosen: float | None, usual: float, basis: str) -> Success:
    return (
        Success(returns, usual, basis)
        if chosen is None
        else Success(returns, chosen, "the one you gave", True)
    )
