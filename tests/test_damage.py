"""Each saved file, spoiled in turn: a command works as before, or names it and changes nothing."""

import shutil
import subprocess
import sys
from functools import partial

import pytest

import teamlens
from teamlens import TeamlensError
from tests.conftest import QUIET, contents, weights_of
from tests.damage import FORMAT_1, damaged_copies

FLIPS = 2


def check_each_file(clean, work, uses, pattern="**/*", flips=FLIPS):
    """Each of `uses` takes the folder, and returns something that shows its result."""

    def fresh_copy():
        shutil.rmtree(work, ignore_errors=True)
        return shutil.copytree(clean, work)

    files = [each for each in sorted(clean.glob(pattern)) if each.is_file()]
    assert files
    for use in uses:
        expected = use(fresh_copy())
        for original in files:
            for content in damaged_copies(original.read_bytes(), flips):
                file = fresh_copy() / original.relative_to(clean)
                file.unlink() if content is None else file.write_bytes(content)
                before = contents(work)
                try:
                    result = use(work)
                except TeamlensError as error:
                    assert str(file) in str(error)
                    after = contents(work)
                    assert all(after[path] == kept for path, kept in before.items()), file
                else:
                    assert result == expected, file


def loaded(run):
    return teamlens.load(run).agents


def evaluated(run):
    return teamlens.evaluate(run).model_dump()


def compared(run):
    return teamlens.compare(run, episodes=4, report=False).model_dump_json()


def resumed(run):
    return weights_of(teamlens.resume(run, **QUIET))


@pytest.mark.parametrize("family", ["cohort", "market"])
def test_the_files_of_a_run(family, tmp_path):
    check_each_file(FORMAT_1 / family, tmp_path / "work", [loaded, evaluated, resumed])


def test_the_files_of_a_teacher(tmp_path):
    taught = {"algo.teacher": str(FORMAT_1 / "cohort")}
    run = teamlens.train("climbing", "q", steps=20, settings=taught, out=tmp_path / "run", **QUIET)

    def extended(run):
        return weights_of(teamlens.resume(run, steps=20, **QUIET))

    check_each_file(run.path, tmp_path / "work", [extended], "teachers/**/*")


def test_the_files_of_a_study(tmp_path):
    study = partial(teamlens.study, "climbing", "q", steps=20, seeds=2, **QUIET)
    clean = study(grid={"algo.lr": [0.1, 0.2]}, out=tmp_path / "clean").path

    def finished(path):
        return teamlens.resume(path, **QUIET).runs

    for pattern in ("study.json", "*0.2/run.json", "*0.2/*/*.safetensors"):
        check_each_file(clean, tmp_path / "work", [compared, finished], pattern)


def test_the_files_of_a_search(tmp_path):
    def tuned(path):
        job = {"trials": 2, "steps": 20, "seeds": 1, "jobs": 1, "progress": False}
        return len(teamlens.tune("climbing", "q", out=path, **job).trials)

    tuned(tmp_path / "clean")
    check_each_file(tmp_path / "clean", tmp_path / "work", [tuned], "t*")


def test_a_damaged_compile_cache_is_filled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TEAMLENS_CACHE", str(cache := tmp_path / "cache"))
    script = tmp_path / "adding.py"
    script.write_text(
        "from teamlens.core.kernels import kernel\n"
        "@kernel\n"
        "def double(number): return 2 * number\n"
        "print(double(2), double(0.25), len(double.stats.cache_hits))\n"
    )
    run = partial(subprocess.check_output, [sys.executable, script], text=True)
    assert run() == "4 0.5 0\n"
    for ending in ("nbi", "1.nbc"):
        (file,) = cache.rglob(f"*.{ending}")
        file.write_bytes(file.read_bytes()[:100])
        assert run() == "4 0.5 0\n"
    assert run() == "4 0.5 2\n"
