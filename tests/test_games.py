"""The classical games' rules, and users' own games."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import teamlens
from teamlens.envs.games.nfg import read_nfg
from teamlens.solvers import appraisal
from teamlens.solvers.equilibria import one_equilibrium
from tests.conftest import QUIET, contents
from tests.games import game_of

PAYOFFS = 'NFG 1 R "Mine" { "Row" "Column" } { 2 2 }\n1 2 3 4 5 6 7 8\n'
OUTCOMES = """NFG 1 R "Mine" { "Row" "Column" }
{ { "up" "down" } { "left" "right" } }
"a comment with { and a \\" mark"
{ { "" 5, 6 } { "first" 1, 2 } { "" 3 4 } { "" 14/2, 0.8e1 } }
2 3 1 4
"""
EXPECTED = [[[1, 5], [3, 7]], [[2, 6], [4, 8]]]


def saved(folder, text, name="game.nfg"):
    Path(folder, name).write_bytes(text.encode())
    return Path(folder, name)


@pytest.mark.parametrize("text", [PAYOFFS, OUTCOMES])
@pytest.mark.parametrize(
    "retype",
    [
        str,
        str.lower,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "Homework 3: my game\n\n" + text,
        lambda text: text.replace(" R ", " D ").replace("2 3", "2; 3").replace(" 4", "\t4"),
        lambda text: text.replace(" }", "}").replace("{ ", "{"),
    ],
)
def test_both_variants_give_the_same_game_however_they_are_typed(tmp_path, text, retype):
    assert game_of(saved(tmp_path, retype(text), "GAME.NFG")).payoffs.tolist() == EXPECTED


def test_three_players_and_the_null_outcome(tmp_path):
    text = 'NFG 1 R "" { "" "" "" } { 2 1 3 } { { "" 1 2 3 } { "" −4 5 6 } } 0 1 0 0 2 0'
    game = game_of(saved(tmp_path, text))
    assert game.players == ("player_0", "player_1", "player_2") and abs(game.payoffs).sum() == 21
    assert game.payoffs[:, 1, 0, 0].tolist() == [1, 2, 3] and game.payoffs[:, 0, 0, 2].tolist() == [
        -4,
        5,
        6,
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAYOFFS.replace("NFG", "EFG"), "line 1: .*NFG 1 R"),
        (PAYOFFS.replace(" 8", ""), "line 2: the file ends after 7 of its 8 payoffs"),
        (PAYOFFS.replace("7", "\n7,5"), "line 3: expected nothing after the 8 payoffs"),
        (PAYOFFS.replace("3", "three"), "line 2: expected a number.*'three'"),
        (PAYOFFS.replace("3", "3/0"), "line 2: expected a number"),
        (PAYOFFS.replace("3", "1e20"), "line 2: expected a number"),
        (PAYOFFS.replace("{ 2 2 }", "{ 2 }"), "line 1: expected 2 sets of strategies"),
        (PAYOFFS.replace("{ 2 2 }", "{ 2 0 }"), "at least one action"),
        (PAYOFFS.replace("{ 2 2 }", "{ 99999 99999 }"), "at most 1,000,000 payoffs"),
        (PAYOFFS.replace('"Column"', '"Column'), "line 1: .*never closed"),
        (OUTCOMES.replace("3 4 }", "3 }"), "line 4: expected 2 payoffs"),
        (OUTCOMES.replace("1 4\n", "1\n5"), "line 6: expected a whole number from 0 to 4"),
    ],
)
def test_a_malformed_file_names_its_line(tmp_path, text, message):
    with pytest.raises(teamlens.TeamlensError, match=message):
        teamlens.solve(saved(tmp_path, text))


@given(st.integers(0, len(OUTCOMES)), st.integers(0, 9), st.text('{}" \n,/.-e019\\x', max_size=4))
def test_any_damage_gives_a_game_or_a_line(tmp_path_factory, place, cut, text):
    file = saved(tmp_path_factory.getbasetemp(), OUTCOMES[:place] + text + OUTCOMES[place + cut :])
    try:
        assert np.isfinite(read_nfg(file)["payoffs"]).all()
    except teamlens.TeamlensError as error:
        assert ", line " in str(error)


def test_a_run_keeps_its_game_and_its_names_stay_text(tmp_path):
    file = saved(tmp_path, OUTCOMES.replace('"up"', '"<script>up"').replace('"Row"', '"<b>Row/1"'))
    run = teamlens.train(str(file), "fictitious-play", out=tmp_path / "run", progress=False)
    file.unlink()
    assert not any(
        str(tmp_path).encode() in each
        for name, each in contents(run.path).items()
        if name != run.report
    )
    teamlens.resume(run, steps=10, **QUIET)
    assert teamlens.evaluate(run.path).agents["<b>Row/1"].mean == pytest.approx(7, abs=0.1)
    page = run.report.read_text("utf-8")
    assert "<script>up" not in page and "<b>Row" not in page


@pytest.mark.parametrize(
    ("payoffs", "message"),
    [
        ([[1, 2], [3, 4]], r"\[A, A\].*\[A, -A\]"),
        (np.zeros((3, 3, 2)), "by player first"),
        ([[[1, 2], [3]], [[1, 2], [3, 4]]], "one shape"),
        ([[[np.nan]], [[1]]], "finite"),
        (np.zeros((2, 1000, 501)), "at most 1,000,000"),
    ],
)
def test_arrays_that_are_no_game_are_refused(payoffs, message):
    with pytest.raises(teamlens.TeamlensError, match=message):
        teamlens.solve(payoffs)


def test_the_stakes_decide_the_teams():
    some = np.array([[1, 2], [3, 5]])
    stakes = [game_of([some, other]).stakes for other in (some, 10 - some, some.T)]
    assert stakes == ["common-payoff", "zero-sum", "general-sum"]
    teams = [
        len(teamlens.evaluate("random", [some, other], episodes=1).teams) for other in (some, -some)
    ]
    assert teams == [1, 2]


@pytest.mark.parametrize("noise", ["partial", "full"])
def test_noisy_climbing_has_the_same_means(noise):
    noisy = game_of("climbing", noise=noise)
    assert noisy.payoffs.tolist() == game_of("climbing").payoffs.tolist()
    assert set(noisy.branches.rewards[8:10, 0]) == {14, 0}


def test_soccers_ball_goes_to_whoever_stands_in_the_way():
    env = teamlens.parallel_env("soccer")
    north, south, _, west, stand = range(5)
    seed = next(n for n in range(9) if env.reset(seed=n)[0]["A"][5] == 0)
    env.reset(seed=seed)
    env.step({"A": west, "B": north})
    assert env.step({"A": west, "B": stand})[0]["A"][1:].tolist() == [1, 2, 1, 1, 1]
    env.step({"A": south, "B": west})
    _, rewards, ended, _, infos = env.step({"A": stand, "B": west})
    assert (rewards, ended["A"], infos["A"]["outcome"]) == ({"A": 1, "B": -1}, True, "A scores")


def test_the_second_grid_game_has_hu_and_wellmans_values():
    game, north, east, west = game_of("grid-game-2"), 0, 2, 3
    play = np.array([one_equilibrium(game)] * 4)
    play[:, 0] = np.eye(16)[
        [4 * east + west, 4 * east + north, 4 * north + west, 4 * north + north]
    ]
    values = appraisal.values_of(game, play)
    assert values[1:3] == pytest.approx(np.array([[98.01, 49.01], [49.01, 98.01]]), abs=0.006)
    assert values[0] == pytest.approx(-100)
    assert teamlens.parallel_env("grid-game-2").reset()[0]["A"]["action_mask"].tolist() == [
        1,
        0,
        1,
        0,
    ]


def test_sysadmins_kernel_plays_the_game_that_is_solved():
    game, env = game_of("sysadmin", machines=3), teamlens.parallel_env("sysadmin", machines=3)
    exact, returns = appraisal.values_of(game, np.tile(np.eye(8)[0], (1, 729, 1)))[0, 0], []
    for seed in range(400):
        env.reset(seed=seed)
        returns.append(
            sum(0.9**t * sum(env.step(dict.fromkeys(env.agents, 0))[1].values()) for t in range(20))
        )
    assert np.mean(returns) == pytest.approx(exact, abs=3 * np.std(returns) / 20)
    assert game.branches.chance[0] == pytest.approx((0.6 * 0.4) ** 3)


@pytest.mark.parametrize(
    ("name", "script"),
    [("soccer", "equilibrium"), ("grid-game-2", "equilibrium"), ("sysadmin", "reboot-dead")],
)
def test_a_replay_moves(tmp_path, name, script):
    assert Image.open(teamlens.watch(script, name, gif=tmp_path / "a.gif")).n_frames > 2
