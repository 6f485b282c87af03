"""Each cooperative learner does what defines it, where its nearest neighbour fails."""

import numpy as np
import pytest

import teamlens
from tests.conftest import QUIET
from tests.games import game_of, learn

PLAIN_Q = "algo.explore=boltzmann algo.lr=0.9 algo.lr_schedule=constant"


def optimal(game, algo, keys="", steps=None):
    return learn(game, algo, keys, 400, steps).optimal


def near(share):
    return pytest.approx(share, abs=0.1)


def test_fmq_solves_climbing_unless_every_payoff_is_noisy_and_plain_q_does_not():
    shares = [
        optimal("climbing", "fmq", f"env.noise={each}") for each in ("none", "partial", "full")
    ]
    assert shares == [near(1), near(0.99), near(0.15)]
    assert optimal("climbing", "q", PLAIN_Q) == near(0.21)
    assert (optimal("penalty", "fmq"), optimal("penalty", "q", PLAIN_Q)) == (near(0.93), near(0.44))


def test_hysteretic_q_solves_both_games_and_without_its_hysteresis_is_q():
    assert optimal("climbing", "hysteretic-q") > 0.95 < optimal("penalty", "hysteretic-q")
    even = learn("climbing", "hysteretic-q", "algo.decrease=1 algo.lr=0.9", 50)
    np.testing.assert_allclose(
        even.weights("policy"), learn("climbing", "q", PLAIN_Q, 50).weights("policy")
    )
    assert even.optimal < 0.5


def test_distributed_q_agrees_on_one_of_two_optima_from_random_play_and_is_misled_by_noise():
    blind = "algo.epsilon_end=1"
    agreed = learn("penalty", "distributed-q", blind, 400, 300)
    assert agreed.optimal == 1 and agreed.strategy(0).mean(axis=0) == near([0.5, 0, 0.5])
    assert (
        optimal(
            "penalty",
            "hysteretic-q",
            f"{blind} algo.explore=epsilon algo.decrease=0 algo.lr=1",
            300,
        )
        == 0
    )
    assert optimal("climbing", "distributed-q", f"{blind} env.noise=partial", 300) == 0


def test_leniency_sees_through_noise_that_misleads_hysteresis():
    assert optimal("climbing", "lenient-q", "env.noise=partial") == near(0.96)
    assert optimal("climbing", "lenient-q", "env.noise=full") == near(0.51)
    assert optimal("climbing", "hysteretic-q", "env.noise=full") == near(0.15)
    assert optimal("climbing", "lenient-q", "env.noise=partial algo.leniency=1e7") == 0


def test_jal_learns_the_joint_payoffs_but_settles_for_what_its_partner_does():
    jal = learn("climbing", "jal", seeds=100)
    assert jal.optimal == 0 and np.median(jal.values) == 5
    assert learn("climbing", "team-q", seeds=100).optimal == 1
    for values, beliefs in zip(
        jal.weights("policy")[:, 0], jal.weights("beliefs")[:, 0], strict=True
    ):
        assert values == pytest.approx(jal.game.payoffs[0] @ beliefs[3:])


@pytest.mark.parametrize("algo", ["team-q", "friend-or-foe-q"])
def test_tied_optima_are_mixed_up_without_a_mechanism(algo):
    assert learn("penalty", algo, seeds=5).values == pytest.approx((10 - 100) / 2)


@pytest.mark.parametrize("algo", ["team-q", "friend-or-foe-q", "jal"])
@pytest.mark.parametrize(
    ("keys", "first_optimum"),
    [("convention", 1), ("communication", 0.5), ("roles", 1), ("roles algo.roles=C,b;a,b,c", 0)],
)
def test_each_mechanism_makes_the_penalty_game_pay_ten(algo, keys, first_optimum):
    team = learn("penalty", algo, f"algo.coordination={keys}", 200)
    assert team.optimal == 1 and team.strategy(0)[:, 0].mean() == near(first_optimum)


def test_a_role_goes_to_the_agent_that_it_suits_and_bounds_the_team():
    payoffs = np.array([[9, 1], [5, 0]])
    team = learn([payoffs, payoffs], "team-q", "algo.coordination=roles algo.roles=2")
    assert team.plays.ravel().tolist() == [0, 0, 1, 0] and team.weights("worth").max() == 5


def test_roles_go_by_each_players_own_action_names():
    names = 'env.actions=[["top","low"],["left","right"]] env.payoffs=[[[9,1],[5,3]],[[9,1],[5,3]]]'
    team = learn("matrix", "team-q", f"{names} algo.coordination=roles algo.roles=Right;low")
    assert team.plays.ravel().tolist() == [0, 0, 0, 1]


def test_oal_agrees_under_noise_and_among_ties_with_no_mechanism():
    assert optimal("climbing", "oal", "env.noise=full") > 0.98
    agreed = learn("penalty", "oal", seeds=200)
    assert agreed.optimal == 1 and agreed.strategy(0)[:, 0].mean() == near(0.5)
    three = np.zeros((3, 3, 3))
    three[0, 1, 2] = three[1, 2, 0] = three[2, 0, 1] = 1
    assert learn([three] * 3, "oal", seeds=50).optimal == 1 > learn([three] * 3, "team-q").optimal


@pytest.mark.parametrize("algo", ["oal", "distributed-q", "sparse-q", "team-q"])
def test_boutiliers_gamble_is_learned(algo):
    keys = "algo.coordination=convention" * (algo == "team-q")
    assert learn("boutilier", algo, keys, 10).values == pytest.approx(29.89, abs=0.01)


def test_sparse_q_on_one_edge_is_team_q_on_the_summed_reward():
    blind = "algo.epsilon_end=1 algo.lr=1 algo.lr_schedule=constant"
    worth = learn("boutilier", "team-q", blind).weights("worth")[0, :6, 0]
    for update in ("edge", "agent"):
        q = learn("boutilier", "sparse-q", f"{blind} algo.update={update}").weights("q")[0]
        assert q[::7].max(axis=1) == pytest.approx(2 * worth, rel=1e-4)


@pytest.mark.parametrize("keys", ["", "algo.update=agent", "algo.solver=max-plus"])
def test_sparse_q_nears_the_exact_optimum_of_sysadmin_and_independent_q_does_not(keys):
    best = teamlens.solve("sysadmin", settings={"env.machines": 3}).value
    assert learn("sysadmin", "sparse-q", f"env.machines=3 {keys}", 3).values.min() > 0.97 * best
    assert learn("sysadmin", "q", "env.machines=3", 3).values.mean() < 0.95 * best


def test_sparse_q_takes_a_ring_that_no_joint_table_could_hold(tmp_path):
    ring = {"settings": {"env.machines": 40}, "out": tmp_path, **QUIET}
    with pytest.raises(teamlens.TeamlensError, match=r"500,000 joint actions.*fit:.*sparse-q"):
        teamlens.train("sysadmin", "team-q", **ring)
    scores = teamlens.evaluate(teamlens.train("sysadmin", steps=50_000, **ring), episodes=30)
    assert scores.teams["admins"].low > scores.baselines["reboot-dead"].teams["admins"].high


def test_a_shared_table_learns_sooner():
    shared, own = (
        learn("sysadmin", "q", f"env.machines=3 algo.state=own algo.sharing={each}", 40, 300)
        for each in ("role", "agent")
    )
    assert shared.weights("policy").shape[1] * 3 == own.weights("policy").shape[1]
    assert shared.values.mean() > own.values.mean()


@pytest.mark.parametrize(("algo", "shift"), [("fmq", -20), ("distributed-q", -1e7)])
def test_costs_are_learned_as_well_as_rewards(algo, shift):
    assert learn(game_of("climbing").payoffs + shift, algo, seeds=100).optimal > 0.9


def test_endless_leniency_leaves_the_two_optima_tied():
    values = learn("penalty", "lenient-q", "algo.leniency=1e9", 100).weights("policy")
    assert values[..., [0, 2]] == pytest.approx(10)
