"""Every later version must open and resume the run folders in `format_1/`.

They were written once, by stopping a training halfway, and must never be written again. Beside
each, a JSON file holds by seed what the team saw in a few steps, and the probabilities
that it gave.
"""

import json
import shutil

import numpy as np
import pytest

import teamlens
from teamlens.runs.curve import curves_table
from teamlens.runs.folder import RunFolder
from tests.conftest import QUIET
from tests.damage import FORMAT_1

FAMILIES = ["ppo-gru", "dqn", "cohort", "table", "market"]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_saved_team_still_gives_its_probabilities(family):
    assert json.loads((FORMAT_1 / family / "run.json").read_bytes())["format"] == 1
    for seed, steps in json.loads((FORMAT_1 / f"{family}.json").read_bytes()).items():
        team = teamlens.load(FORMAT_1 / family, seed=int(seed))
        team.reset(0)
        for step in steps:
            team.act({name: np.array(seen) for name, seen in step["observations"].items()})
            assert team.probabilities.keys() == step["probabilities"].keys()
            for name, recorded in step["probabilities"].items():
                np.testing.assert_allclose(team.probabilities[name], recorded, atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_stopped_run_still_resumes_and_plays(family, tmp_path):
    path = shutil.copytree(FORMAT_1 / family, tmp_path / "run")
    folder = RunFolder.open(path)
    seeds, budget = folder.manifest.seeds, folder.manifest.budget.steps
    before = folder.checkpoints(seeds)
    assert all(0 < each.position.steps < budget for each in before.values())
    curve = teamlens.resume(path, **QUIET).curve()
    for period in folder.periods:
        assert [each.position.steps for each in period.checkpoints(seeds).values()] == [
            budget
        ] * len(seeds)
    kept = curve.filter(curve["steps"] <= before[seeds[0]].position.steps)
    assert len(kept) and kept.equals(curves_table(before))
    assert teamlens.evaluate(path)
