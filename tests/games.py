"""Helpers for the tests of the classical learners."""

import tempfile
from typing import NamedTuple

import numpy as np

import teamlens
from benchmarks.classical import plays_of
from teamlens.core.batch import empty_batch, empty_decision
from teamlens.core.game import Game
from teamlens.runs.folder import RunFolder
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.sides import learner_recipes
from teamlens.solvers import appraisal
from tests.conftest import QUIET


def keys_in(line):
    return dict(pair.split("=", 1) for pair in line.split())


def game_of(source, **settings):
    return EnvRecipe.checked(source, settings).blueprint.game()


class Learned(NamedTuple):
    """Everything is by seed."""

    game: Game
    plays: np.ndarray
    saved: list

    @property
    def values(self):
        return appraisal.values_of(self.game, self.plays)

    @property
    def gains(self):
        """The most that any player could gain."""
        return (appraisal.best_response_values(self.game, self.plays) - self.values).max(axis=1)

    @property
    def guaranteed(self):
        return appraisal.guaranteed_values(self.game, self.plays)

    @property
    def optimal(self):
        return np.mean(self.values[:, 0] > self.game.payoffs.max() - 1e-6)

    def strategy(self, player):
        return appraisal.strategies_in(self.plays[:, 0], self.game.sizes)[player]

    def curve(self, column):
        return np.array([each.curve[column] for each in self.saved])

    def weights(self, name, side=0):
        return np.array([each.weights[str(side)][name] for each in self.saved])


def learn(game, algo, keys="", seeds=1, steps=None):
    with tempfile.TemporaryDirectory() as out:
        options = {"seeds": seeds, "steps": steps, "settings": keys_in(keys), "out": out}
        run = teamlens.train(game, algo, **options, **QUIET)
        return Learned(*plays_of(run), [*RunFolder.open(run.path).checkpoints(run.seeds).values()])


class Opposed:
    """One learner in the first seat of a matrix game, against actions that the test picks."""

    def __init__(self, game, algo, **settings):
        blueprint = EnvRecipe.checked(game, {}).blueprint
        spec, recipe = (
            blueprint.spec,
            next(iter(learner_recipes(algo, settings, blueprint).values())),
        )
        self.learner, self.payoffs = (
            recipe.kind(spec, [0], recipe.parsed, 1, 0),
            blueprint.game().payoffs,
        )
        self.batch, self.decision = empty_batch(spec, 1), empty_decision(spec, 1)
        self.batch.alive[:] = self.batch.acting[:] = self.batch.terminated[:] = True

    def play(self, theirs):
        """Returns the strategy that it played."""
        self.batch.key[0] += 7919
        self.learner.act(self.batch, np.array([[True, False]]), {}, self.decision)
        self.decision.actions[0, 1] = theirs
        self.batch.rewards[0] = self.payoffs[:, *self.decision.actions.ravel()]
        self.learner.learn(self.batch, self.decision, 0.5)
        return self.decision.probabilities[0, 0].copy()
