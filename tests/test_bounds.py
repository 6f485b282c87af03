"""Numba checks indices only on request, so these train and play once with the check on."""

import os
import subprocess
import sys

import pytest

from teamlens.envs import ENVIRONMENTS
from tests.test_env_contract import WORLDS

GAMES = [name for name, path in ENVIRONMENTS.paths.items() if ".games." in path]
LARGER_WORLDS = {label: each for label, each in WORLDS.items() if label not in GAMES}


def run_checked(script, folder):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    line = [sys.executable, "-c", f"import sys, teamlens\nout = sys.argv[1]\n{script}", folder]
    done = subprocess.run(line, env=checked, capture_output=True, text=True, check=False)
    # A bound call cannot raise, and prints its error instead.
    assert done.returncode == 0 and "IndexError" not in done.stderr, done.stderr[-3000:]


@pytest.mark.parametrize(("name", "settings"), LARGER_WORLDS.values(), ids=LARGER_WORLDS)
def test_worlds_stay_within_bounds(name, settings, tmp_path):
    keys = {f"env.{key}": value for key, value in settings.items()}
    script = (
        f"options = dict(steps=2000, settings={keys!r}, out=out, report=False)\n"
        f"run = teamlens.train({name!r}, {'qmix' if 'obs' in settings else None!r}, **options)\n"
        "teamlens.evaluate(run, episodes=20, log=out + '/log.parquet')\n"
        f"{name == 'kaz' and not settings} and teamlens.report(run, episodes=20)\n"
    )
    run_checked(script, tmp_path)


def test_games_and_tabular_learners_stay_within_bounds(tmp_path):
    script = """
import numpy as np
uneven, jobs = np.random.default_rng(0).integers(3, size=(3, 2, 7, 3)), []
for game in ([uneven[0]] * 3, uneven[:2, :, :, 0], "grid-game-2", "sysadmin"):
    own = (each for each in teamlens.list(game)[0].learners if teamlens.list(each)[0].profile.paper)
    jobs += [(game, algo, {}) for algo in own]
jobs += [("sysadmin", "sparse-q", {"algo.solver": "max-plus"}), ("tricky", "wolf-iga", {})]
jobs += [("soccer", "minimax-q,opponent-q", {}), ("penalty", "jal", {"algo.coordination": "roles"})]
for number, (game, algo, settings) in enumerate(jobs):
    options = dict(steps=300, seeds=3, settings=settings, report=False, progress=False)
    teamlens.train(game, algo, out=f"{out}/{number}", **options)
"""
    run_checked(script, tmp_path)
