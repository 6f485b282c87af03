"""The paths of a matrix game's strategies through training, and the flow that theory predicts."""

from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from teamlens.analysis.games.goals import written_game
from teamlens.analysis.games.trials import recipe_of
from teamlens.core.arrays import Array
from teamlens.runs.curve import strategy_columns
from teamlens.runs.entrants import Entrant
from teamlens.solvers.equilibria import targets_in

MOST_PATHS, _GRID = 12, 12


@dataclass(frozen=True)
class Portrait:
    """One player's. Its strategies are on the last axis of every array."""

    player: str
    actions: tuple[str, ...]
    steps: Array
    paths: list[Array]
    """For the first few seeds."""
    ends: Array
    """For every seed."""
    is_averaged: bool
    """The paths are frequencies so far, as the learner's result is."""
    equilibria: Array
    points: Array | None
    flow: Array | None
    """In a game of two players with two actions each, or with three."""
    temperature: float | None
    """If set, the flow is that of Boltzmann Q-learning."""
    is_mirrored: bool
    """With three actions: the flow is against a like strategy, not the other's final mean."""


def flow_of(payoffs: Array, own: Array, theirs: Array, temperature: float | None = None) -> Array:
    """The replicator equation, or with a temperature Tuyls, Verbeeck and Lenaerts's model of
    Boltzmann Q-learning (2003). `payoffs` is by the player's own action first."""
    fitness = theirs @ payoffs.T
    if temperature is not None:
        fitness = fitness / temperature - np.log(own)
    flow: Array = own * (fitness - (own * fitness).sum(axis=-1, keepdims=True))
    return flow


def portraits_of(entrant: Entrant) -> list[Portrait]:
    """Empty unless this is a run on a small matrix game, shown in that game."""
    run, game, spec = entrant.run, written_game(entrant), entrant.env.spec
    columns = strategy_columns(spec)
    if not (run and game and columns) or spec.payoffs != run.folder.manifest.spec.payoffs:
        return []
    if not (curves := [saved.curve for saved in run.checkpoints.values() if len(saved.curve)]):
        return []
    recipes = [recipe_of(run.folder.manifest, agent) for agent in range(len(spec.agents))]
    paths = []
    for recipe, names in zip(
        recipes, strategy_columns(run.folder.manifest.spec).values(), strict=True
    ):
        own = [np.column_stack([curve[name] for name in names]) for curve in curves]
        if recipe.kind.profile.ends_on_average:
            own = [
                _averaged(path, curve["episodes"]) for path, curve in zip(own, curves, strict=True)
            ]
        paths.append(own)
    ends = [np.array([path[-1] for path in own]) for own in paths]
    equilibria = np.split(targets_in(game).strategies, np.cumsum(game.sizes)[:-1], axis=1)
    is_mirrored = game.sizes == (3, 3) and np.array_equal(game.payoffs[0], game.payoffs[1].T)
    portraits = []
    for agent, recipe in enumerate(recipes):
        is_soft = recipe.name == "q" and recipe.settings["explore"] == "boltzmann"
        temperature = _last_temperature(recipe.settings) if is_soft else None
        points = flow = None
        if game.sizes in ((2, 2), (3, 3)):
            points, theirs = _grid(game.sizes[0], agent)
            if game.sizes == (3, 3) and not is_mirrored:
                theirs = ends[1 - agent].mean(axis=0)
            flow = flow_of(np.moveaxis(game.payoffs[agent], agent, 0), points, theirs, temperature)
        portrait = Portrait(
            player=game.players[agent],
            actions=game.actions[agent],
            steps=curves[0]["steps"],
            paths=list(islice(paths[agent], MOST_PATHS)),
            ends=ends[agent],
            is_averaged=recipe.kind.profile.ends_on_average,
            equilibria=equilibria[agent],
            points=points,
            flow=flow,
            temperature=temperature,
            is_mirrored=is_mirrored,
        )
        portraits.append(portrait)
    return portraits


def _averaged(path: Array, rounds: Array) -> Array:
    means: Array = (path * rounds[:, None]).cumsum(axis=0) / rounds.cumsum()[:, None]
    return means


def _last_temperature(settings: dict[str, float]) -> float:
    start, end = settings["temperature_start"], settings["temperature_end"]
    return float(end + (start - end) * np.exp(-settings["cooling"]))


def _grid(actions: int, agent: int) -> tuple[Array, Array]:
    """The agent's strategies, and the other's at the same points."""
    pairs = np.array(list(product(np.arange(_GRID) + 0.5, repeat=2))) / _GRID
    if actions == 2:
        own, theirs = (
            np.column_stack([each, 1 - each]) for each in np.roll(pairs.T, agent, axis=0)
        )
        return own, theirs
    pairs = pairs[pairs.sum(axis=1) < 1 - 0.5 / _GRID] * _GRID / (_GRID - 0.5)
    points = np.column_stack([pairs, 1 - pairs.sum(axis=1)])
    return points, points
