"""The manual's commands and Python examples run, its links resolve, and it is up to date."""

import re
import shlex
import shutil
import sys
import tomllib
import webbrowser
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from docs import make_settings
from teamlens.cli.app import app
from tests.logs import planted_log
from tests.markets import walk

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", flags=re.DOTALL | re.MULTILINE)

# These come last on the line, where they override the page's own. Reports have their own tests.
_BRIEF_TRAINING = "--steps 512"
_BRIEF_ANALYSIS = "--episodes 20 --budget 1"
SMALL_BUDGETS = {
    "train": f"{_BRIEF_TRAINING} --no-report",
    "resume": f"{_BRIEF_TRAINING} --no-report",
    "study": f"{_BRIEF_TRAINING} --no-report --seeds 1",
    "tune": f"{_BRIEF_TRAINING} --trials 1 --seeds 1",
    "tournament": "--steps 100 --seeds 2",
    "compare": f"{_BRIEF_ANALYSIS} --no-report",
    **dict.fromkeys(["evaluate", "diagnose", "explain", "report"], _BRIEF_ANALYSIS),
}
LEFT_OUT = re.compile(r" --(seconds|ray)[ =]\S+")


def steps_of(page):
    """In order: each Python block, and each line of another block that calls teamlens."""
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield language, block
        else:
            for line in re.findall(r"^teamlens .*", block.replace("\\\n", ""), flags=re.MULTILINE):
                yield "sh", line


def run_briefly(line):
    _, *words = shlex.split(LEFT_OUT.sub("", line), comments=True)
    words += SMALL_BUDGETS.get(words[0], "").split()
    if "supersuit_pixels.py:make" in words:  # one update of the usual size takes many seconds
        words += ["--set", "algo.lanes=2", "--set", "algo.horizon=8", "--steps", "16"]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0 and result.stdout, f"{line}\n{result.output}"


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    """The working folder, with the files that the manual's commands name."""
    folder = shutil.copytree(EXAMPLES, tmp_path / "work")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [*sys.path])  # loading a user's file adds its folder
    monkeypatch.setenv("TEAMLENS_CORES", "1")  # each further worker costs a start-up
    monkeypatch.setattr(webbrowser, "open", lambda address: None)
    Path("games.py").write_text("from own_environment import Movers as make\n")
    Path("game.nfg").write_text('NFG 1 R "Pennies" { "A" "B" } { 2 2 }\n1 -1 -1 1 -1 1 1 -1\n')
    Path("castle.txt").write_text("....#...EE\n.##.#.#...\n.A..#.#.A.\nS.......#A\n")
    walk(600).write_csv("spy.csv")
    log = planted_log(episodes=24)
    names = {"episode": "run_id", "feature_noise": "battery", "feature_weather": "zone"}
    log.rename(names).write_csv("play.csv")
    seconds = pl.duration(seconds=3600 * pl.col("episode") + 5 * pl.col("step"))
    fleet = log.with_columns(at=pl.datetime(2024, 3, 1) + seconds).drop("step")
    fleet.rename({"episode": "shift", "agent": "robot"}).write_csv("fleet.csv")
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if any(steps_of(p))], ids=lambda p: p.name)
def test_commands_and_python_examples_run(page, users_folder, request):
    steps = list(steps_of(page))
    text = "\n".join(code for _, code in steps)
    if "runs/first" in text and "--out runs/first" not in text:
        shutil.copytree(request.getfixturevalue("small_run"), users_folder / "runs" / "first")
    for language, code in steps:
        exec(code, {}) if language == "python" else run_briefly(code)


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links_of(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!https://)([^)]+)\)", prose_of(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{target.name}#{anchor}"


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    assert {page.resolve() for page in PAGES if page != readme} <= dict(links_of(readme)).keys()


def test_the_readme_lists_every_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    listed = re.findall(r"^\| `(\w+)` \|", prose_of(ROOT / "README.md"), flags=re.MULTILINE)
    assert sorted(listed) == sorted(project["optional-dependencies"])


def test_the_settings_page_is_up_to_date():
    assert make_settings.PAGE.read_text("utf-8") == make_settings.page(), "Run `make docs`."


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.*")), ids=lambda path: path.name)
def test_every_example_is_named_by_a_test(example):
    tests = (path.read_text("utf-8") for path in (ROOT / "tests").glob("test_*.py"))
    assert any(example.name in text for text in tests)
