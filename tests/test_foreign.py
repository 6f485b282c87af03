"""Users' own environments: the cases that break other tools."""

import gc
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import teamlens
from teamlens.core.batch import empty_decision
from teamlens.core.env import Episodes
from teamlens.core.policy import RandomPolicy
from teamlens.core.transitions import TERMINATED, collect_step, empty_transitions, open_decisions
from teamlens.runs.folder import RunFolder
from teamlens.runs.playing import decisions, play_episodes
from teamlens.runs.recipes import EnvRecipe
from tests import foreign
from tests.conftest import QUIET, SMALL, contents, workers_of
from tests.test_training import interrupt_at, outcome

HERE = {"workers": 0}


def logged(tmp_path, env, team="random", **settings):
    path = tmp_path / "log.parquet"
    settings = {key.replace("_", ".", 1): value for key, value in settings.items()}
    teamlens.evaluate(team, env, episodes=2, settings=settings, log=path, **HERE)
    return pl.read_parquet(path).filter(episode=1)


def steps_by_agent(log):
    return dict(log.group_by("agent").agg("step").iter_rows())


def test_the_dead_get_no_more_actions_and_latecomers_no_earlier_rows(tmp_path):
    log = logged(tmp_path, foreign.Mortal, env_limit=5)
    assert steps_by_agent(log) == {"a": [0, 1, 2, 3, 4], "b": [0, 1], "c": [3, 4]}
    assert log["reward"].to_list() == [1] * 9
    assert log.filter("terminated").select("agent", "step").rows() == [("b", 1)]
    assert log.filter("truncated")["agent"].to_list() == ["a", "c"]


@pytest.mark.parametrize("algo", ["mappo", "qmix"])
def test_teams_train_through_deaths_and_late_joins(learn, algo):
    result = learn(foreign.Mortal, 1000, algo, env_limit=5)
    assert [each.mean for each in result.agents.values()] == [5, 2, 2]


def test_turn_takers_who_finish_are_stepped_once_with_none_and_survivors_keep_their_turns(tmp_path):
    log = logged(tmp_path, foreign.Queue)
    assert "".join(log["agent"]) == "abcdabcdcdcd"
    assert log["reward"].to_list() == [1] * 12
    assert log.filter("terminated")["step"].to_list() == [4, 5, 10, 11]


def test_a_won_game_pays_each_players_last_move_once():
    recipe = EnvRecipe.checked("classic/tictactoe-v3", {}, **HERE)
    agents, window = np.arange(2), empty_transitions(5, 1, 2)
    with closing(recipe.build(1)) as env:
        env.reset(Episodes(0, "test", 0, 1))
        decision = empty_decision(env.spec, 1)
        for slot, square in enumerate([0, 3, 1, 4, 2], 1):
            decision.actions[:] = square
            open_decisions(window, slot, env.batch.acting, env.batch.tick, agents)
            env.step(decision)
            collect_step(window, env.batch, agents, agents, 0.0)
        assert env.spec.outcomes[env.batch.outcome[0]] == "player_1 wins"
    assert np.argwhere(window.successor[:, 0] == TERMINATED).tolist() == [[4, 1], [5, 0]]
    assert window.reward[1:, 0].tolist() == [[0, 0], [0, 0], [0, 0], [0, -1], [1, 0]]


@pytest.mark.parametrize(
    ("env", "facts", "ending"),
    [
        (foreign.Judged, {"outcomes": "home,lost"}, "home"),
        (foreign.Tuples, {}, "timeout"),
        (foreign.Tuples, {"time_limit": 9}, "timeout"),
        (lambda: foreign.Simple(limit=None), {"time_limit": 3}, "timeout"),
    ],
)
def test_the_final_observation_and_info_survive_the_reset(env, facts, ending):
    recipe = EnvRecipe.checked(env, {}, facts=facts, **HERE)
    with closing(recipe.build(2)) as env:
        batch = env.batch
        for decision, _ in zip(
            decisions(env, RandomPolicy(env.spec), Episodes(0, "train")), range(3), strict=False
        ):
            env.step(decision)
        assert (batch.final_observations == 3).all() and (batch.observations == 0).all()
        assert batch.truncated.all() and not batch.terminated.any()
        assert (batch.finished.tolist(), batch.episode.tolist()) == ([0, 1], [2, 3])
        assert env.spec.outcomes[batch.outcome[0]] == ending


@pytest.mark.parametrize("algo", ["ppo", "mappo", "dqn"])
def test_agents_with_different_nested_spaces_all_learn(learn, algo):
    result = learn(foreign.Uneven, 4000, algo)
    assert min(each.mean for each in result.agents.values()) > 0.9


def test_a_saved_team_keeps_its_scales_and_ignores_the_order_of_keys(tmp_path):
    run = teamlens.train(
        foreign.Uneven, "mappo", steps=1000, settings=SMALL, out=tmp_path / "run", **HERE, **QUIET
    )
    assert RunFolder.open(run.path).manifest.spec.state_size == 1
    before, team = contents(run.path), teamlens.load(run)
    backwards = logged(tmp_path, foreign.Uneven, run, env_backwards=True)
    assert backwards.equals(logged(tmp_path, foreign.Uneven, run))
    for _ in range(50):
        team.act({"large": np.full(11, 2000.0)})
    team.act(foreign.Uneven().reset(seed=0)[0])
    assert contents(run.path) == before
    script = (
        "import json, sys, teamlens; from tests.foreign import Uneven\n"
        "team = teamlens.load(sys.argv[1]); team.act(Uneven().reset(seed=0)[0])\n"
        "print(json.dumps(team.probabilities['large'].tolist()))"
    )
    elsewhere = json.loads(subprocess.check_output([sys.executable, "-c", script, run.path]))
    assert elsewhere == team.probabilities["large"].tolist() and max(elsewhere) > 0.4


@pytest.mark.parametrize(("algo", "place"), [("ppo", "observation"), ("dqn", "info")])
def test_a_masked_favourite_is_never_chosen_and_a_blank_final_mask_does_no_harm(
    tmp_path, algo, place
):
    settings = {"env.place": place, "algo.lanes": 8, "algo.lr": 1e-2, "algo.gamma": 0.5}
    run = teamlens.train(
        foreign.Masked, algo, steps=3000, settings=settings, out=tmp_path, **HERE, **QUIET
    )
    team, env, chosen = teamlens.load(run), foreign.Masked(place), []
    for _ in range(20):
        observations, infos = env.reset()
        while env.agents:
            actions = team.act(observations, infos)
            chosen.append(actions["a"])
            observations, *_, infos = env.step(actions)
    assert np.mean(chosen[::2]) > 1.8 and max(chosen[1::2]) == 1


def test_a_blank_mask_for_a_living_agent_is_named():
    with pytest.raises(
        teamlens.TeamlensError, match=r"step 2 .* of a has an action_mask that allows no"
    ):
        teamlens.check(foreign.Masked, settings={"env.blank_at": 2}, **HERE)


@pytest.mark.parametrize("is_sloppy", [False, True])
def test_episodes_differ_but_repeat_whatever_the_lanes_and_workers(is_sloppy):
    def returns(lanes, workers, seed=0):
        recipe = EnvRecipe.checked(foreign.Dicey, {"is_sloppy": is_sloppy}, workers=workers)
        episodes = Episodes(seed, "test", 0, 12)
        return play_episodes(recipe, lambda env: RandomPolicy(env.spec), episodes, lanes).returns

    untouched = np.random.get_state()[1].copy()
    first = returns(4, 0)
    assert len(np.unique([first, returns(4, 0, seed=1)])) == 48
    np.testing.assert_array_equal(first, returns(5, 2))
    np.testing.assert_array_equal(untouched, np.random.get_state()[1])


def test_a_run_repeats_with_any_workers_and_resumes_from_anywhere(tmp_path, monkeypatch):
    options = {"steps": 2048, "settings": SMALL | {"spec.step_cost": 1e-4}, "report": False}
    env = "tests.foreign:Dicey"
    teamlens.train(env, out=tmp_path / "two", workers=2, progress=False, **options)
    teamlens.train(env, out=tmp_path / "none", progress=False, **HERE, **options)
    np.testing.assert_equal(outcome(tmp_path / "two"), outcome(tmp_path / "none"))
    with pytest.raises(KeyboardInterrupt):
        teamlens.train(env, out=tmp_path / "stopped", progress=interrupt_at(0.5), **options)
    assert not workers_of()
    (tmp_path / "stopped").rename(tmp_path / "moved")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(teamlens.TeamlensError, match=f"add `--env {env}`"):
        teamlens.resume("moved")
    teamlens.resume("moved", env=env, **HERE, **QUIET)
    steps, _, state, curve = outcome(tmp_path / "moved")
    straight = outcome(tmp_path / "two")[2]
    assert steps == 2048 and set(curve["episode_steps"]) == {3}
    for counter in ("latest/adam/count", "latest/updates", "remaining"):
        assert state[f"learners/0/{counter}"] == straight[f"learners/0/{counter}"]


def test_memory_stays_flat_over_thousands_of_episodes_with_fresh_names(tmp_path):
    blocks = []

    def count(progress):
        if progress.steps in (4096, 12_032):
            gc.collect()
            blocks.append(sys.getallocatedblocks())

    run = teamlens.train(
        foreign.Strangers,
        steps=12_000,
        settings=SMALL | {"algo.lr": 1e-2},
        out=tmp_path,
        report=False,
        progress=count,
        **HERE,
    )
    # One object kept per episode would add 4,000. The curve still gains a row each round here.
    assert blocks[1] - blocks[0] < 2000
    assert teamlens.load(run).act({"guest_77": [0], "guest_78": [0]}) == {
        "guest_77": 1,
        "guest_78": 1,
    }


def test_a_gru_forgets_each_episode_in_a_lane_that_plays_several(tmp_path):
    run = teamlens.train(
        "spread", steps=5000, settings=SMALL | {"algo.gru": True}, out=tmp_path, **QUIET
    )
    recipe, make = (
        EnvRecipe.checked("spread", {}),
        lambda env: teamlens.load(run)._controller.policy,
    )
    one_lane = play_episodes(recipe, make, Episodes(0, "test", 0, 6), lanes=1)
    np.testing.assert_array_equal(
        one_lane.returns, play_episodes(recipe, make, Episodes(0, "test", 0, 6)).returns
    )


def test_large_images_are_averaged_down_but_reach_your_own_policy_whole(tmp_path):
    with closing(EnvRecipe.checked(foreign.Camera, {}, **HERE).build(1)) as env:
        env.reset(Episodes(0, "test"))
        image = env.batch.images[0, 0].copy()
    assert image.shape == (3, 50, 75) and np.argwhere(image).tolist() == [[0, 2, 5]]
    assert image.max() == 100

    def policy(observations):
        np.testing.assert_array_equal(observations["a"], foreign.Camera().observe("a"))
        return dict.fromkeys(observations, 1)

    assert logged(tmp_path, foreign.Camera, policy)["reward"].sum() == 6


def test_your_own_policy_gets_observations_in_their_own_form(tmp_path):
    def policy(observations, infos):
        assert all(
            foreign.Uneven().observation_space(a).contains(o) for a, o in observations.items()
        )
        assert infos["nested"]["action_mask"].tolist() == [1] * 5
        cue = observations["nested"]["pair"][0] + 1
        return {"small": cue, "large": 2 + cue, "nested": [cue, 0]}

    assert logged(tmp_path, foreign.Uneven, policy)["reward"].to_list() == [1, 1, 1]


def test_a_log_with_amounts_messages_and_odd_names_reads_back(tmp_path):
    settings = {"env.messages": 2, "spec.teams": "=cmd():*"}
    teamlens.evaluate(
        "random", foreign.Tuples, episodes=30, settings=settings, log=tmp_path / "log.csv", **HERE
    )
    log = pl.read_csv(tmp_path / "log.csv").filter(agent="agent_1")
    assert log["team"][0] == "'=cmd()" and set(log["message_action"]) == {0, 1}
    np.testing.assert_allclose(log["amount"] + log["part1_amount"], log["reward"], atol=1e-6)
    assert (log["action"] == ((log["amount"] + 2) / 4 * 5).floor()).all()
    assert teamlens.diagnose(tmp_path / "log.csv").influence.verdict != "detected"


def test_an_environment_that_seeds_itself_is_not_scored_on_one_episode_again_and_again():
    scores = teamlens.evaluate("random", foreign.SelfSeeded, episodes=400, **HERE).agents["a"]
    assert scores.low < 0 < scores.high == pytest.approx(scores.mean + 1.96 * 3 / 20, abs=0.05)


def test_awkward_but_legal_spaces_train_and_play(tmp_path):
    with pytest.warns(teamlens.TeamlensWarning, match="observed 3 at .* read as no choice"):
        run = teamlens.train(
            foreign.Awkward,
            "mappo",
            steps=512,
            settings=SMALL,
            out=tmp_path / "run",
            **HERE,
            **QUIET,
        )
        team = teamlens.load(run)
        log = logged(tmp_path, foreign.Awkward, lambda seen: team.act({n: seen[n] for n in (0, 1)}))
    assert log["reward"].to_list() == [3] * 6 and log["part2_amount"].min() >= 2e6


def test_a_newcomer_takes_the_seat_of_one_who_leaves_in_the_same_step(tmp_path):
    assert steps_by_agent(logged(tmp_path, foreign.Relief)) == {"guest_0": [0, 1, 2, 3]}


def test_rivals_in_a_timed_game_have_a_winner():
    outcomes = teamlens.evaluate("random", foreign.Matching, episodes=50, **HERE).outcomes
    assert outcomes["a wins"] + outcomes["b wins"] == 1


def test_editing_the_file_during_a_run_changes_nothing_in_it(tmp_path):
    file = tmp_path / "game.py"
    file.write_text("from tests.foreign import Simple")
    options = {"steps": 256, "seeds": 2, "out": tmp_path / "run", "report": False, **HERE}
    lanes = {"algo.lanes": 4, "env.limit": 2}
    run = teamlens.train(
        f"{file}:Simple", settings=lanes, progress=lambda _: file.write_text("("), **options
    )
    assert set(run.curve()["seed"]) == {0, 1}


def test_a_script_without_a_main_guard_trains_on_a_class_of_its_own(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import teamlens\n"
        "from tests.foreign import Simple\n"
        "class Mine(Simple):\n"
        "    def reward(self, agent, action):\n"
        "        return PRIZE\n"
        "PRIZE = 7\n"
        "print(teamlens.evaluate('random', Mine, episodes=4).agents['a'].mean)\n"
    )
    where = os.environ | {"PYTHONPATH": str(Path(foreign.__file__).parent.parent)}
    assert subprocess.check_output([sys.executable, script], env=where, text=True) == "21.0\n"


def test_a_team_passes_over_an_agent_whose_final_mask_is_blank(small_run):
    seen = dict.fromkeys(("archer_0", "knight_1"), np.zeros((27, 5)))
    actions = teamlens.load(small_run).act(seen, {"archer_0": {"action_mask": [0] * 6}})
    assert list(actions) == ["knight_1"]
