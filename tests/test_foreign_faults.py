"""An environment that goes wrong stops the run promptly, and says where."""

import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import teamlens
from teamlens.runs.folder import RunFolder
from tests import foreign, toys
from tests.conftest import QUIET, SMALL, command, run_command, workers_of

FAULTY = f"{foreign.__file__}:Faulty"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", r'(?s)step 5 of episode \d+, with a, b to act.*foreign.py", line.*lift is stuck'),
        ("exit", r"died at step 5 of episode \d+, with a, b to act, with exit code 7"),
        ("hang", r'(?s)hung at step 5 of episode \d+.*spec.timeout.*foreign.py", line \d+ in'),
        ("nan", r"step 5 .*the observation of b holds NaN"),
        ("shape", r"step 5 .*the observation of b has the shape \(2,\), not \(1,\)"),
        ("reward", r"step 6 .*the reward of b is inf"),
    ],
)
def test_a_fault_in_training_leaves_the_checkpoint_and_no_process(tmp_path, fault, message):
    armed = tmp_path / "armed"
    settings = SMALL | {"env.fault": fault, "env.armed": str(armed), "spec.timeout": 3}
    with pytest.raises(teamlens.TeamlensError, match=message) as raised:
        teamlens.train(
            FAULTY, settings=settings, out=tmp_path / "run", progress=lambda _: armed.touch()
        )
    assert "is intact" in str(raised.value) and not workers_of()
    assert RunFolder.open(tmp_path / "run").checkpoints([0])[0].position.steps == 256


def test_a_constructor_that_hangs_ends_the_command_with_its_traceback(tmp_path):
    keys = ("--set", "env.fault=constructor", "--set", "spec.timeout=2")
    done = run_command("train", FAULTY, *keys, "--out", tmp_path / "run")
    assert done.returncode == 2 and not (tmp_path / "run").exists()
    assert "hung in its constructor" in done.stderr and "in __init__" in done.stderr


def test_values_out_of_bounds_pass_unchanged_with_one_warning_and_prints_stay_off_stdout(tmp_path):
    (tmp_path / "echo.py").write_text(
        "def policy(seen):\n    return {agent: int(each[0] == 250) for agent, each in seen.items()}"
    )
    keys = ("--set", "env.fault=bounds", "--episodes", 3, "--json")
    done = run_command("evaluate", f"{tmp_path}/echo.py:policy", "--env", FAULTY, *keys)
    assert done.stderr.count("Warning: b observed 250 where its space allows 0 to 100") == 1
    assert done.stdout.startswith("{") and '"b": {\n      "mean": 1.0' in done.stdout


def test_no_worker_outlives_a_parent_that_raises(tmp_path):
    with pytest.raises(ZeroDivisionError):
        teamlens.train(foreign.Simple, settings=SMALL, out=tmp_path, progress=lambda _: 1 / 0)
    assert not workers_of()


def test_no_worker_outlives_a_parent_that_is_killed(tmp_path):
    line = command("train", f"{foreign.__file__}:Simple", "--out", tmp_path, "--workers", 2)
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as parent:
        while not (tmp_path / "seed-0").exists() and parent.poll() is None:
            time.sleep(0.05)
        workers = workers_of(parent.pid)
        parent.send_signal(signal.SIGKILL)
    _, left = psutil.wait_procs(workers, timeout=5)
    assert len(workers) == 2 and all(each.status() == psutil.STATUS_ZOMBIE for each in left)


def test_in_process_the_environments_own_exception_is_the_cause():
    with pytest.raises(teamlens.TeamlensError, match="step 5 of a trial episode") as raised:
        teamlens.check(foreign.Faulty, settings={"env.fault": "raise"}, workers=0)
    assert isinstance(raised.value.__cause__, RuntimeError)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (dict, {}, "gave a dict, not a PettingZoo"),
        ("tictactoe_v3", {}, "Did you mean 'classic/tictactoe-v3'"),
        ("classic/tictactoe-v1", {}, "Did you mean 'classic/tictactoe-v3'"),
        ("gym:rware:no-such-v0", {}, "doesn't exist"),
        ("missing.py:make", {}, "Cannot load 'make' from missing.py"),
        (foreign.Simple, {"env.size": 3}, "unexpected keyword argument 'size'"),
        (foreign.Simple, {"env.limit": {1}}, "env.limit cannot be saved"),
        (foreign.Simple, {"spec.team": "all"}, "Did you mean 'spec.teams'"),
        (foreign.Simple, {"spec.teams": "red:a"}, "leaves out b"),
        (foreign.Simple, {"spec.teams": "red:a,b;blue:b"}, "puts b in both red and blue"),
        (foreign.Simple, {"spec.roles": "x:a,bb"}, "Did you mean 'b'"),
        (foreign.Simple, {"spec.noop": 2}, r"spec.noop holds 2.* a acts in Discrete\(2\)"),
        (foreign.Simple, {"spec.layout.own": {"name": "me", "start": 0, "width": 2}}, "do not fit"),
        (foreign.Simple, {"spec.state": True}, "needs a state"),
        ("kaz", {"spec.noop": 0}, "declares its own spec"),
    ],
)
def test_a_mistake_is_named(env, settings, message):
    with pytest.raises(teamlens.TeamlensError, match=message):
        teamlens.check(env, settings=settings, workers=0)


def test_opening_a_run_never_runs_the_code_that_it_names(tmp_path):
    trap = tmp_path / "trap.py"
    trap.write_text(
        f"from tests.foreign import Simple\nopen({str(tmp_path / 'ran')!r}, 'w').close()"
    )
    run = teamlens.train(f"{trap}:Simple", steps=1, settings=SMALL, out=tmp_path / "run", **QUIET)
    (tmp_path / "ran").unlink()
    assert str(tmp_path) not in Path(run, "run.json").read_text()
    for opener in (teamlens.evaluate, teamlens.watch, teamlens.report, teamlens.resume):
        with pytest.raises(teamlens.TeamlensError, match=r"add `--env trap.py:Simple`"):
            opener(run.path)
    assert teamlens.load(run).agents == ["a", "b"] and not (tmp_path / "ran").exists()


def test_nan_from_your_own_compiled_environment_is_not_blamed_on_the_learner(tmp_path):
    class Spoiled(toys.Gift):
        def play(self, actions):
            self.batch.rewards[self.batch.tick == 1, 1] = float("nan")

    with pytest.raises(teamlens.TeamlensError, match=r"reward of b holds NaN .* step 2 of episode"):
        teamlens.train(Spoiled, settings=SMALL, out=tmp_path, **QUIET)
