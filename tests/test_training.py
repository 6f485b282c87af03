"""Budgets, seeds and resuming, for every learner in the registry."""

import json
import os
import signal
from functools import cache

import numpy as np
import pytest

import teamlens
from teamlens.core.arrays import flatten
from teamlens.learners import LEARNERS
from teamlens.runs.folder import RunFolder
from teamlens.runs.wording import interval_note
from tests.conftest import QUIET, SMALL, contents, run_command

SHORT_EPISODES = {"algo.lanes": 16, "algo.horizon": 16, "env.max_cycles": 150, "env.spawn_delay": 3}
TABLE_GAMES = ("boutilier", "matching-pennies", "penalty")


@cache
def fitting(game):
    return teamlens.list(game)[0].learners


def outcome(path, seed=0):
    """Everything that a seed's training leaves behind, apart from wall times."""
    folder = RunFolder.open(path)
    saved = folder.checkpoints([seed])[seed]
    curve = {name: saved.curve[name] for name in saved.curve.columns if name != "seconds"}
    # Seeds that train together keep their state for training in one piece.
    state = (
        {} if folder.manifest.is_bound else folder.cohort_checkpoint(range(seed, seed + 1)).state
    )
    return saved.position.steps, flatten(saved.weights), flatten(state), curve


def interrupt_at(share):
    def listener(progress):
        if progress.share >= share:
            signal.raise_signal(signal.SIGINT)

    return listener


@pytest.mark.parametrize("algo", list(LEARNERS))
def test_a_seed_repeats_alone_or_among_others_and_differs_from_them(tmp_path, algo):
    if "horizon" in LEARNERS[algo].settings_type.model_fields:
        env, settings = "kaz", SHORT_EPISODES
    else:
        env, settings = next(each for each in TABLE_GAMES if algo in fitting(each)), {}
    options = {"steps": 5120, "settings": settings, **QUIET}
    teamlens.train(
        env, algo, seed=0, seeds=4 if not settings else 2, out=tmp_path / "all", **options
    )
    teamlens.train(env, algo, seed=1, out=tmp_path / "alone", **options)
    np.testing.assert_equal(outcome(tmp_path / "all", 1), outcome(tmp_path / "alone", 1))
    (_, first, _, curve), (_, second, _, other) = (outcome(tmp_path / "all", n) for n in (0, 1))
    if settings:
        assert not any(np.array_equal(first[name], second[name]) for name in first)
    else:
        assert any(not np.array_equal(curve[name], other[name]) for name in curve)
        np.testing.assert_equal(*straight_and_resumed(tmp_path, env, algo, {}, 5120))


def straight_and_resumed(tmp_path, env, algo, settings, steps=10_240):
    options = {"steps": steps, "settings": settings, "report": False}
    teamlens.train(env, algo, out=tmp_path / "straight", progress=False, **options)
    with pytest.raises(KeyboardInterrupt):
        teamlens.train(env, algo, out=tmp_path / "stopped", progress=interrupt_at(0.5), **options)
    assert outcome(tmp_path / "stopped")[0] == pytest.approx(steps / 2, rel=0.02)
    moved = (tmp_path / "stopped").rename(tmp_path / "moved")
    teamlens.resume(moved, **QUIET)
    assert not any(str(tmp_path).encode() in content for content in contents(moved).values())
    return outcome(tmp_path / "straight"), outcome(moved)


@pytest.mark.parametrize(
    ("env", "algo", "settings", "steps"),
    [
        ("kaz", "ppo", SHORT_EPISODES, 10_240),
        ("kaz", "ppo", SHORT_EPISODES | {"env.obs": "pixels", "env.max_cycles": 20}, 1024),
        ("spread", "mappo", SMALL | {"algo.gru": True, "env.messages": 2}, 2048),
        ("pursuit", "q", {"algo.lanes": 16, "env.messages": 2, "algo.state": "paper"}, 10_240),
        ("pursuit", "q", {"algo.lanes": 16, "env.samurai": "learner"}, 10_240),
        ("rivals", "ppo", SMALL | {"env.steps": 7}, 5120),
    ],
)
def test_stopping_moving_and_resuming_equals_training_straight_through(
    toys, tmp_path, env, algo, settings, steps
):
    np.testing.assert_equal(*straight_and_resumed(tmp_path, env, algo, settings, steps))


def test_dqn_resumes_its_optimiser_and_schedule_on_a_fresh_replay_buffer(tmp_path):
    straight, resumed = straight_and_resumed(tmp_path, "kaz", "dqn", SHORT_EPISODES)
    for counter in ("latest/adam/count", "latest/updates", "remaining"):
        assert resumed[2][f"learners/0/{counter}"] == straight[2][f"learners/0/{counter}"] > 0
    assert resumed[3]["learner/defenders/epsilon"][-1] == pytest.approx(0.02)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_number_of_cores_does_not_change_the_run(tmp_path):
    one_core = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    out = tmp_path / "one"
    run_command("train", "kaz", "--steps", 50_000, "--out", out, "--no-report", prelude=one_core)
    teamlens.train("kaz", steps=50_000, out=tmp_path / "all", **QUIET)
    np.testing.assert_equal(outcome(tmp_path / "one"), outcome(tmp_path / "all"))


def test_resuming_a_finished_run_changes_nothing(small_run):
    before = contents(small_run)
    teamlens.resume(small_run, **QUIET)
    assert contents(small_run) == before


def test_a_new_budget_extends_every_seed_on_a_fresh_schedule(small_run):
    before, updates = outcome(small_run, 4), []
    run = teamlens.resume(small_run, steps=2560, report=False, progress=updates.append)
    assert [(each.seed, each.share) for each in updates] == [
        (seed, pytest.approx(tenth / 10)) for seed in (3, 4) for tenth in range(1, 11)
    ]
    steps, weights, _, curve = outcome(small_run, 4)
    assert steps == 8192 + 2560
    np.testing.assert_equal({n: curve[n][: len(each)] for n, each in before[3].items()}, before[3])
    assert max(np.abs(weights[name] - before[1][name]).max() for name in weights) > 1e-3
    assert run.curve()["seed"].unique(maintain_order=True).to_list() == [3, 4]


def test_unfinished_and_unequal_seeds_are_pointed_out(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        teamlens.train(
            "kaz", steps=2560, seeds=2, settings=SMALL, out=tmp_path, progress=interrupt_at(0.5)
        )
    assert "not finished" in interval_note(teamlens.evaluate(tmp_path, episodes=2))
    teamlens.resume(tmp_path, steps=256, **QUIET)
    assert [outcome(tmp_path, seed)[0] for seed in (0, 1)] == [1280 + 256, 256]
    assert "unequally" in interval_note(teamlens.evaluate(tmp_path, episodes=2))


def test_seconds_count_learning_time_and_checkpoints_come_within_ten(tmp_path, monkeypatch):
    clock, saves, save_cohort = [0.0], [], RunFolder.save_cohort

    def record_save(folder, seed, checkpoint):
        saves.append(clock[0])
        save_cohort(folder, seed, checkpoint)

    def two_seconds_pass(progress):
        clock[0] += 2

    monkeypatch.setattr("teamlens.runs.spending.monotonic", lambda: clock[0])
    monkeypatch.setattr(RunFolder, "save_cohort", record_save)
    teamlens.train(
        "kaz", seconds=40, settings=SMALL, out=tmp_path, report=False, progress=two_seconds_pass
    )
    assert RunFolder.open(tmp_path).checkpoints([0])[0].position.seconds == 40
    assert np.diff(saves).max() <= 10


def test_without_out_each_run_gets_a_fresh_folder_that_records_its_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = [teamlens.train("kaz", steps=1, settings=SMALL, **QUIET) for _ in range(3)]
    assert len({run.path for run in runs}) == 3
    saved = json.loads((runs[0].path / "run.json").read_text())
    assert (saved["format"], saved["env"]["settings"]["spawn_delay"], saved["lanes"]) == (1, 20, 16)
