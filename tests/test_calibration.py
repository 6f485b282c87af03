"""A short, seeded version of the calibration benchmark. The limits allow for few replications."""

import numpy as np
import pytest

from benchmarks.calibration import duels, prediction, trials
from benchmarks.calibration.teams import VARIANTS, suite

pytestmark = pytest.mark.usefixtures("toys")


@pytest.fixture(autouse=True)
def _one_core(monkeypatch):
    monkeypatch.setenv("TEAMLENS_CORES", "1")


@pytest.mark.parametrize("variant", VARIANTS)
def test_false_alarms_are_rare_effects_are_found_and_intervals_cover(variant):
    alarms, covered, naive = [], [], []
    for name, team in suite(VARIANTS[variant]).items():
        rates = trials.replicate(variant, name, replications=10, truth_episodes=5000)
        for claim, expected in team.expected.items():
            found = rates[claim, "found"]
            assert found >= 0.7 if expected else found <= 0.3, (name, claim)
            alarms += [found] * (not expected)
        covered += [rate for (_, kind), rate in rates.items() if kind == "covered"]
        naive += [rate for (_, kind), rate in rates.items() if kind == "naive"]
    assert np.mean(alarms) <= 0.05 and np.mean(covered) >= 0.93
    assert np.mean(naive) > 0.2


def test_rock_paper_scissors_is_exploited_only_when_it_is_biased():
    assert duels.replicate(duels.UNIFORM, 20)["found"] <= 0.15
    assert duels.replicate(duels.BIASED, 10) == {"found": 1, "covered": pytest.approx(1, abs=0.1)}
    assert "No exploit was found" in duels.exploit(duels.UNIFORM, 0).sentence


def test_an_early_cause_ranks_first_and_length_alone_shows_no_skill():
    assert prediction.replicate(True, 10)["found"] >= 0.9
    leak = prediction.replicate(False, 20)
    assert leak["found"] <= 0.1 and leak["naive"] > 0.9
