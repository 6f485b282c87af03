"""Helpers for the benchmarks of the classical learners."""

import tempfile
from contextlib import contextmanager

import numpy as np

import teamlens
from teamlens.analysis.games.plays import Reader
from teamlens.runs.entrants import resolve_team
from teamlens.runs.setup import Setup


@contextmanager
def trained(game, algo, keys="", **options):
    """`keys` is a line such as `env.noise=full algo.lr=0.9`."""
    settings = dict(pair.split("=", 1) for pair in keys.split())
    with tempfile.TemporaryDirectory() as out:
        yield teamlens.train(
            game, algo, settings=settings, out=out, report=False, progress=False, **options
        )


def plays_of(run):
    """The game, and by seed, state and joint action, the trained policies' chances."""
    entrant = resolve_team(run, Setup())
    game = entrant.env.blueprint.game()
    reader = Reader(game, entrant.env.spec)
    return game, np.array([reader.play(make(None)) for make in entrant.policies.values()])
