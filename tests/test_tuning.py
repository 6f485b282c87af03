"""`tune`."""

import json
import os
import signal

import pytest

import teamlens
from teamlens.learners import LEARNERS
from teamlens.runs.folder import RunFolder
from teamlens.runs.recipes import LearnerRecipe
from teamlens.studies.tuning.space import search_space
from tests.conftest import QUIET, SMALL, run_command

POOR = {"algo.weight": 0, "algo.temperature_start": 0.1}


def test_it_recovers_from_a_poor_start_and_train_takes_the_winner(tmp_path):
    tuning = teamlens.tune(
        "climbing", "fmq", trials=14, settings=POOR, out=tmp_path, jobs=1, progress=False
    )
    recheck = tuning.recheck
    assert tuning.trials[0].settings["weight"] == 0 and recheck.difference.verdict == "better"
    assert recheck.winner.mean > 21 and recheck.start.mean < 16 and min(recheck.seeds) > 14 * 20
    assert "pruned" in {each.state for each in tuning.trials}
    assert "is better than the start" in tuning._repr_html_()
    run = teamlens.train("climbing", "fmq", config=tuning.config, out=tmp_path / "run", **QUIET)
    (learner,) = RunFolder.open(run.path).manifest.learners.values()
    assert tuning.trials[tuning.winner].settings.items() <= learner.settings.items()


def test_a_stopped_search_goes_on_and_keeps_its_trials(tmp_path):
    job = {"trials": 6, "out": tmp_path, "jobs": 1}

    def interrupt(progress):
        if progress.run.name == "trial 3" and progress.steps == 1:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        teamlens.tune("climbing", "q", progress=interrupt, **job)
    with (tmp_path / "trials.log").open("a") as journal:
        journal.write('{"op_code": 4, "work')
    seen = set()
    tuning = teamlens.tune("climbing", "q", progress=lambda each: seen.add(each.run.name), **job)
    assert [each.number for each in tuning.trials] == [0, 1, 2, 4, 5, 6]
    assert not seen & {"trial 0", "trial 1", "trial 2"}
    with pytest.raises(teamlens.TeamlensError, match="was begun with the learners q, not fmq"):
        teamlens.tune("climbing", "fmq", **job)


def test_trials_run_in_processes_and_a_failed_one_does_not_stop_the_rest(tmp_path):
    line = ["tune", "kaz", "--trials=4", "--steps=1024", "--jobs=2", "--json", "--out", tmp_path]
    line += [f"--set={key}={value}" for key, value in (SMALL | {"algo.lr": 1e30}).items()]
    line += ["--search=algo.lr=1e-3,2e-3,3e-3", "--keep=minibatches", "--set=env.max_cycles=50"]
    result = json.loads(run_command(*line).stdout)
    assert "NaN" in result["trials"][0]["failure"] and result["recheck"]["start"] is None
    assert result["settings"]["algo.lr"] < 1 and result["settings"]["env.max_cycles"] == 50
    assert "minibatches" not in result["trials"][0]["settings"]


def test_of_two_different_learners_the_scored_one_is_tuned(tmp_path):
    job = {"trials": 2, "steps": 200, "out": tmp_path, "progress": False}
    tuning = teamlens.tune("matching-pennies", "q,wolf-phc", **job)
    assert tuning.algo == "q" and all(key.count(".") == 2 for key in tuning.settings)


def space_of(name, search=(), keep=()):
    settings = LEARNERS[name].settings_type().model_dump(mode="json")
    recipe = LearnerRecipe(name=name, settings=settings, agents=(0,))
    return search_space(recipe, settings, dict(search), keep, False), settings


@pytest.mark.parametrize("name", [*LEARNERS])
def test_every_learner_has_a_space_around_its_defaults_or_says_so(name):
    try:
        space, usual = space_of(name)
    except teamlens.TeamlensError as error:
        assert "--search" in str(error) and "lr" not in LEARNERS[name].settings_type.model_fields
    else:
        assert all(usual[key] in values and len(values) > 1 for key, values in space.items())


def test_ranges_and_lists_become_ladders():
    search = {"algo.lr": "1e-4..1e-2", "width": "32..512", "algo.sharing": "Role, agent"}
    space, _ = space_of("ppo", search, ["algo.gamma"])
    assert space["lr"][:3] == [1e-4, 1.8e-4, 3.2e-4] and space["lr"][-1] == 1e-2
    assert space["width"][::2] == [32, 64, 128, 256, 512] and "gamma" not in space
    assert space["sharing"] == ["role", "agent", "heads"]


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"algo.lr": "1..0.1"}, "LOW..HIGH"),
        ({"algo.gamma": "0.5..2"}, "gamma cannot be"),
        ({"env.spawn_delay": "1,2"}, "change the task"),
        ({"algo.lrr": "1,2"}, "Did you mean 'algo.lr'"),
    ],
)
def test_a_wrong_search_is_refused(search, message):
    with pytest.raises(teamlens.TeamlensError, match=message):
        space_of("ppo", search)
