"""Trains a run's learner afresh, against stationary opponents and against itself.

Rationality and compatibility are properties of a learner, which one trained policy cannot show.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from teamlens.analysis.games.plays import Reader
from teamlens.core.arrays import Array
from teamlens.core.game import Game
from teamlens.core.intervals import Estimate, estimate_known, estimate_mean
from teamlens.runs.entrants import Entrant, RunSource
from teamlens.runs.manifest import Manifest
from teamlens.runs.playing import side_by_side
from teamlens.runs.recipes import LearnerRecipe
from teamlens.runs.unsaved import train_unsaved
from teamlens.solvers.appraisal import best_response_values, values_of
from teamlens.solvers.equilibria import Targets

_FIRST_SEED, _STEPS_IN_ALL, _FEWEST_SEEDS, _MOST_SEEDS = 2_000_000, 2_000_000, 2, 32


class _Stationary(NamedTuple):
    """By opponent: how far the learner fell short of a best response."""

    at_the_end: Array
    throughout: Array | None
    """Per round of a matrix game."""
    model_errors: list[float | None]


def goals_of_learners(
    entrant: Entrant, game: Game, targets: Targets, values: Array, seconds: float
) -> tuple[list[dict[str, Any]], list[str]]:
    """By agent, the fields that come from training; and what there is to say about them."""
    agents, run = range(len(game.players)), entrant.run
    if run is None:
        return [{"learner": None} for _ in agents], []
    manifest = run.folder.manifest.model_copy(update={"env": entrant.env, "spec": entrant.env.spec})
    recipes = [recipe_of(manifest, agent) for agent in agents]
    is_self_play = len({each.name for each in recipes}) == 1
    steps = max(1, *(each.steps for each in run.positions.values()))
    seeds = len(_seeds_for(steps))
    cost = len(agents) * (2 - is_self_play) * seeds * run.seconds / len(run.checkpoints)
    is_tried = manifest.is_bound and cost <= seconds

    def fields_of(agent: int) -> dict[str, Any]:
        recipe, floor = recipes[agent], targets.undominated_floor(agent)
        fields = {"learner": recipe.name, "regret": _regret(run, game.players[agent])}
        is_learning = is_tried and recipe.name != "random"
        if is_learning and not recipe.kind.misfit(manifest.spec, [agent]):
            trial = _against_stationary(manifest, game, agent, steps)
            fields["rationality"] = estimate_mean(trial.at_the_end)
            fields["targeted_optimality"] = (
                None if trial.throughout is None else estimate_mean(trial.throughout)
            )
            fields["stationary_model_error"] = estimate_known(trial.model_errors)
        if floor is not None and (is_self_play or is_learning):
            own = values[:, agent] if is_self_play else _in_self_play(manifest, game, agent, steps)
            fields["compatibility"] = estimate_mean(own - floor)
        return fields

    note = (
        f"Rationality is of {seeds} fresh seeds, each against stationary opponents drawn at random."
    )
    if not is_tried:
        reason = (
            "needs a larger --budget" if manifest.is_bound else "is done only for tabular learners"
        )
        note = f"Training afresh against stationary opponents {reason}."
    return side_by_side(entrant.env, fields_of, agents), [note]


def _regret(run: RunSource, name: str) -> Estimate | None:
    curves, column = (saved.curve for saved in run.checkpoints.values()), f"regret/{name}"
    return estimate_known(each[column][-1] for each in curves if column in each.columns)


def _seeds_for(steps: int) -> range:
    return range(
        _FIRST_SEED, _FIRST_SEED + min(max(_STEPS_IN_ALL // steps, _FEWEST_SEEDS), _MOST_SEEDS)
    )


def _against_stationary(manifest: Manifest, game: Game, agent: int, steps: int) -> _Stationary:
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
    return _Stationary(shortfall, best - earned if game.is_static else None, errors)


def _in_self_play(manifest: Manifest, game: Game, agent: int, steps: int) -> Array:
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
    return manifest.model_copy(update={"learners": learners, "seeds": tuple(_seeds_for(steps))})
