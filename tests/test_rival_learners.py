"""Each competitive and mixed learner does what defines it, where its nearest neighbour fails."""

import numpy as np
import pytest

from tests.games import Opposed, learn

LOPSIDED = "algo.player_1.strategy=0.5,0.25,0.25"
STARTS = "algo.player_0.strategy=0.8,0.2 algo.player_1.strategy=0.5,0.5"
BIASED_EQUILIBRIUM = np.array([1, 10, 5]) / 16


def distance(learned):
    return np.hypot(*(learned.strategy(player)[:, 0] - 0.5 for player in range(2)))


def test_minimax_q_approaches_soccers_value_and_survives_a_best_response_where_q_does_not():
    careful, greedy = learn("soccer", "minimax-q", seeds=2), learn("soccer", "q", seeds=2)
    assert careful.weights("worth")[:, 0, 0] == pytest.approx(0.2185, abs=0.015)
    assert careful.guaranteed.min() > -0.06 and greedy.guaranteed.max() < -0.15


@pytest.mark.parametrize("algo", ["minimax-q", "friend-or-foe-q", "nash-q", "correlated-q"])
def test_in_a_zero_sum_game_every_equilibrium_learner_finds_the_minimax_strategy(algo):
    learned = learn("rps", algo, "env.biased=true")
    for player in range(2):
        assert learned.strategy(player)[0] == pytest.approx(BIASED_EQUILIBRIUM, abs=1e-6)


def test_opponent_q_exploits_a_lopsided_opponent_where_minimax_q_does_not():
    assert learn("rps", "opponent-q,random", LOPSIDED, 20).values[:, 0] == pytest.approx(0.25)
    assert learn("rps", "minimax-q,random", LOPSIDED, 20).values[:, 0] == pytest.approx(0, abs=1e-6)


def test_nscp_follows_an_opponent_to_its_limit_while_whole_history_counts_lag():
    def last_strategy(algo):
        player = Opposed("rps", algo, epsilon_start=0.3, epsilon_end=0.3)
        return [player.play(theirs) for theirs in [1] * 400 + [0, 1, 0, 2] * 150][-1].argmax()

    assert (last_strategy("nscp"), last_strategy("opponent-q")) == (1, 2)


def test_nash_q_reaches_an_equilibrium_of_the_grid_game_from_random_play_and_q_does_not():
    blind = "algo.epsilon_end=1 algo.lr_schedule=visits"
    learned = learn("grid-game-1", "nash-q", blind, 20, 60_000)
    assert np.mean(learned.gains < 0.5) >= 0.9
    assert np.median(learned.values, axis=0) == pytest.approx(97.03, abs=0.01)
    assert np.mean(learn("grid-game-1", "q", blind, 20, 60_000).gains < 0.5) < 0.5


def test_correlated_q_earns_more_in_chicken_than_any_nash_equilibrium():
    assert learn("chicken", "correlated-q").plays.ravel() == pytest.approx([0.5, 0.25, 0.25, 0])
    assert learn("chicken", "nash-q").values.sum() == pytest.approx(9)


@pytest.mark.parametrize(
    ("objective", "values"),
    [("egalitarian", [5.25, 5.25]), ("republican", [7, 2]), ("libertarian", [0, 0])],
)
def test_correlated_qs_other_objectives(objective, values):
    assert learn("chicken", "correlated-q", f"algo.objective={objective}").values[
        0
    ] == pytest.approx(values)


def test_friend_q_counts_on_help_that_never_comes_and_foe_q_is_safe():
    friend, foe = (
        learn("soccer", "friend-or-foe-q", f"env.pitch=greenwald algo.friends={each}")
        for each in ("all", "none")
    )
    assert friend.weights("worth")[0, 0, 0] == pytest.approx(100) and friend.guaranteed[0, 0] < -60
    assert (
        foe.weights("worth")[0, 0, 0] == pytest.approx(-26.91, abs=2.5)
        and foe.guaranteed[0, 0] > -36
    )


def test_friends_mix_together_against_a_foe():
    """The pair wins if both pick the side that the third does not."""
    wins = np.zeros((2, 2, 2))
    wins[0, 0, 1] = wins[1, 1, 0] = 1
    keys = "algo.player_0.friends=player_1 algo.player_1.friends=player_0"
    assert learn([wins, wins, -wins], "friend-or-foe-q", keys).values[0] == pytest.approx(
        [0.5, 0.5, -0.5]
    )
    assert learn([wins, wins, -wins], "friend-or-foe-q").values[0, 0] < 0.3


def test_fictitious_plays_frequencies_converge_in_a_zero_sum_game():
    learned = learn("rps", "fictitious-play", "env.biased=true", 5, 200_000)
    assert learned.strategy(0) == pytest.approx(np.tile(BIASED_EQUILIBRIUM, (5, 1)), abs=0.02)
    assert learn("rps", "q", "env.biased=true", 5).gains.min() >= 5


def test_fictitious_play_cycles_ever_more_slowly_in_shapleys_game():
    first, second = Opposed("shapley", "fictitious-play"), Opposed("shapley", "fictitious-play")
    cells = []
    for _ in range(30_000):
        for own in (first, second):
            own.learner.act(own.batch, np.array([[True, False]]), {}, own.decision)
        cells.append(
            tuple(own.decision.actions[0, 0, 0] for own in (first, second)) if cells else (0, 1)
        )
        for own, actions in ((first, cells[-1]), (second, cells[-1][::-1])):
            own.decision.actions[0, :, 0] = actions
            own.learner.learn(own.batch, own.decision, 0.5)
    stays = np.diff(np.flatnonzero(np.diff(cells, axis=0).any(axis=1)))[-6:]
    assert stays[1:] / stays[:-1] == pytest.approx(1.466, abs=0.02)


def test_awesome_keeps_to_the_equilibrium_with_itself_and_exploits_a_stationary_opponent():
    assert learn("shapley", "awesome", seeds=20, steps=100_000).gains == pytest.approx(0, abs=1e-6)
    assert np.median(learn("shapley", "fictitious-play", seeds=20).gains) > 0.05
    rocky = "algo.player_1.strategy=0.8,0.1,0.1"
    # A seed that first picks a poor action restarts, which can take longer than the budget.
    assert np.mean(learn("rps", "awesome,random", rocky, 8).values[:, 0] > 0.69) >= 0.5
    assert learn("rps", "nash-q,random", rocky).values[0, 0] == pytest.approx(0, abs=1e-6)


def test_awesome_finds_a_mixed_equilibrium_for_three_players():
    each = np.indices((2, 2, 2))
    payoffs = [each[0] == each[1], each[1] == each[2], each[2] != each[0]]
    assert learn(np.array(payoffs, float), "awesome", steps=3000).plays == pytest.approx(1 / 8)


def test_regret_matching_has_no_regret_where_fictitious_play_can_be_led_on():
    def regret(algo):
        player, earned, theirs = Opposed("rps", algo), [], 0
        for _ in range(3000):
            # The opponent beats whatever the learner is likeliest to play next.
            player.learner.act(player.batch, np.array([[True, False]]), {}, player.decision)
            theirs = (player.decision.probabilities[0, 0].argmax() + 1) % 3
            earned.append(
                player.payoffs[0, :, theirs] - player.play(theirs) @ player.payoffs[0, :, theirs]
            )
        return np.mean(earned, axis=0).max()

    assert regret("regret-matching") < 0.05 and regret("fictitious-play") > 0.3


def test_regret_matchings_mean_strategy_approaches_the_equilibrium():
    learned = learn("rps", "regret-matching", "env.biased=true", 4, 500_000)
    assert learned.strategy(0).mean(axis=0) == pytest.approx(BIASED_EQUILIBRIUM, abs=0.03)


def test_conditional_regret_matching_switches_by_its_regret_for_the_action_just_played():
    player, regrets = Opposed("rps", "regret-matching", conditional=True), np.zeros((3, 3))
    expected = np.full(3, 1 / 3)
    for done, theirs in enumerate(np.random.default_rng(0).integers(3, size=200), 1):
        assert player.play(theirs) == pytest.approx(expected, abs=1e-6)
        own, earned = player.decision.actions[0, 0, 0], player.payoffs[0, :, theirs]
        regrets[own] += earned - earned[own]
        expected = regrets[own].clip(0) / (done * 3 * 2)
        expected[own] = 1 - expected.sum()


def test_iga_orbits_and_wolf_iga_converges():
    assert distance(learn("matching-pennies", "iga", STARTS)) == pytest.approx(0.352, abs=0.001)
    assert distance(learn("matching-pennies", "wolf-iga", STARTS)) < 1e-7
    assert distance(learn("tricky", "wolf-iga", seeds=20, steps=100_000)).max() < 1e-3


def test_giga_has_no_regret_and_only_giga_wolf_converges():
    plain = learn("matching-pennies", "giga", STARTS)
    assert (
        distance(plain) == pytest.approx(0.38, abs=0.01)
        and plain.curve("regret/player_0")[0, -1] < 0.02
    )
    assert distance(learn("matching-pennies", "giga-wolf", STARTS)) < 1e-4


def test_gigas_projection_is_the_nearest_point_and_not_a_rescaling():
    payoffs = np.tile([[0.4], [0.2], [-1]], 2)
    learned = learn(
        [payoffs, payoffs * 0 + [1, 0]],
        "giga",
        "algo.eta=1 algo.player_0.strategy=0.3,0.4,0.3",
        steps=1,
    )
    assert learned.strategy(0)[0] == pytest.approx([0.55, 0.45, 0])


def test_wolf_phc_settles_in_matching_pennies_where_phc_cycles():
    def late_swing(algo):
        keys = "algo.player_0.strategy=0.8,0.2 algo.player_1.strategy=0.2,0.8"
        heads = learn("matching-pennies", algo, keys, 4).curve("strategy/player_0/heads")
        return np.abs(heads[:, -125:] - 0.5).max(axis=1)

    assert late_swing("wolf-phc").max() < 0.05 and late_swing("phc").min() > 0.4


def test_phc_learns_a_best_response():
    assert learn("rps", "phc,random", LOPSIDED, 4).values[:, 0].min() > 0.2


def test_adjusted_boltzmann_q_rests_where_the_replicator_model_does():
    keys = "algo.explore=boltzmann algo.temperature_start=1 algo.temperature_end=1 algo.adjust=0.05"
    learned = learn("prisoners-dilemma", "q", keys, 20, 50_000)
    assert learned.curve("strategy/player_0/cooperate")[:, -50:].mean() == pytest.approx(
        0.2268, abs=0.01
    )


@pytest.mark.parametrize("algo", ["giga-wolf", "wolf-iga"])
def test_a_constant_added_to_one_players_payoffs_changes_nothing(algo):
    pennies = np.array([[1, -1], [-1, 1]])
    assert distance(learn([pennies, 100 - pennies], algo, STARTS)) < 1e-4
