import json
import shlex
import subprocess
import sys

import pytest

import teamlens
from teamlens.cli import main
from teamlens.cli.terminal import print_table
from tests.conftest import run_command
from tests.logs import planted_log

QUICK = "--steps 1 --set algo.lanes=16 --set algo.horizon=16 --set algo.minibatches=4 --no-report"


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(line):
        monkeypatch.setattr(sys, "argv", ["teamlens", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_train_resume_evaluate_watch_and_report(cli, tmp_path):
    code, out, err = cli(f"train kaz {QUICK} --seeds 2 --set env.max_cycles=30 --out run")
    assert (code, out) == (0, "Run: run\n") and "seed 1 100%" in err and "(2 of 2 done)" in err
    code, out, _ = cli("resume run --steps 1e3")
    assert code == 0 and "1,280" in out and "aim" in out and "Report: run/report.html" in out
    assert cli("watch run/seed-1 --gif a.gif --set env.max_cycles=5")[0] == 0
    assert cli("report run --episodes 20 --out b.html")[0] == 0
    assert {path.name for path in tmp_path.iterdir()} == {"run", "a.gif", "b.html"}


def test_json_stands_alone_on_stdout_with_the_promised_keys(small_run):
    result = json.loads(run_command("evaluate", small_run, "--episodes", 5, "--json").stdout)
    for scores in (result, *result["baselines"].values()):
        assert {"episodes", "steps", "teams", "agents", "outcomes"} <= scores.keys()
        for estimate in (*scores["teams"].values(), *scores["agents"].values()):
            assert estimate["low"] <= estimate["mean"] <= estimate["high"]
        assert sum(scores["outcomes"].values()) == pytest.approx(1)


def test_diagnose_and_explain_print_the_promised_keys_and_say_what_a_log_can_answer(cli, tmp_path):
    planted_log().rename({"episode": "run", "feature_weather": "sky"}).write_csv(tmp_path / "a.csv")
    log = "a.csv --column episode=run --features sky"
    assert cli(f"diagnose {log}")[1].startswith("This log can answer: roles, influence.")
    diagnosis, explanation = (
        json.loads(cli(f"{name} {log} --json")[1]) for name in ("diagnose", "explain")
    )
    questions = ("contribution", "roles", "influence", "reliance", "convention", "exploitability")
    verdicts = [diagnosis[name]["verdict"] for name in questions]
    assert verdicts == ["not measurable", "detected", "detected", *["not measurable"] * 3]
    assert (explanation["skill"]["verdict"], explanation["features"][0]["name"]) == (
        "detected",
        "sky",
    )
    assert "sky" in cli(f"explain {log}")[1] and cli(f"report {log}")[1].endswith("a-report.html\n")


def test_a_policy_in_a_file_can_be_evaluated(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def wait(seen):\n    return dict.fromkeys(seen, 5)")
    result = json.loads(cli("evaluate mine.py:wait --env kaz --episodes 2 --json")[1])
    assert (
        result["teams"]["defenders"]["mean"]
        == 0
        < result["baselines"]["aim"]["teams"]["defenders"]["mean"]
    )


def test_list_shows_names_and_settings(cli):
    assert {"kaz", "ppo"} <= set(cli("list")[1].split())
    assert {"env.spawn_delay", "aim."} <= set(cli("list kaz")[1].split())
    assert "algo.team_spirit" in cli("list ppo")[1]


def test_help_loads_no_heavy_library():
    script = "import sys, teamlens.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"jax", "numba", "numpy", "polars", "pydantic"} & set(loaded)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train kazz", "Did you mean 'kaz'?"),
        ("train kaz --algo pop", "Did you mean 'ppo'?"),
        ("train darts", "Choices: kaz"),
        ("train kaz --set env.spawn_rate=6", "Did you mean 'env.spawn_delay'?"),
        ("train kaz --set alog.lr=1", "Did you mean 'algo'?"),
        ("train kaz --set algo.defender.lr=1", "Did you mean 'defenders'?"),
        ("train kaz --set algo.sharing=head", "Did you mean 'heads'?"),
        ("train kaz --set lr=1", "algo.lr"),
        ("train kaz --set algo.lr", "KEY=VALUE"),
        ("train kaz --set algo.team_spirit=1.5", "less than or equal to 1"),
        ("train kaz --set algo.lr=nan", "finite"),
        ("train kaz --set algo.lr=0,001", "algo.lr cannot be 0,001"),
        ("train kaz --set env.spawn_delay=0", "env.spawn_delay cannot be 0"),
        ("train kaz --set env.num_archers=0 --set env.num_knights=0", "both be 0"),
        ("train kaz --set algo.lanes=65536 --set algo.horizon=4096", "GB"),
        ("train kaz --steps 5 --seconds 5", "not both"),
        ("train kaz --seconds 0", "greater than 0"),
        ("train kaz --steps 1.5", "steps cannot be"),
        ("train kaz --seed -1", "seed cannot be"),
        ("train kaz --seeds 0", "seeds cannot be"),
        ("train kaz --config none.toml", "Cannot read the settings file none.toml"),
        ("resume nowhere", "no such folder"),
        ("evaluate .", "holds no run.json"),
        ("evaluate random", "--env"),
        ("evaluate ranbom --env kaz", "Did you mean 'random'?"),
        ("evaluate random --env kaz --episodes 0", "episodes cannot be 0"),
        ("evaluate random --env kaz --episodes 1000000000", "at most"),
        ("evaluate random --env kaz --episodes 1000000000 --log a.csv", "at most"),
        ("evaluate random --env kaz --set algo.lr=1", "Only env. keys"),
        ("evaluate random --env kaz --log a.xlsx", ".parquet"),
        ("watch random --env kaz --gif a.png", ".gif"),
        ("diagnose random --env kaz --episodes 5", "at least 20"),
        ("diagnose random --env kaz --team attackers", "defenders"),
        ("diagnose random --env kaz --budget 0", "greater than 0"),
        ("diagnose random --env kaz --time at", "for logs only"),
        ("diagnose none.csv", "Cannot read none.csv"),
        ("explain none.py:policy --env kaz", "Cannot load"),
        ("report random --env kaz", "--out"),
        ("list kas", "Did you mean 'kaz'?"),
    ],
)
def test_a_mistake_gives_one_line_and_leaves_nothing_behind(cli, tmp_path, line, message):
    code, out, err = cli(line)
    assert (code, out) == (2, "")
    assert message in err and err.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        '[env]\nspawn_delay = 6\nmax_cycles = 1\n[algo]\nsharing = "role"',
        '\ufeff"env.spawn_delay" = 6\r\n\r\nalgo.defenders.sharing = "role"\r\n',
        '# mine\n[Env]\nSpawn-Delay = "6"\n[ALGO]\nSharing = "Role"',
    ],
)
def test_a_config_file_holds_the_same_keys_and_set_wins(cli, tmp_path, text):
    (tmp_path / "a.toml").write_bytes(text.encode())
    assert cli(f"train kaz {QUICK} --config a.toml --set env.max_cycles=50 --out run")[0] == 0
    saved = json.loads((tmp_path / "run/run.json").read_text())
    env, algo = saved["env"]["settings"], saved["learners"]["defenders"]["settings"]
    assert (env["spawn_delay"], env["max_cycles"], algo["sharing"]) == (6, 50, "role")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[algo]\nsharing = role", "line 2"),
        ("[env]\nspawn_delay = true", "must be a number"),
        ("[env]\nspawn_delay = 6\nSpawn_Delay = 7", "given twice"),
    ],
)
def test_a_bad_config_file_names_the_cause(cli, tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    code, _, err = cli("train kaz --config a.toml")
    assert code == 2 and message in err


def test_a_table_too_wide_for_the_terminal_goes_on_below_with_every_number_whole(capsys):
    cells = [f"{n}.25 ± 0.0125" for n in range(1000, 1009)]
    print_table(["", *"abcdefghi"], [["row", *cells]], numeric=True)
    printed = capsys.readouterr().out
    assert all(cell in printed for cell in cells) and printed.count("row") > 1


def test_solve_tournament_and_list_for_a_classical_game(cli):
    assert json.loads(cli("solve matching-pennies --json")[1])["equilibria"] == [[[0.5] * 2] * 2]
    assert "pays 5.25, 5.25" in cli("solve chicken")[1] and "0.2185" in cli("solve soccer")[1]
    assert "last tenth" in cli("tournament rps --algo q,giga --steps 200 --seeds 2")[1]
    assert "Learners that fit: " in cli("list tricky")[1] and "tracking" in cli("list")[1]


def test_output_survives_a_narrow_encoding(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "≥ 1" in run_command("list", "kaz").stdout


def test_a_repeated_flag_adds_to_a_grid_and_is_refused_as_a_setting(cli, tmp_path):
    line = "study climbing --seeds 1 --steps 50 --no-report --out s --grid algo.lr=0.1"
    assert cli(f"{line} --grid algo.lr=0.5")[0] == 0 and len([*tmp_path.glob("s/*/run.json")]) == 2
    code, _, err = cli("train climbing --set algo.lr=0.1 --set algo.lr=0.5")
    assert code == 2 and "given twice" in err


def test_a_tilde_is_the_home_folder(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert cli("train climbing --steps 50 --no-report --out=~/run")[0] == 0
    assert cli("evaluate ~/run --log=~/play[1].jsonl")[0] == 0
    assert cli("diagnose ~/play[1].jsonl")[0] == 0 and not (tmp_path / "~").exists()
    assert "Leave out --set" in cli("diagnose ~/play[1].jsonl --set env.noise=full")[2]
    assert "--ignore is for logs" in cli("diagnose ~/run --ignore x")[2]


def test_a_mistyped_keyword_and_a_second_choice_of_seed_are_refused(small_run):
    with pytest.raises(teamlens.TeamlensError, match="Did you mean 'episodes'"):
        teamlens.diagnose(small_run, episode=20)
    with pytest.raises(teamlens.TeamlensError, match="not seed 4"):
        teamlens.load(small_run / "seed-3", seed=4)
