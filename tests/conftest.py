import gc
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from hypothesis import settings

import teamlens
from teamlens.core.arrays import flatten
from teamlens.core.workers import worker
from teamlens.envs import ENVIRONMENTS
from teamlens.runs.folder import RunFolder
from tests.toys import TOYS

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

QUIET = {"report": False, "progress": False}
SMALL = {"algo.lanes": 16, "algo.horizon": 16, "algo.minibatches": 4}
"""256 steps a round."""


@pytest.fixture(scope="module", autouse=True)
def _brief_collections():
    """Compilers leave millions of objects, which every later collection would walk again."""
    gc.set_threshold(20_000)
    gc.collect()
    gc.freeze()


@pytest.fixture
def toys(monkeypatch):
    monkeypatch.setattr(ENVIRONMENTS, "paths", ENVIRONMENTS.paths | TOYS)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A KAZ team that has really learned. Tests only read it, so pytest's workers share one."""
    home = tmp_path_factory.getbasetemp()
    home = home.parent if "PYTEST_XDIST_WORKER" in os.environ else home
    with FileLock(home / "trained.lock"):
        if not (result := home / "trained.pickle").exists():
            run = teamlens.train("kaz", steps=3e6, out=home / "trained", progress=False)
            result.write_bytes(pickle.dumps(run))
    return pickle.loads(result.read_bytes())


@pytest.fixture(scope="session")
def _small_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("small")
    return teamlens.train("kaz", steps=8192, seed=3, seeds=2, settings=SMALL, out=out, **QUIET)


@pytest.fixture
def small_run(_small_run, tmp_path):
    """A private copy of a barely trained run with the seeds 3 and 4."""
    return shutil.copytree(_small_run, tmp_path / "run")


@pytest.fixture
def learn(toys, tmp_path):
    """Trains briefly, and evaluates. `algo_lr=1` stands for the key `algo.lr`."""

    def train_and_evaluate(env, steps=None, algo="ppo", workers=0, **keys):
        small = {"algo.lanes": 16, "algo.horizon": 16, "algo.lr": 3e-3}
        small |= SMALL if "ppo" in algo else {"algo.batch_size": 128, "algo.replay_ratio": 2}
        settings = small | {key.replace("_", ".", 1): value for key, value in keys.items()}
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        teamlens.train(env, algo, steps=steps, settings=settings, out=out, workers=workers, **QUIET)
        return teamlens.evaluate(out, env, episodes=400, workers=workers)

    return train_and_evaluate


def command(*arguments, prelude=""):
    script = f"{prelude}\nfrom teamlens.cli import main\nmain()"
    return [sys.executable, "-c", script, *map(str, arguments)]


def run_command(*arguments, prelude=""):
    line = command(*arguments, prelude=prelude)
    return subprocess.run(line, capture_output=True, text=True, check=False)


def workers_of(process=None):
    children = psutil.Process(process).children()
    return [each for each in children if each.cmdline()[-1:] == [worker.__file__]]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def weights_of(run):
    """Of every seed, as bytes that are equal only if the weights are."""
    folder = RunFolder.open(Path(run))
    return {
        seed: {name: array.tobytes() for name, array in flatten(saved.weights).items()}
        for seed, saved in folder.checkpoints(folder.manifest.seeds).items()
    }
