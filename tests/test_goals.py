"""The learning goals, on policies and learners whose figures are known."""

import numpy as np
import pytest

import teamlens
from teamlens.analysis.games.dynamics import flow_of, portraits_of
from teamlens.runs.entrants import resolve_team
from teamlens.runs.setup import Setup
from tests.conftest import QUIET
from tests.games import game_of, keys_in

LOPSIDED = "algo.player_1.strategy=0.5,0.25,0.25"


@pytest.fixture
def train(tmp_path):
    def trained(game, algo, keys="", **options):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        return teamlens.train(game, algo, settings=keys_in(keys), out=out, **QUIET | options)

    return trained


def test_fixed_strategies_have_their_exact_figures(train):
    diagnosis = teamlens.diagnose(train("rps", "random", LOPSIDED, seeds=8, steps=20_000))
    goals, (even, lopsided) = diagnosis.goals, diagnosis.goals.agents.values()
    assert (even.exploitability.mean, lopsided.exploitability.mean) == pytest.approx(
        (0.25, 0), abs=1e-6
    )
    assert (even.guaranteed.mean, lopsided.guaranteed.mean, even.safety_level) == pytest.approx(
        (0, -0.25, 0), abs=1e-6
    )
    assert (goals.distance.mean, goals.at_equilibrium) == pytest.approx((1 / 6, 0))
    assert even.regret.mean == pytest.approx(0.25, abs=0.01)
    assert (diagnosis.exploitability.verdict, diagnosis.exploitability.effect) == (
        "detected",
        pytest.approx(0.25),
    )


def test_a_tracker_is_rational_with_a_true_model_and_minimax_q_is_only_safe(train):
    tracker, careful = teamlens.diagnose(
        train("rps", "opponent-q,minimax-q", steps=10_000)
    ).goals.agents.values()
    assert tracker.rationality.high < 0.01 and careful.rationality.low > 0.2
    assert (
        tracker.rationality.mean
        < tracker.targeted_optimality.mean
        < careful.targeted_optimality.low
    )
    assert tracker.stationary_model_error.high < 0.02 and careful.model_error is None
    assert (tracker.guaranteed.mean, careful.guaranteed.mean) == pytest.approx((-1, 0), abs=1e-6)
    assert careful.compatibility.mean == pytest.approx(0, abs=1e-6)


def test_compatibility_asks_for_an_equilibrium_that_no_other_beats(train):
    goals = teamlens.diagnose(train("stag-hunt", "iga", "algo.strategy=0.5,0.5")).goals
    assert goals.at_equilibrium == 1 and goals.agents["player_0"].compatibility.mean == 3 - 4


def test_correlated_play_is_judged_as_correlated(train):
    run = train("chicken", "correlated-q")
    assert teamlens.diagnose(run).exploitability.verdict == "negligible"
    assert teamlens.evaluate(run, episodes=20_000).agents["player_0"].mean == pytest.approx(
        5.25, abs=0.05
    )


def test_scripts_are_measured_in_a_stochastic_game_and_a_challenger_agrees():
    solved, random = (teamlens.diagnose(name, "soccer") for name in ("equilibrium", "random"))
    assert solved.goals.exploitability.mean < 1e-6 and random.goals.exploitability.mean > 1
    assert (
        teamlens.diagnose("random", "soccer", exploit_steps=2e5).exploitability.verdict
        == "detected"
    )


def test_the_flows_rest_at_the_nash_and_at_the_logit_equilibrium():
    payoffs, logit = game_of("prisoners-dilemma").payoffs[0], np.array([0.2268, 0.7732])
    assert flow_of(payoffs, logit, logit, temperature=1) == pytest.approx(0, abs=1e-4)
    assert flow_of(payoffs, logit, logit)[0] == pytest.approx(-0.2268 * 0.7732 * 1.2268)


def test_gradient_paths_follow_the_arrows(train):
    first, second = portraits_of(
        resolve_team(train("tricky", "iga", "algo.strategy=0.7,0.3"), Setup())
    )
    path = np.column_stack([first.paths[0][:, 0], second.paths[0][:, 0]])
    points, flow = (
        np.column_stack([a[:, 0], b[:, 0]])
        for a, b in ((first.points, second.points), (first.flow, second.flow))
    )
    nearest = np.linalg.norm(path[:-1, None] - points, axis=2).argmin(axis=1)
    assert ((np.diff(path, axis=0) * flow[nearest]).sum(axis=1) > 0).all()


@pytest.mark.parametrize(
    ("game", "algo", "keys", "words"),
    [
        ("matching-pennies", "q", "algo.explore=boltzmann", "Tuyls"),
        ("shapley", "fictitious-play", "", "frequencies so far"),
        (np.random.default_rng(0).random((3, 2, 2, 4)), "giga", "", "player_2, first seed"),
    ],
)
def test_the_report_draws_the_strategies(train, game, algo, keys, words):
    page = train(game, algo, keys, seeds=30, steps=500, report=True).report.read_text("utf-8")
    assert words in page and "Of 30 seeds" in page and "the first 16 seeds" in page


def test_neither_a_huge_penalty_nor_a_players_bonus_hides_a_shortfall(train):
    timid = teamlens.diagnose(train("penalty", "random", "env.k=-1e4 algo.strategy=0,1,0")).goals
    assert (timid.at_equilibrium, timid.optimal) == (1, 0)
    payoffs = game_of("prisoners-dilemma").payoffs + np.reshape([0, 100], (2, 1, 1))
    assert teamlens.diagnose("random", payoffs).exploitability.verdict == "detected"


def test_the_distance_is_zero_at_an_equilibrium_and_only_there():
    assert teamlens.diagnose("random", np.zeros((2, 2, 2))).goals.distance.mean == 0
    assert teamlens.diagnose("random", "soccer").goals.distance.mean > 0.1
