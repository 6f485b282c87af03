"""`spread` against mpe2."""

import numpy as np
import pytest
from mpe2 import simple_spread_v4

import teamlens
from tests.conftest import QUIET


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"continuous_actions": True},
        {"N": 1},
        {"N": 9, "local_ratio": 0.2, "max_cycles": 40},
        {"N": 6, "continuous_actions": True, "local_ratio": 1.0},
    ],
    ids=str,
)
def test_equals_mpe2_step_by_step(settings):
    ours = teamlens.parallel_env("spread", **settings)
    theirs = simple_spread_v4.parallel_env(**settings, benchmark_data=True)
    assert ours.state_space == theirs.state_space
    collisions = 0
    for seed in range(8):
        ours.reset(seed=seed), theirs.reset(seed=seed)
        world, start = theirs.unwrapped.world, ours._world.worlds
        for entity, place in zip(
            world.entities, [*start.places[0], *start.landmarks[0]], strict=True
        ):
            entity.state.p_pos = place.copy()
        for index, agent in enumerate(theirs.agents):
            assert ours.action_space(agent) == theirs.action_space(agent)
            assert ours.observation_space(agent) == theirs.observation_space(agent)
            theirs.action_space(agent).seed(100 * seed + index)
        while theirs.agents:
            actions = {agent: theirs.action_space(agent).sample() for agent in theirs.agents}
            got, expected = ours.step(actions), theirs.step(actions)
            for part in (0, 1):
                for agent in actions:
                    np.testing.assert_allclose(got[part][agent], expected[part][agent], atol=1e-6)
            assert got[2:4] == expected[2:4] and ours.agents == theirs.agents
            np.testing.assert_allclose(ours.state(), theirs.state(), atol=1e-6)
            collisions += sum(info["benchmark_data"][1] for info in expected[4].values())
    assert collisions or settings == {"N": 1}


def test_games_start_evenly_over_the_square():
    env = teamlens.parallel_env("spread", N=200)
    seen = env.reset(seed=0)[0]["agent_0"]
    places = seen[4:-398].reshape(-1, 2) + seen[2:4]
    assert np.quantile(places, [0, 0.25, 0.5, 0.75, 1]) == pytest.approx(
        [-1, -0.5, 0, 0.5, 1], abs=0.1
    )


def test_a_team_trained_here_plays_as_well_in_mpe2(tmp_path):
    run = teamlens.train("spread", steps=1e6, out=tmp_path, **QUIET)
    here = teamlens.evaluate(run, episodes=1000)
    there = teamlens.evaluate(run, "mpe/simple_spread_v4", episodes=60).teams["agents"]
    assert there.low < here.teams["agents"].mean < there.high
    assert here.baselines["random"].teams["agents"].high < -75 < -45 < there.low
    assert here.baselines["assign"].teams["agents"].mean > -27
