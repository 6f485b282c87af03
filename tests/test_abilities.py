"""One game per ability, which a learner wins with that ability and loses without it."""

import numpy as np
import pytest

import teamlens
from teamlens.runs.folder import RunFolder
from tests.conftest import QUIET, SMALL


@pytest.mark.parametrize(("gru", "share"), [(True, 1), (False, 0.5)])
def test_only_a_gru_remembers(learn, gru, share):
    # Episodes of 6 steps straddle the windows of 16.
    result = learn("recall", 25_000, env_steps=6, algo_gru=gru)
    assert result.agents["a"].mean == pytest.approx(share, abs=0.08)


@pytest.mark.parametrize(("symbols", "share"), [(4, 1), (0, 1 / 3)])
def test_only_messages_pass_on_a_hidden_cue(learn, symbols, share):
    result = learn("whisper", env_messages=symbols, algo_entropy=0.03)
    assert result.teams["team"].mean == pytest.approx(share, abs=0.08)


def test_a_loaded_team_relays_its_messages_and_the_diagnosis_finds_them(toys, tmp_path):
    settings = SMALL | {"env.messages": 4, "algo.lr": 3e-3, "algo.entropy": 0.03}
    run = teamlens.train("whisper", settings=settings, out=tmp_path, **QUIET)
    team = teamlens.load(run)
    for env in (teamlens.parallel_env("whisper"), teamlens.parallel_env("whisper", messages=4)):
        won = 0
        for seed in range(50):
            observations, _ = env.reset(seed=seed)
            team.reset()
            while env.agents:
                actions = team.act(observations)
                assert all(env.action_space(name).contains(actions[name]) for name in actions)
                observations, rewards, *_ = env.step(actions)
            won += rewards["runner"]
        assert won >= 45
    diagnosis = teamlens.diagnose(run)
    reliance = diagnosis.reliance
    assert diagnosis.influence.verdict == "detected"
    assert [part.name for part in reliance.parts if part.verdict == "detected"] == ["runner"]


@pytest.mark.parametrize(("algo", "team_return"), [("dqn", 1), ("vdn", 5), ("qmix", 5)])
def test_only_a_mixer_credits_a_pass_whose_result_only_the_partner_sees(learn, algo, team_return):
    options = {"env_steps": 9, "algo_target_rate": 0.1, "algo_sharing": "agent"}
    assert learn("assist", 10_000, algo, **options).teams["team"].mean == team_return


@pytest.mark.parametrize(("algo", "team_return"), [("vdn", 7), ("qmix", 8)])
def test_only_qmix_sees_the_better_room_through_its_partners_exploration(learn, algo, team_return):
    result = learn(
        "twostep",
        15_000,
        algo,
        algo_target_rate=0.1,
        algo_epsilon_end=1,
        algo_n_step=1,
        algo_sharing="agent",
    )
    assert result.teams["team"].mean == team_return


def test_ppo_sets_amounts_beside_choices_and_past_an_open_limit(learn):
    result = learn("dial", 40_000, algo_team_spirit=0, algo_entropy=0)
    assert min(each.mean for each in result.agents.values()) > -0.12
    assert max(each.mean for each in result.baselines["random"].agents.values()) < -0.25


@pytest.mark.parametrize(("algo", "sharing"), [("ppo", "heads"), ("dqn", "agent")])
def test_the_image_encoder_sees_into_every_corner(learn, algo, sharing):
    result = learn("gallery", 8000, algo, algo_sharing=sharing, algo_team_spirit=0)
    assert result.teams["team"].mean > 1.9


@pytest.mark.parametrize(("algo", "explained"), [("mappo", True), ("ppo", False)])
def test_only_a_central_critic_knows_what_a_teammate_sees(toys, tmp_path, algo, explained):
    run = teamlens.train("windfall", algo, steps=10_000, settings=SMALL, out=tmp_path, **QUIET)
    # Half the squared error: a critic that is blind for one of two agents is left with a quarter.
    loss = run.curve()["learner/team/value_loss"][-1]
    assert loss < 0.02 if explained else loss == pytest.approx(0.25, abs=0.05)


def test_the_pool_holds_past_teams_that_play_their_share_of_episodes(toys, tmp_path):
    settings = SMALL | {"algo.lr": 1e-2, "algo.gamma": 0, "algo.pool": 4}
    run = teamlens.train("rivals", steps=20_480, settings=settings, out=tmp_path, **QUIET)
    saved = RunFolder.open(run.path).cohort_checkpoint(range(1))
    pool = [each["head.bias"] for _, each in sorted(saved.state["league"]["0"].items())]
    assert len({bias.tobytes() for bias in pool}) == 4 and not pool[0].any()
    # The curve holds only the half of the episodes that no past, weaker team played in.
    assert run.curve()["episodes"].sum() == pytest.approx(20_480 / 4 / 2, rel=0.01)
    assert np.min(run.curve().tail(1).select("team/Red Team", "team/blue").to_numpy()) > 11.5
