"""Installs the last commit as a new user would, and times the first `train kaz`."""

import os
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.peers.pythons import required
from benchmarks.results import Result

_MOST_SECONDS = 120
_READ_ONLY = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'


def _first_run(python, repository, folder):
    venv = folder / "venv"
    subprocess.run([python, "-m", "venv", venv], check=True)

    def call(*line):
        return subprocess.check_output([venv / "bin" / line[0], *line[1:]], text=True, env=clean)

    clean = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    clean["TEAMLENS_CACHE"] = str(folder / "cache")
    call("pip", "install", "-q", f"git+{repository.as_uri()}")
    assert "climbing" in call("teamlens", "list")
    call("pip", "wheel", "-q", "--no-deps", "-w", folder, f"git+{repository.as_uri()}")
    call("pip", "install", "-q", "--no-deps", "--force-reinstall", *folder.glob("*.whl"))
    line = ["unshare", "--map-root-user", "--mount", "sh", "-c", _READ_ONLY, venv]
    line += [venv / "bin" / "teamlens", "train", "kaz"]
    moments, quiet = [time.perf_counter()], {"stdout": subprocess.DEVNULL, "env": clean}
    with subprocess.Popen(line, cwd=folder, stderr=subprocess.PIPE, **quiet) as process:
        moments += [time.perf_counter() for _ in process.stderr]
    moments.append(time.perf_counter())
    assert process.returncode == 0 and any(folder.glob("runs/*/report.html"))
    silence = max(after - before for before, after in pairwise(moments))
    versions = "import jax, platform; print(platform.python_version(), 'with JAX', jax.__version__)"
    return call("python", "-c", versions).strip(), moments[-1] - moments[0], silence


def run():
    repository = Path(os.environ.get("REPOSITORY", Path(__file__).parents[1]))
    for python in required("PYTHONS", "the Pythons to try, with spaces between").split():
        with tempfile.TemporaryDirectory() as folder:
            version, seconds, silence = _first_run(python, repository, Path(folder))
        figure = f"{seconds:.0f} s; at most {silence:.0f} s between two lines"
        yield Result(f"Python {version}", figure, f"{_MOST_SECONDS} s", seconds < _MOST_SECONDS)
