"""A round robin: every learner trains against every other, and itself, in both seats."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.code import name_for
from teamlens.core.errors import TeamlensError
from teamlens.core.intervals import Estimate, estimate_mean
from teamlens.core.learner import BoundLearner
from teamlens.core.plain import PlainData
from teamlens.core.spec import Spec
from teamlens.learners import LEARNERS
from teamlens.runs.manifest import Budget, Manifest
from teamlens.runs.playing import side_by_side
from teamlens.runs.recipes import EnvRecipe, OneLearner
from teamlens.runs.sides import check_keys_used, fitting_learners, keys_for
from teamlens.runs.teachers import teachers_of
from teamlens.runs.training import plan_run
from teamlens.runs.unsaved import train_unsaved

LEAST_DEFAULT_STEPS = 20_000


class Match(PlainData):
    learners: tuple[str, str]
    returns: tuple[Estimate, Estimate]
    """By side: the mean return per episode over the whole of training."""
    final: tuple[Estimate, Estimate]
    """The same over its last tenth."""


class Standing(PlainData):
    learner: str
    score: Estimate
    """The mean of its `returns` over all opponents and both seats."""
    final: Estimate


class Tournament(PlainData):
    """Intervals are over seeds. Returns include exploration."""

    game: str
    sides: list[str]
    steps: int
    seeds: int
    standings: list[Standing]
    """The highest score first."""
    matches: list[Match]


def play_tournament(
    game: EnvRecipe,
    learners: Sequence[OneLearner] | None,
    values: Mapping[str, Any],
    budget: Budget | None,
    seed: int,
    seeds: int,
    tell: Callable[[str], None],
) -> Tournament:
    sides = _sides(game.spec)
    entrants = list(dict.fromkeys(learners or _all_that_fit(game.spec, sides)))
    names = [name_for(each) for each in entrants]
    if len(entrants) < 2:
        raise TeamlensError("A tournament needs at least two learners: give --algo a,b.")
    usual = max(LEAST_DEFAULT_STEPS, int(game.blueprint.default_budget.get("steps", 0)))
    steps = (budget and budget.steps) or usual
    check_keys_used(values, entrants)
    pairs = list(product(entrants, repeat=2))
    plans = [
        plan_run(
            game,
            pair,
            keys_for(values, pair, entrants),
            Budget(steps=steps, seconds=None),
            seed,
            seeds,
        )
        for pair in pairs
    ]
    tell(f"Playing {len(pairs)} matches of {seeds} seeds × {steps:,} steps")
    results = np.array(side_by_side(game, lambda plan: _play(plan, list(sides)), plans))
    table = results.reshape(len(names), len(names), *results.shape[1:])
    scores = (table[..., 0].mean(axis=1) + table[..., 1].mean(axis=0)) / 2
    standings = [
        Standing(learner=name, score=estimate_mean(own[:, 0]), final=estimate_mean(own[:, 1]))
        for name, own in zip(names, scores, strict=True)
    ]
    matches = [
        Match(
            learners=(name_for(first), name_for(second)),
            returns=(estimate_mean(each[:, 0, 0]), estimate_mean(each[:, 0, 1])),
            final=(estimate_mean(each[:, 1, 0]), estimate_mean(each[:, 1, 1])),
        )
        for (first, second), each in zip(pairs, results, strict=True)
    ]
    return Tournament(
        game=game.name,
        sides=[column.partition("/")[2] for column in sides],
        steps=steps,
        seeds=seeds,
        standings=sorted(standings, key=lambda each: -each.score.mean),
        matches=matches,
    )


def _sides(spec: Spec) -> dict[str, Sequence[int]]:
    """By the curve's column."""
    if len(spec.teams) == 2:
        return {f"team/{team}": seats for team, seats in spec.teams.items()}
    if len(spec.agents) != 2:
        raise TeamlensError("A tournament needs a game of two teams, or of two agents.")
    return {f"agent/{name}": [seat] for seat, name in enumerate(spec.names)}


def _all_that_fit(spec: Spec, sides: Mapping[str, Sequence[int]]) -> list[str]:
    first, second = (fitting_learners(spec, seats) for seats in sides.values())
    return [name for name in first if name in second and issubclass(LEARNERS[name], BoundLearner)]


def _play(plan: Manifest, columns: Sequence[str]) -> Array:
    """By seed, then the whole or the end, then side."""
    trained = train_unsaved(plan, plan.budgets[0].steps or 0, teachers=teachers_of(plan, Path()))
    curves = [saved.curve for saved in trained]
    if not all(map(len, curves)):
        raise TeamlensError("No episode ended within the budget. Give more --steps.")
    return np.array([[[c.mean(n) for n in columns], [c[n][-1] for n in columns]] for c in curves])
