"""Trains a run's learner afresh, against stationary opponents and against itself.

Rationality and compatibility are properties of a learner, which one trained policy cannot show.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from teamlens.analysis.games.plays import Reader
from teamlens.core.arrays import Array
from teamlens.core.game import Game
from teamlens.runs.manifest import Manifest
from teamlens.runs.recipes import LearnerRecipe
from teamlens.runs.unsaved import train_unsaved
from teamlens.solvers.appraisal import best_response_values, values_of

_FIRST_SEED, _STEPS_IN_ALL, _FEWEST_SEEDS, _MOST_SEEDS = 2_000_000, 2_000_000, 2, 32


class Stationary(NamedTuple):
    """By opponent: how far the learner fell short of a best response."""

    at_the_end: Array
    throughout: Array | None
    """Per round of a matrix game."""
    model_errors: list[float | None]


def seeds_for(steps: int) -> range:
    return range(
        _FIRST_SEED, _FIRST_SEED + min(max(_STEPS_IN_ALL // steps, _FEWEST_SEEDS), _MOST_SEEDS)
    )


def against_stationary(manifest: Manifest, game: Game, agent: int, steps: int) -> Stationary:
    """Each seed's opponents keep to strategies that were drawn at random."""
    others = tuple(each for each in range(len(game.players)) if each != agent)
    opponents = LearnerRecipe(name="random", settings={"drawn": True}, agents=others)
    reader, plays, earned, errors = Reader(game, manifest.spec), [], [], []
    variant = _with(
        manifest, {"learner": _seated(manifest, agent, (agent,)), "others": opponents}, steps
    )
    for saved in train_unsaved(variant, steps):
        plays.append(reader.play(policy := variant.policy(saved.weights)))
        errors.append(reader.model_error(policy, agent, plays[-1]))
        earned.append(saved.curve.mean(f"agent/{game.players[agent]}") if game.is_static else 0)
    best = best_response_values(game, np.array(plays))[:, agent]
    shortfall = (best - values_of(game, np.array(plays))[:, agent]).clip(0)
    return Stationary(shortfall, best - earned if game.is_static else None, errors)


def in_self_play(manifest: Manifest, game: Game, agent: int, steps: int) -> Array:
    """By seed: the agent's value once all have trained with its learner."""
    everyone = _seated(manifest, agent, tuple(range(len(game.players))))
    variant, reader = _with(manifest, {"everyone": everyone}, steps), Reader(game, manifest.spec)
    plays = [reader.play(variant.policy(saved.weights)) for saved in train_unsaved(variant, steps)]
    return values_of(game, np.array(plays))[:, agent]


def recipe_of(manifest: Manifest, agent: int) -> LearnerRecipe:
    return next(each for each in manifest.learners.values() if agent in each.agents)


def _seated(manifest: Manifest, agent: int, seats: tuple[int, ...]) -> LearnerRecipe:
    recipe = recipe_of(manifest, agent)
    # A first strategy suits only its own seat, and a teacher only its own opponents.
    changes: dict[str, str | None] = {"teacher": "", "sharing": "agent"} | (
        {"strategy": None} if len(seats) > 1 else {}
    )
    recipe = recipe.with_settings(**{k: v for k, v in changes.items() if k in recipe.settings})
    return recipe.model_copy(update={"agents": seats})


def _with(manifest: Manifest, learners: Mapping[str, LearnerRecipe], steps: int) -> Manifest:
    return manifest.model_copy(update={"learners": learners, "seeds": tuple(seeds_for(steps))})
