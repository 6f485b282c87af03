import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import teamlens
from benchmarks.pettingzoo_kaz import VARIANTS, RandomTeam, compare_episode, play_original
from teamlens.core.batch import empty_decision
from teamlens.core.env import Episodes
from teamlens.envs.kaz.world import ATTACK, KILLS, WAIT
from teamlens.runs.recipes import EnvRecipe

ROAMING = [0.3, 0.1, 0.15, 0.2, 0.2, 0.05]


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_random_play_equals_pettingzoo_at_every_step(variant):
    for seed in range(2):
        compare_episode(RandomTeam(seed, ROAMING), seed, **variant)


def test_trained_play_equals_pettingzoo_at_every_step(trained):
    played = [compare_episode(teamlens.load(trained), seed) for seed in range(2)]
    assert "survived" in [outcome for *_, outcome in played]


@settings(max_examples=12)
@given(
    st.fixed_dictionaries(
        {
            "spawn_delay": st.integers(1, 8),
            "num_archers": st.integers(1, 4),
            "num_knights": st.integers(0, 4),
            "max_zombies": st.integers(1, 30),
            "max_arrows": st.integers(0, 5),
            "killable_knights": st.booleans(),
            "killable_archers": st.booleans(),
            "line_death": st.booleans(),
            "max_cycles": st.integers(1, 200),
        }
    ),
    st.integers(0, 1000),
)
def test_any_settings_equal_pettingzoo(variant, seed):
    compare_episode(RandomTeam(seed, ROAMING), seed, **variant)


def test_a_team_trained_here_scores_in_pettingzoos_own_game(trained):
    team = teamlens.load(trained)
    assert np.mean([play_original(team, seed) for seed in range(5)]) > 30


def test_baselines_score_what_is_known():
    def score(name, **settings):
        result = teamlens.evaluate(name, "kaz", episodes=3000, settings={"env": settings})
        return result.teams["defenders"].mean

    assert 2.3 < score("random") < 2.6
    assert 43.4 < score("aim") <= 44
    assert score("aim", spawn_delay=6) >= 135


def test_a_dead_archers_arrow_is_still_paid():
    env = EnvRecipe.checked("kaz", {}).build(1)
    env.reset(Episodes(0, "train"))
    archer = env.worlds.players[0, 0]
    env.worlds.zombies[0, :2] = [(archer["x"], 300, 0), (archer["x"], archer["y"] + 20, 0)]
    env.worlds.status["zombies"] = 2
    decision = empty_decision(env.spec, 1)
    decision.actions[0, :, 0] = ATTACK, WAIT, WAIT, WAIT
    env.step(decision)
    assert env.batch.terminated[0].tolist() == [True, False, False, False]
    paid = []
    for _ in range(6):
        env.step(decision)
        paid.append((env.batch.rewards[0, 0], env.batch.events[0, 0, KILLS]))
    assert sorted(paid) == [(0, 0)] * 5 + [(1, 1)]


def test_reset_with_a_seed_repeats_the_episode_on_a_used_instance():
    env = teamlens.parallel_env("kaz", render_mode="rgb_array")

    def play(seed):
        env.reset(seed=seed)
        for _ in range(33):
            env.step(dict.fromkeys(env.agents, WAIT))
        return env.state(), env.render()

    first, following, again = play(5), play(None), play(5)
    np.testing.assert_equal(first, again)
    assert first[1].shape == (720, 1280, 3)
    assert (first[0] != following[0]).any() and (first[1] != following[1]).any()
