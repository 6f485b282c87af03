"""The examples of docs/guides.md do what the guide says."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import teamlens
from teamlens.runs.folder import RunFolder
from tests.conftest import QUIET, run_command

EXAMPLES = Path(__file__).parent.parent / "examples"
KEEPERS = f"{EXAMPLES}/compiled_environment.py:Keepers"
REINFORCE = f"{EXAMPLES}/own_learner.py:Reinforce"


def test_your_own_pettingzoo_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    env = "own_environment:Movers"
    keys = ("--set", "spec.teams=all", "--set", "spec.noop=0", "--set", "spec.outcomes=delivered")
    checked = run_command("check", env, *keys)
    assert "front\n  team         team\n" in checked.stdout and "steps/s" in checked.stdout
    done = run_command("train", env, *keys, "--steps", 30_000, "--out", tmp_path, "--no-report")
    assert done.returncode == 0
    assert "carry the team" in teamlens.diagnose(tmp_path, env, episodes=40).contribution.sentence
    scores = json.loads(run_command("evaluate", tmp_path, "--env", env, "--json").stdout)
    assert scores["outcomes"]["delivered"] > 0.98
    assert scores["baselines"]["random"]["outcomes"]["delivered"] < 0.5


def test_your_own_compiled_environment(tmp_path):
    run = teamlens.train(KEEPERS, out=tmp_path, **QUIET)
    scores = teamlens.evaluate(run)
    assert scores.teams["keepers"].low > 6 > 2 > scores.baselines["random"].teams["keepers"].high


def test_your_own_learner(tmp_path):
    run = teamlens.train(KEEPERS, REINFORCE, out=tmp_path, **QUIET)
    with pytest.raises(teamlens.TeamlensError, match=r"add `--algo own_learner.py:Reinforce`"):
        teamlens.load(run.path)
    teamlens.resume(run.path, env=KEEPERS, algo=REINFORCE, steps=1, **QUIET)
    assert teamlens.evaluate(run.path, KEEPERS, algo=REINFORCE).teams["keepers"].low > 4
    assert set(teamlens.load(run).act({"keeper_0": [3, 2]})) == {"keeper_0"}


@pytest.mark.skipif(not find_spec("stable_baselines3"), reason="needs the extra `guides`")
def test_a_policy_from_stable_baselines():
    script = EXAMPLES / "stable_baselines_policy.py"
    lines = subprocess.check_output([sys.executable, script, "1000"], text=True).splitlines()
    verdicts = {line.partition(":")[0] for line in lines}
    assert len(lines) == 3 and verdicts <= {"detected", "negligible", "inconclusive"}


@pytest.mark.parametrize(("algo", "file"), [("ppo", "post_ppo.toml"), ("dqn", "post_dqn.toml")])
def test_the_posts_pipeline(tmp_path, algo, file):
    env, small = f"{EXAMPLES}/supersuit_pixels.py:make", {"algo.lanes": 2, "algo.horizon": 8}
    config = EXAMPLES / file
    teamlens.train(env, algo, steps=32, config=config, settings=small, out=tmp_path, **QUIET)
    folder = RunFolder.open(tmp_path)
    assert folder.manifest.spec.image_shape == (3, 84, 84)
    assert folder.manifest.spec.agents[0].noop == (5,)
    assert folder.checkpoints([0])[0].weights["0"]["head.bias"].any()
