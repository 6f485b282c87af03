"""Numba checks indices only on request, so these train and play once with the check on."""

import os
import subprocess
import sys

import pytest

from teamlens.envs import ENVIRONMENTS
from tests.test_env_contract import WORLDS

GAMES = [name for name, path in ENVIRONMENTS.paths.items() if ".games." in path]
LARGER_WORLDS = {label: each for label, each in WORLDS.items() if label not in GAMES}
FAMILIES = ("kaz", "spread", "pursuit", "market")


def run_checked(script, folder):
    # These runs are so brief that optimising their code would take longer than it saves.
    flags = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_LOOP_VECTORIZE": "0"}
    checked = os.environ | flags | {"PYTHONPATH": os.pathsep.join(sys.path)}
    line = [
        sys.executable,
        "-c",
        f"import gc, sys, teamlens\ngc.disable()\nout = sys.argv[1]\n{script}",
        folder,
    ]
    done = subprocess.run(line, env=checked, capture_output=True, text=True, check=False)
    # A bound call cannot raise, and prints its error instead.
    assert done.returncode == 0 and "IndexError" not in done.stderr, done.stderr[-3000:]


@pytest.mark.parametrize("family", FAMILIES)
def test_worlds_stay_within_bounds(family, tmp_path):
    worlds = [each for each in LARGER_WORLDS.values() if each[0].startswith(family)]
    script = f"""
from benchmarks.pettingzoo_kaz import VARIANTS
for number, (name, settings) in enumerate({worlds!r}):
    options = dict(steps=2000, settings=dict(env=settings), out=f"{{out}}/{{number}}", report=False)
    run = teamlens.train(name, "qmix" if "obs" in settings else None, **options)
    teamlens.evaluate(run, episodes=20, log=run.path / "log.parquet")
    if name == "kaz" and not settings:
        teamlens.report(run, episodes=20)
        for variant in VARIANTS:
            for script in ("random", "aim"):
                teamlens.evaluate(script, name, episodes=20, settings=dict(env=variant))
"""
    run_checked(script, tmp_path)


def test_every_larger_world_is_of_a_checked_family():
    families = {name.partition("-")[0] for name, _ in LARGER_WORLDS.values()}
    assert families == {*FAMILIES}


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
