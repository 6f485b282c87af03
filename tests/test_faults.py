"""Damage, crashes and full disks: one clear message, and nothing lost."""

import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import teamlens
from teamlens import TeamlensError
from teamlens.learners.ppo.trainer import Trainer
from teamlens.runs.folder import RunFolder
from tests.conftest import QUIET, SMALL, command, contents, run_command
from tests.damage import FORMAT_1
from tests.test_training import outcome

FILES = ["run.json", "seed-4/checkpoint.safetensors"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


def start_training(path):
    process = subprocess.Popen(
        command("train", "kaz", "--steps", 1e9, "--out", path), stderr=subprocess.PIPE, text=True
    )
    while "steps" not in process.stderr.readline():
        assert process.poll() is None
    return process


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("kept", [None, 0, 0.01, 0.5, 0.999])
def test_a_cut_or_missing_file_is_named_and_nothing_is_touched(small_run, name, kept):
    file = small_run / name
    content = file.read_bytes()
    file.unlink() if kept is None else file.write_bytes(content[: int(len(content) * kept)])
    before = contents(small_run)
    with pytest.raises(TeamlensError, match=f"{name} is damaged"):
        teamlens.resume(small_run, steps=1000, **QUIET)
    assert contents(small_run) == before


def test_a_damaged_curve_file_loses_nothing(small_run):
    file = small_run / "seed-4" / "curve.parquet"
    before = pl.read_parquet(file)
    file.write_bytes(b"PAR1")
    teamlens.resume(small_run, steps=1, **QUIET)
    assert len(before) > 0 and pl.read_parquet(file).head(len(before)).equals(before)


def test_a_flipped_bit_in_a_checkpoint_is_found(small_run):
    file = small_run / FILES[1]
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    with pytest.raises(TeamlensError, match="checksum"):
        teamlens.load(small_run, seed=4)
    assert teamlens.load(small_run, seed=3).agents


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda run: run.update(format=2, novelty=1), "newer teamlens"),
        (lambda run: run.update(lanes=3), "other settings"),
        (lambda run: run["learners"]["defenders"]["settings"].update(width=8), "other settings"),
        (lambda run: run["spec"]["agents"].pop(), "is damaged"),
        (lambda run: run["spec"]["layout"]["others"].pop(), "other settings"),
        (lambda run: run.pop("seeds"), "is damaged: seeds"),
        (lambda run: run.update(learners={}), "is damaged"),
    ],
)
def test_an_edited_or_newer_manifest_is_refused(small_run, edit, message):
    fields = json.loads((small_run / "run.json").read_text())
    del fields["checksum"]
    edit(fields)
    (small_run / "run.json").write_text(json.dumps(fields))
    for use in (teamlens.load, teamlens.resume):
        with pytest.raises(TeamlensError, match=message):
            use(small_run)


def test_an_existing_run_is_never_overwritten(small_run):
    for _ in range(2):
        before = contents(small_run)
        with pytest.raises(TeamlensError, match="already holds a run"):
            teamlens.train("kaz", steps=1, out=small_run, **QUIET)
        assert contents(small_run) == before
        (small_run / "run.json").unlink(missing_ok=True)


def test_a_nan_loss_stops_training_and_keeps_the_last_good_checkpoint(small_run, monkeypatch):
    improve = Trainer.improve

    def poisoned(trainer, before, window, remaining):
        if remaining < 0.5:
            window.transitions.reward[1] = np.nan
        return improve(trainer, before, window, remaining)

    monkeypatch.setattr(Trainer, "improve", poisoned)
    with pytest.raises(TeamlensError, match=r"NaN.*checkpoint at step 8,448 .* is intact"):
        teamlens.resume(small_run, steps=2560, **QUIET)
    assert all(np.isfinite(array).all() for array in outcome(small_run, 3)[1].values())


def test_a_huge_learning_rate_gives_one_message(tmp_path):
    result = run_command("train", "kaz", "--set", "algo.lr=1e30", "--out", tmp_path)
    assert result.returncode == 2
    assert "NaN" in result.stderr and "algo.lr" in result.stderr
    assert "Traceback" not in result.stderr and "Warning" not in result.stderr
    assert teamlens.load(tmp_path).agents


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_a_second_process_is_refused_and_a_stopped_run_resumes(tmp_path, stop):
    with start_training(tmp_path) as process:
        try:
            with pytest.raises(TeamlensError, match="Another process"):
                teamlens.resume(tmp_path, **QUIET)
            assert teamlens.load(tmp_path).agents
        finally:
            process.send_signal(stop)
        message = process.stderr.read()
    assert process.returncode != 0 and "Traceback" not in message
    assert stop == signal.SIGKILL or "teamlens resume" in message
    steps = outcome(tmp_path)[0]
    teamlens.resume(tmp_path, steps=8192, **QUIET)
    assert outcome(tmp_path)[0] == steps + 8192


class Killed(BaseException):
    pass


@pytest.mark.parametrize("writes", range(7))
def test_a_kill_between_any_two_writes_resumes_to_the_same_run(tmp_path, monkeypatch, writes):
    options = {"steps": 5120, "settings": SMALL, **QUIET}
    teamlens.train("kaz", out=tmp_path / "straight", **options)
    remaining, replace = iter(range(writes, -1, -1)), type(tmp_path).replace

    def die_in_time(partial, target):
        if next(remaining) == 0:
            partial.with_name(".left.partial").write_bytes(b"half a file")
            raise Killed
        return replace(partial, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(type(tmp_path), "replace", die_in_time)
        teamlens.train("kaz", out=tmp_path / "killed", **options)
    if writes == 0:
        teamlens.train("kaz", out=tmp_path / "killed", **options)
    teamlens.resume(tmp_path / "killed", **QUIET)
    np.testing.assert_equal(outcome(tmp_path / "killed"), outcome(tmp_path / "straight"))


@posix_only
def test_a_write_that_fails_halfway_keeps_the_last_checkpoint(small_run):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    before = RunFolder.open(small_run).checkpoints([3])[3].position
    result = run_command("resume", small_run, "--steps", 2560, prelude=limit)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "Cannot write" in result.stderr and "is intact" in result.stderr
    assert RunFolder.open(small_run).checkpoints([3])[3].position == before
    assert not list(small_run.rglob("*.partial"))
    teamlens.resume(small_run, **QUIET)
    assert outcome(small_run, 3)[0] == before.steps + 2560


def test_a_full_disk_is_named_by_every_command_that_writes(tmp_path):
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount += ['mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], check=False).returncode:
        pytest.skip("needs a small disk of its own")
    line = [*mount, sys.executable, "-m", "tests.full_disk", tmp_path]
    done = subprocess.run(line, cwd=FORMAT_1.parents[1], capture_output=True, text=True, check=True)
    messages = json.loads(done.stdout)
    assert len(messages) == 7 and "Traceback" not in done.stderr
    for place, message in messages.items():
        assert f"Cannot write {tmp_path / place}" in message and "No space left" in message


def test_without_a_cache_folder_there_is_one_warning(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TEAMLENS_CACHE", str(tmp_path / "file" / "cache"))
    done = run_command("list", "climbing")
    assert done.returncode == 0 and done.stderr.count("Set TEAMLENS_CACHE") == 1
