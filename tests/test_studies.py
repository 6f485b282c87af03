"""Many runs: grids, processes, interruptions, failures and loggers."""

import json
import os
import signal
import struct

import pytest
from tensorboardX.proto.event_pb2 import Event

import teamlens
from teamlens.runs.folder import RunFolder, locked
from tests.conftest import QUIET, SMALL, contents, run_command, weights_of, workers_of


def names(study):
    return [run.name for run in study.runs]


def test_a_seed_in_a_process_equals_that_seed_alone(tmp_path):
    job, seen = {"steps": 8192, "settings": SMALL, "report": False}, set()
    watch = lambda progress: seen.update(each.pid for each in workers_of())  # noqa: E731
    many = teamlens.train("kaz", seeds=3, jobs=2, out=tmp_path / "many", progress=watch, **job)
    alone = teamlens.train("kaz", seed=2, out=tmp_path / "alone", progress=False, **job)
    assert weights_of(many)[2] == weights_of(alone)[2] != weights_of(many)[1]
    assert len(seen) == 2 and not workers_of()


def test_keys_go_to_the_learners_and_environments_that_have_them(tmp_path):
    grid = {"algo.weight": "5, 20", "env.k": [-10, -50]}
    study = teamlens.study("climbing,penalty", "q,FMQ", grid=grid, seeds=2, out=tmp_path, **QUIET)
    assert len(study.runs) == 1 + 2 + 2 + 4 and not study.failures
    assert {"climbing_q", "climbing_fmq_weight=5", "penalty_q_k=-50"} < {*names(study)}
    manifest = RunFolder.open(tmp_path / "penalty_fmq_weight=20_k=-10").manifest
    assert manifest.env.settings["k"] == -10 and manifest.seeds == (0, 1)
    assert [each.settings["weight"] for each in manifest.learners.values()] == [20]


def test_a_file_and_flags_make_the_same_study(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(
        '[study]\nenvs = ["rps"]\nalgos = ["q", "q+wolf-phc"]\nseeds = 2\n'
        "steps = 500\n[grid]\nalgo.lr = [0.1, 0.5]\n[algo]\nepsilon_end = 0.1\n"
    )
    written = teamlens.study(file, out=tmp_path / "a", **QUIET)
    flags = "--algo q,q+wolf-phc --seeds 2 --steps 500 --grid algo.lr=1e-1,.5 --no-report"
    flags += " --set algo.epsilon_end=0.1"
    done = run_command("study", "rps", *flags.split(), "--out", tmp_path / "b")
    assert done.returncode == 0 and len(written.runs) == 4
    assert all(weights_of(run) == weights_of(tmp_path / "b" / run.name) for run in written.runs)


@pytest.mark.parametrize("go_on", ["repeat", "resume"])
def test_an_interrupted_study_carries_on_where_it_stopped(tmp_path, go_on):
    job = {"grid": {"algo.lr": [1e-3, 3e-3]}, "settings": SMALL, "steps": 2048, "seeds": 2}
    job |= {"jobs": 1, "report": False}
    whole, out = (
        teamlens.study("kaz", out=tmp_path / "whole", progress=False, **job),
        tmp_path / "cut",
    )

    def interrupt(progress):
        if progress.seed == 1 and progress.steps == 1024:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        teamlens.study("kaz", out=out, progress=interrupt, **job)
    notes = teamlens.compare(out, report=False, episodes=4).notes
    assert "did not finish: seed 1 of kaz_lr=0.001 and seed 1 of kaz_lr=0.003" in notes[0]
    updates = []
    if go_on == "repeat":
        teamlens.study("kaz", out=out, progress=updates.append, **job)
    else:
        teamlens.resume(out, jobs=1, report=False, progress=updates.append)
    assert {each.seed for each in updates} == {1} and updates[0].steps > 1024
    assert all(weights_of(run) == weights_of(out / run.name) for run in whole.runs)


def test_a_study_can_grow_but_not_change(tmp_path):
    teamlens.study("climbing", "q", seeds=2, out=tmp_path, **QUIET)
    before = contents(tmp_path / "climbing_q")
    teamlens.study("climbing", "fmq,q", seeds=2, out=tmp_path, **QUIET)
    assert json.loads((tmp_path / "study.json").read_text())["runs"] == [
        "climbing_q",
        "climbing_fmq",
    ]
    with pytest.raises(teamlens.TeamlensError, match=r"begun with algo.*lr 0.1, not 0.5"):
        teamlens.study("climbing", "q", seeds=2, settings={"algo.lr": 0.5}, out=tmp_path, **QUIET)
    with locked(tmp_path), pytest.raises(teamlens.TeamlensError, match="Another process"):
        teamlens.resume(tmp_path / "climbing_q", **QUIET)
    assert contents(tmp_path / "climbing_q") == before


def test_added_seeds_equal_those_of_a_study_that_had_them_all_along(tmp_path):
    for out, seeds in (("grown", 3), ("grown", 8), ("whole", 8)):
        teamlens.study("soccer", "q", steps=500, seeds=seeds, out=tmp_path / out, **QUIET)
    assert weights_of(tmp_path / "grown/soccer_q") == weights_of(tmp_path / "whole/soccer_q")
    assert len(weights_of(tmp_path / "grown/soccer_q")) == 8


def test_a_setting_overrides_the_files_grid(tmp_path):
    (file := tmp_path / "study.toml").write_text(
        'study.envs = "climbing"\ngrid.algo.lr = [0.1, 0.2]'
    )
    study = teamlens.study(file, settings={"algo.lr": 0.7}, out=tmp_path / "study", **QUIET)
    assert names(study) == ["climbing"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_run_that_fails_is_reported_and_the_rest_go_on(tmp_path, jobs):
    job = {"settings": SMALL, "steps": 1024, "seeds": 1, "jobs": jobs, "out": tmp_path}
    study = teamlens.study("kaz", grid={"algo.lr": [1e30, 1e-3]}, **job, **QUIET)
    assert [*study.failures] == ["kaz_lr=1e30, seed 0"]
    assert "NaN" in next(iter(study.failures.values()))
    assert teamlens.evaluate(study.runs[1], episodes=2).seeds[0].finished


def test_a_misfit_is_reported_with_exit_code_1(tmp_path):
    line = "study", "climbing", "matching-pennies", "--algo=q,minimax-q", "--seeds=1", "--steps=100"
    done = run_command(*line, "--out", tmp_path)
    assert done.returncode == 1 and "Failed: climbing_minimax-q" in done.stderr
    assert "too few seeds to tell" in done.stdout and (tmp_path / "comparison/report.html").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algo": "q,fmqq"}, "Did you mean 'fmq'"),
        ({"env": "climbing,climbng"}, "Did you mean 'climbing'"),
        ({"grid": {"algo.lr": [0.1, -1]}}, "algo.lr cannot be -1"),
        ({"algo": "q", "grid": {"algo.lrr": [1]}}, "Did you mean 'algo.lr'"),
        ({"grid": {"algo.lr": ""}}, "no values"),
        ({"grid": {"lr": [1]}}, "needs a section"),
        ({"grid": {"algo.lr": range(1001)}}, "1,001 runs"),
        ({"grid": {"steps": [1]}}, r"in the table \[study\]"),
        ({"grid": {"algo.lr": [1]}, "settings": {"algo.lr": 1}}, "both set and in the grid"),
        ({"env": None}, "needs an environment"),
        ({"jobs": 0}, "jobs cannot be 0"),
    ],
)
def test_a_mistake_is_refused_before_anything_trains(tmp_path, options, message):
    with pytest.raises(teamlens.TeamlensError, match=message):
        teamlens.study(**{"env": "climbing", "out": tmp_path / "study"} | options)
    assert not any(tmp_path.iterdir())


def test_loggers_get_each_row_of_the_curve_once(tmp_path):
    rows = []
    run = teamlens.train(
        "climbing", seeds=2, logger=rows.append, tensorboard=True, out=tmp_path, **QUIET
    )
    curve = run.curve()
    assert sorted(rows, key=lambda row: row["seed"]) == [
        {"run": tmp_path, **r} for r in curve.to_dicts()
    ]
    (file,) = (tmp_path / "tensorboard" / "seed-1").iterdir()
    data, logged, column = file.read_bytes(), [], curve.columns[5]
    while data:
        (size,) = struct.unpack("<Q", data[:8])
        event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
        logged += [(event.step, v.simple_value) for v in event.summary.value if v.tag == column]
    own = curve.filter(seed=1)
    assert [step for step, _ in logged] == own["steps"].to_list()
    assert [value for _, value in logged] == pytest.approx(own[column].to_list(), rel=1e-6)


def test_results_show_in_a_notebook(trained):
    page = trained._repr_html_()
    assert page.count("<table>") >= 2 and trained.diagnosis.contribution.verdict in page
    assert f"{trained.evaluation.teams['defenders'].mean:.2f}" in page


def test_only_facts_about_the_game_tell_its_runs_apart(tmp_path):
    from examples.own_environment import Movers

    job = {"steps": 16, "seeds": 1, "workers": 0, "out": tmp_path, **QUIET}
    keys, grid = {"algo.lanes": 2, "spec.time_limit": 5}, {"spec.step_cost": [1e-3, 1e-2]}
    study = teamlens.study(Movers, "ppo", grid=grid, settings=keys, **job)
    assert len(teamlens.compare(study, report=False, episodes=2, workers=0).tasks) == 1
    with pytest.raises(teamlens.TeamlensError, match=r"spec.time_limit 5, not 10"):
        teamlens.study(Movers, "ppo", grid=grid, settings=keys | {"spec.time_limit": 10}, **job)
