"""What every environment in the registry must do."""

import warnings

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import teamlens
from teamlens.core.arrays import flatten
from teamlens.core.env import Episodes
from teamlens.core.policy import Controller, RandomPolicy
from teamlens.envs import ENVIRONMENTS
from teamlens.runs.playing import decisions, play_episodes
from teamlens.runs.recipes import EnvRecipe

VARIANTS = {
    "kaz from pixels": ("kaz", {"obs": "pixels", "max_cycles": 30, "spawn_delay": 1}),
    "continuous spread": ("spread", {"continuous_actions": True, "N": 2}),
    "pursuit by self-play": ("pursuit", {"samurai": "learner", "size": 7, "tracking": False}),
    "crowded pursuit": ("pursuit", {"moves": "simultaneous", "style": "maze", "assassins": 9}),
    "continuous self-play": ("pursuit-continuous", {"samurai": "learner", "size": 8}),
    "crowded market": (
        "market",
        {
            "traders": 2,
            "adversary": True,
            "noise": 2,
            "momentum": 3,
            "reversion": 1,
            "signal": 0.1,
            "stress": "delay",
        },
    ),
    "spread with messages": ("spread", {"messages": 3}),
}
WORLDS = {name: (name, {}) for name in ENVIRONMENTS} | VARIANTS
pytestmark = pytest.mark.parametrize(("name", "settings"), WORLDS.values(), ids=WORLDS)


def random_policy(env):
    return RandomPolicy(env.spec)


def assert_same_totals(first, second):
    for left, right in zip(first, second, strict=True):
        np.testing.assert_array_equal(left, right)


def test_passes_pettingzoos_api_and_seed_tests(name, settings):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(teamlens.parallel_env(name, **settings), num_cycles=1000)
        parallel_seed_test(lambda: teamlens.parallel_env(name, **settings))


def test_an_episode_depends_only_on_seed_split_and_number(name, settings):
    recipe = EnvRecipe.checked(name, settings)
    for make in recipe.blueprint.baselines.values():
        whole = play_episodes(recipe, make, Episodes(1, "test", 0, 150))
        assert whole.episode.tolist() == list(range(150))
        assert_same_totals(whole, play_episodes(recipe, make, Episodes(1, "test", 0, 150), lanes=7))
        part = play_episodes(recipe, make, Episodes(1, "test", 40, 43), lanes=1)
        assert_same_totals(whole.select(slice(40, 43)), part)


def test_seeds_splits_and_episodes_differ(name, settings):
    recipe = EnvRecipe.checked(name, settings)
    choices = [(0, "test", 0, 30), (1, "test", 0, 30), (0, "train", 0, 30), (0, "test", 30, 60)]
    played = [play_episodes(recipe, random_policy, Episodes(*each)) for each in choices]
    assert len({each.returns.tobytes() + each.events.tobytes() for each in played}) == len(choices)


def test_a_snapshot_restores_the_future_in_another_instance(name, settings):
    recipe = EnvRecipe.checked(name, settings)
    first, second = recipe.build(5), recipe.build(5)
    controller = Controller(random_policy(first), first.spec, 5)

    def play(env, steps):
        for _ in range(steps):
            env.step(controller.decide(env.batch))
        return env.snapshot()

    first.reset(Episodes(2, "train"))
    snapshot = play(first, 100)
    expected = flatten(play(first, 400))
    second.restore(snapshot)
    np.testing.assert_equal(flatten(play(second, 400)), expected)


def test_the_batch_keeps_its_promises(name, settings):
    recipe = EnvRecipe.checked(name, settings)
    env = recipe.build(8)
    batch = env.batch
    for make in recipe.blueprint.baselines.values():
        for decision in decisions(env, make(env), Episodes(0, "train", 0, 12)):
            taken = decision.actions + np.array(env.spec.head_edges[:-1])
            chances = np.take_along_axis(decision.probabilities, taken, axis=-1)
            assert (chances[batch.acting] > 0).all()
            was_alive = batch.alive.copy()
            env.step(decision)
            left = batch.terminated | batch.truncated
            assert not (batch.terminated & batch.truncated).any()
            assert not (left & ~was_alive).any()
            assert not (batch.acting & ~batch.alive).any()
            assert (left == was_alive)[batch.finished >= 0].all()
            for seat, agent in enumerate(env.spec.agents):
                low, high = np.array(agent.observation_bounds, float)
                seen = batch.observations[batch.alive[:, seat], seat]
                assert np.isfinite(seen).all() and not ((seen < low) | (seen > high)).any()


@pytest.mark.parametrize("action", [-1, 10**6, 2**40, 0.5, "up", None, [0] * 50])
def test_a_bad_action_is_refused_and_changes_nothing(name, settings, action):
    env, twin = teamlens.parallel_env(name, **settings), teamlens.parallel_env(name, **settings)
    env.reset(seed=0), twin.reset(seed=0)
    good = {agent: env.action_space(agent).sample() for agent in env.agents}
    culprit = [agent for agent in env.agents if agent != "samurai"][-1]  # which may wait its turn
    with pytest.raises(teamlens.TeamlensError, match=culprit):
        env.step(good | {culprit: action})
    np.testing.assert_equal(env.step(good), twin.step(good))
