"""Returns and the replay buffer against plain-Python oracles, and what Q-learning refuses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import teamlens
from teamlens.core.transitions import NO_DECISION, OPEN
from teamlens.learners.dqn.returns import as_one_agent, n_step_returns
from teamlens.learners.dqn.trainer import DqnTrainer
from tests.conftest import QUIET
from tests.test_transitions import oracle, scripts, windows

FINAL = 100


@given(scripts, st.integers(1, 5))
def test_n_step_returns_follow_each_seats_own_decisions(script, n):
    window, _ = next(windows(script, 12))
    returns = n_step_returns(window, np.full(window.reward.shape, FINAL), n, 0.5)
    links = {(seat, step): (reward, then) for seat, step, reward, then in oracle(script)}
    assert returns.counts.sum() == len(links)
    for seat, first in links:
        total, discount, step = 0, 1, first
        for _ in range(n):
            if (seat, step) in links:
                reward, step = links[seat, step]
                total, discount = total + discount * reward, discount * 0.5 * (step != "terminated")
        here = (1 + first, 0, seat)
        assert (returns.reward[here], returns.discount[here]) == (total, discount)
        if step != "terminated":
            assert 1 + first + returns.ahead[here] == (FINAL if step == "truncated" else 1 + step)


def test_a_team_lasts_as_long_as_its_last_member():
    gone = (False, 0, None)
    script = [((True, 2, "terminated"), (True, 0, None)), (gone, (True, 4, "truncated"))]
    window, _ = next(windows([*script, ((True, 0, None),) * 2], 3, team_spirit=1.0))
    team, finals = as_one_agent(window, np.full(window.reward.shape, FINAL))
    assert team.successor[[0, 3], 0, 0].tolist() == [NO_DECISION, OPEN]
    returns = n_step_returns(team, finals, 5, 0.5)
    assert [each[1, 0, 0] for each in returns] == [2 + 0.5 * 4, 0.25, FINAL - 1, True]


@pytest.mark.parametrize("algo", ["dqn", "vdn", "qmix"])
@pytest.mark.parametrize(("ending", "reward"), [("limit", 1), ("rules", 3)])
def test_time_limits_bootstrap_and_endings_do_not(learn, algo, ending, reward):
    settings = {"env_steps": 1, "env_ending": ending, "algo_target_rate": 0.1}
    assert learn("cashout", 8000, algo, algo_gamma=0.9, **settings).agents["a"].mean == reward


def test_masks_hold_for_several_heads_whether_greedy_or_exploring(learn):
    # The environment refuses an illegal action, so finishing shows that none was tried.
    result = learn("rivals", 8000, "dqn", algo_gamma=0)
    assert [each.mean / 4 for each in result.teams.values()] == [3, 3]


def test_a_full_buffer_keeps_each_frame_once_and_its_stacks_in_order(tmp_path, monkeypatch):
    trainers, learn_from = set(), DqnTrainer.learn_from
    monkeypatch.setattr(
        DqnTrainer, "learn_from", lambda self, *rest: trainers.add(self) or learn_from(self, *rest)
    )
    small = {"algo.lanes": 2, "algo.replay": 2000, "algo.n_step": 1, "algo.batch_size": 8}
    game = {"env.obs": "pixels", "env.max_cycles": 45, "algo.replay_ratio": 0.01}
    teamlens.train("kaz", "dqn", steps=3000, settings=small | game, out=tmp_path, **QUIET)
    replay = trainers.pop()._replay
    assert replay.planes.dtype == np.uint8 and len(replay.planes) == 2001
    assert 4 * len(replay) > 1200  # with three planes each, 666 decisions would fit
    rows = replay.sample((300,), np.random.default_rng(0))
    later = (rows + replay.experience.ahead[rows, 0]) % len(replay.experience.ahead)
    now, then = (replay.planes[replay.inputs.frames[each, 0]] for each in (rows, later))
    assert now[:, -1].any(axis=(1, 2)).all()
    np.testing.assert_array_equal(now[:, 1:], then[:, :-1])


@pytest.mark.parametrize(
    ("algo", "settings", "message"),
    [
        ("dqn", {"env.continuous_actions": True}, "needs discrete actions"),
        ("vdn", {"algo.team_spirit": 0.5}, "team_spirit must be 1"),
        ("dqn", {"algo.replay": 2 * 10**9, "env.N": 50}, "GB are free. Lower algo.replay"),
    ],
)
def test_a_job_that_it_cannot_do_is_refused_before_a_folder_is_made(
    tmp_path, algo, settings, message
):
    with pytest.raises(teamlens.TeamlensError, match=message):
        teamlens.train("spread", algo, settings=settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
