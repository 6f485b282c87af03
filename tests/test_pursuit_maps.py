"""Generated maps, their paths, and maps from files."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import label
from scipy.sparse.csgraph import shortest_path

import teamlens
from teamlens.core.env import Episodes
from teamlens.core.policy import Controller, RandomPolicy
from teamlens.envs.pursuit.grid import atlas
from teamlens.envs.pursuit.grid.mapmaking import STYLES
from teamlens.runs.playing import play_episodes
from tests.conftest import QUIET, contents
from tests.pursuit import recipe, started

CLEAN = "..#.E\n.##..\n.....\n"
MOVING_AI = "type octile\nheight 3\nwidth 5\nmap\n.G@.E\n.TW..\nS....\n"


@given(st.integers(3, 40), st.floats(0, 0.6), st.sampled_from(STYLES), st.integers(0, 1))
def test_every_generated_map_is_connected_and_no_denser_than_asked(size, density, style, exits):
    env = started(8, size=size, density=density, style=style, exit_size=exits, assassins=1)
    for lane in range(8):
        is_open, is_exit = env.terrain(lane)
        assert label(is_open)[1] == 1 and (~is_open).mean() <= density
        assert is_exit.sum() == exits == is_exit[0, -1] and is_open[is_exit].all()
        places = env.places(lane)
        assert len(set(places)) == 2 and all(is_open[y, x] for x, y in places)


@pytest.mark.parametrize("style", STYLES)
def test_maps_come_close_to_their_density_and_have_corridors_and_dead_ends(style):
    env = started(50, style=style)
    assert np.mean([~env.terrain(lane)[0] for lane in range(50)]) > 0.24
    assert env.atlas.charts["corridors"][:50].min() > 0.1
    assert env.atlas.charts["dead_ends"][:50].mean() > 0.002


def test_evaluation_never_meets_a_map_of_training_nor_one_map_twice():
    def maps(split):
        env = started(2000, split, maps=50)
        return {env.terrain(lane)[0].tobytes() for lane in range(2000)}

    assert len(maps("train")) == 50 and len(maps("test")) == 2000
    assert not maps("train") & maps("test")
    outside, seen = teamlens.parallel_env("pursuit", maps=50), set()
    for episode in range(40):
        outside.reset(seed=None if episode else 0)
        seen.add(outside._world.terrain(0)[0].tobytes())
    assert len(seen - maps("train") - maps("test")) == 40
    assert len({started(seed=n, map_seed=5).terrain(0)[0].tobytes() for n in range(3)}) == 1


def test_routes_and_exit_distances_are_those_of_scipy():
    env = started(5, assassins=20, style="maze", density=0.45)
    for lane in range(5):
        is_open, is_exit = env.terrain(lane)
        cells = np.argwhere(is_open)
        distances = shortest_path(np.abs(cells[:, None] - cells).sum(axis=-1) == 1)
        number = {(x, y): index for index, (y, x) in enumerate(cells.tolist())}
        *assassins, samurai = (number[place] for place in env.places(lane))
        routes = env.worlds.assassins["route"][lane]
        assert (routes >> 8).tolist() == distances[samurai, assassins].tolist()
        ground = env.atlas.maps[lane]
        expected = distances[is_exit[is_open]].min(axis=0)
        assert ground["to_exit"][ground["open"]].tolist() == expected.tolist()


def test_a_cache_of_routes_too_small_for_the_maps_changes_no_episode(monkeypatch):
    def played():
        world = recipe()
        script = world.blueprint.scripts["shortest-path"]
        return play_episodes(world, script, Episodes(0, "train", 0, 300))

    roomy = played()
    monkeypatch.setattr(atlas, "_ROUTE_BYTES", 1000)
    np.testing.assert_equal(tuple(played()), tuple(roomy))


def test_marking_the_samurai_alone_keeps_the_assassins_at_a_distance():
    env = started(300, map="S.......\n" + "........\n" * 7)
    assert min(x + y for lane in range(300) for x, y in env.places(lane)[:-1]) == 3


def test_a_full_map_still_plays():
    env = started(4, size=4, density=0, exit_size=1, assassins=15)
    assert all(len(set(env.places(lane))) == 16 for lane in range(4))
    env.step(Controller(RandomPolicy(env.spec), env.spec, 4).decide(env.batch))
    assert all(len(set(env.places(lane)[:-1])) == 15 for lane in range(4))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.lower().strip(),
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n"),
        "My first map, 5 by 3\n\n    ..#.E\n    .##..\n    .....",
        ". . @ . E\n. X X . .\n. . . . .",
        ".,.,#,.,E\n.,#,#,.,.\n.,.,.,.,.\n,,,,\n",
        ".\t.\t█\t.\tE\n.\t█\t█\t.\t.\n.\t.\t.\t.\t.",
        ",,,\n,.,.,#,.,E\n,.,#,#,.,.\n,.,.,.,.,.,\n",
        *(f"{title}\n{CLEAN}" for title in ("Tests", "Gate", "5x3", "# Level 12.")),
        "\n".join(";".join(f'"{sign}"' for sign in row) for row in CLEAN.split()),
        f"```text\n{CLEAN}```\n",
        MOVING_AI,
        MOVING_AI.upper().replace("\n", "\r\n"),
        "The map\nMap\nwidth: 5\nheight: 3\nmap\n\n.g@.e\n.tw..\ns....\n\n",
    ],
)
def test_a_map_reads_the_same_however_it_was_typed(tmp_path, text):
    (tmp_path / "my.map").write_bytes(text.encode())
    assert recipe(map=tmp_path / "my.map").settings["map"] == CLEAN


def test_spaces_are_ground_in_a_drawing_without_dots_and_pockets_become_wall():
    drawing = "  #######\n  #   # #\n  # # ###\n  #  E# #\n  #######\n"
    assert recipe(map=drawing).settings["map"].split()[1:4] == ["#...###", "#.#.###", "#..E###"]


def test_a_map_without_an_exit_gets_one_at_its_top_right():
    is_exit = started(map="....#\n....#\n.....\n", exit_size=1).terrain(0)[1]
    assert np.argwhere(is_exit).tolist() == [[0, 3]]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"map": "....\n...\n....\n"}, "ragged: line 2 has 3 cells, and line 1 has 4"),
        ({"map": "..o.\n....\n"}, "line 1, holds 'O'"),
        ({"map": "#P G#\n#   #\n#####\n"}, "line 1, holds 'P'"),
        ({"map": "XPXGX\n.....\n"}, "line 1, holds 'P'"),
        ({"map": "# # # #\n# S E #\n# # # #\n"}, "ground or gaps"),
        ({"map": "S,.,,E\n.,,#,.\n"}, "line 1, has an empty cell"),
        ({"map": "S,.,E,\n,.,#,.\n"}, "line 2, has an empty cell"),
        ({"map": "S  #E\n     \n#  A#\n"}, "line 2, begins with a space"),
        ({"map": "~nobody-here/x"}, "Cannot read"),
        ({"map": CLEAN, "size": 9}, "env.map or env.size"),
        ({"map": "0010\n0000\n"}, "line 1, holds '0'"),
        ({"map": "#####\n  # #\n#####\n"}, "ground or an indent"),
        ({"map": MOVING_AI.replace("height 3", "height 4")}, "height of 4, and the map's is 3"),
        ({"map": "....#E\n....##\n"}, "exit in row 1, column 6 of env.map is unreachable"),
        ({"map": "..E.#A\n....##\n"}, "start in row 1, column 6"),
        ({"map": "##\n##\n"}, "no ground"),
        ({"map": "\n\n"}, "holds no map"),
        ({"map": "nowhere.map"}, "Cannot read the map nowhere.map"),
        ({"map": "." * 2**21 + ".\n"}, "at most 2,097,152 cells"),
        ({"map": "..E\n"}, "3 Assassins and a Samurai do not fit on a map with 3 open cells"),
        ({"map": "A...E\n"}, "starts for 1 Assassins, and env.assassins is 3"),
        ({"size": 4, "assassins": 12}, "do not fit"),
        ({"size": 4, "exit_size": 4}, "nowhere to start"),
        ({"map": CLEAN, "map_seed": 1}, "not both"),
        ({"size": 1024, "maps": 65536}, "Lower env.maps"),
        ({"least_stamina": 11}, "more than env.stamina"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_bad_world_is_refused_before_a_folder_is_made(tmp_path, settings, cause):
    with pytest.raises(teamlens.TeamlensError, match=cause):
        teamlens.train("pursuit", settings={"env": settings}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_map_that_is_not_text_is_refused(tmp_path):
    (tmp_path / "wide.txt").write_bytes(CLEAN.encode("utf-16"))
    with pytest.raises(teamlens.TeamlensError, match="not UTF-8"):
        recipe(map=tmp_path / "wide.txt")


def test_a_run_keeps_its_map_and_no_path(tmp_path):
    (tmp_path / "my.map").write_text(MOVING_AI)
    settings = {"env.map": str(tmp_path / "my.map")}
    run = teamlens.train("pursuit", steps=1, settings=settings, out=tmp_path / "run", **QUIET)
    before = teamlens.evaluate(run, episodes=50).teams
    (tmp_path / "my.map").unlink()
    moved = shutil.move(run, tmp_path / "moved")
    assert teamlens.evaluate(moved, episodes=50).teams == before
    generated = {"env.size": 9, "env.map_seed": 1}
    assert teamlens.evaluate(moved, episodes=50, settings=generated).teams != before
    other = teamlens.train("pursuit", steps=1, settings=generated, out=tmp_path / "other", **QUIET)
    drawn = teamlens.evaluate(other, episodes=50, settings={"env.map": CLEAN})
    assert drawn.baselines == teamlens.evaluate(moved, episodes=50).baselines
    assert json.loads((moved / "run.json").read_text())["env"]["settings"]["map"] == CLEAN
    assert not any(b"my.map" in each for each in contents(moved).values())
