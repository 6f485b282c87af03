"""An environment's own measures, and the time to convergence."""

import numpy as np
import pytest

from teamlens.analysis.convergence import convergence
from teamlens.envs.pursuit.game import EVENTS, OUTCOMES, shared_spec
from teamlens.runs.checkpoint import CurveTable
from teamlens.runs.measuring import estimate_measures, pair_measures
from teamlens.runs.tally import Totals
from tests.toys import agent

SPEC = shared_spec(2, agents=[agent("a"), agent("b")], time_limit=9)


def totals(won, steps, **events):
    counts = np.zeros((len(steps), 2, len(EVENTS)))
    for name, by_episode in (events | {"move": steps}).items():
        counts[..., EVENTS.index(name)] = np.array(by_episode)[:, None]
    outcomes = np.where(won, OUTCOMES.index("capture"), OUTCOMES.index("escape"))
    return Totals(np.arange(len(steps)), outcomes, np.array(steps), counts[..., 0], counts)


def test_each_measure_has_its_stated_value():
    played = totals([1, 0, 1], [4, 30, 8], collision=[1, 2, 0], flanking=[1, 0, 4])
    means = {name: each.mean for name, each in estimate_measures(SPEC, [played]).items()}
    assert means == pytest.approx(
        {
            "capture rate": 2 / 3,
            "capture time": 6,
            "survival time": 14,
            "coordination efficiency": 0.25,
            "collisions": 2,
        }
    )
    assert estimate_measures(SPEC, [totals([0], [5])])["capture time"] is None


def test_capture_times_are_compared_on_the_episodes_that_both_win():
    ours, theirs = totals([1, 1, 1, 0], [4, 6, 50, 9]), totals([1, 1, 0, 1], [5, 9, 7, 2])
    (pair,) = pair_measures(SPEC, [ours], theirs).values()
    assert (pair.episodes, pair.ours, pair.theirs, pair.difference.mean) == (2, 5, 7, -2)


def test_the_interval_of_a_measure_that_only_some_episodes_have_covers_its_mean():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        lengths = (
            20 + 5 * rng.normal(size=100) + rng.normal(size=(4, 1)) + rng.normal(size=(4, 100))
        )
        seeds = [totals(rng.random(100) < 0.5, each) for each in lengths]
        estimate = estimate_measures(SPEC, seeds)["capture time"]
        covered += estimate.low < 20 < estimate.high
    assert 0.92 < covered / 400 < 0.99


def curve(returns):
    rows = [(10 * n, n / 10, 5, each) for n, each in enumerate(returns, 1)]
    return CurveTable(("steps", "seconds", "episodes", "team/t"), np.reshape(rows, (-1, 4)))


def test_convergence_is_where_the_curve_settles():
    noise, shares = np.random.default_rng(0).normal(0, 0.03, 400), np.linspace(0, 1, 400)
    settled = convergence(curve(np.minimum(shares / 0.4, 1) + noise), "t")
    assert 1500 <= settled.steps <= 1700 and settled.seconds == settled.steps / 100
    assert convergence(curve(shares + noise), "t") is None
    assert convergence(curve(noise), "t") is None
    assert convergence(curve([1, 2]), "t") is None and convergence(curve([]), "t") is None
