"""Exact values of small pursuits."""

import json
from functools import cache
from itertools import permutations, product

import numpy as np
import pytest
from typer.testing import CliRunner

import teamlens
from benchmarks.peers.mesa_pursuit import PlainPursuit
from teamlens.cli.app import app
from teamlens.solvers.value_iteration import chances_by_steps_left
from tests.pursuit import recipe, started

CLASSIC = {"samurai": "learner", "stamina": 0, "exit_size": 0}
SMALL = {"size": 5, "map_seed": 1, "assassins": 2, "stamina": 1, "exit_size": 1}


def solve(**settings):
    return teamlens.solve("pursuit", settings={"env": settings})


@pytest.mark.parametrize(("rows", "columns"), [(2, 2), (2, 5), (3, 3), (3, 4), (4, 4), (5, 6)])
def test_on_an_open_grid_two_cops_take_the_known_time_and_one_never_wins(rows, columns):
    """Mehrabian (2011), "The capture time of grids"."""
    grid = ("." * columns + "\n") * rows
    assert solve(map=grid, assassins=2, **CLASSIC).forced_in == (rows + columns) // 2 - 1
    assert solve(map=grid, assassins=1, **CLASSIC).forced_in is None


def test_one_cop_wins_on_a_path_from_its_middle():
    solution = solve(map=".......\n", assassins=1, **CLASSIC)
    assert (solution.forced_in, solution.best_rate) == (3, pytest.approx(1))


def test_the_best_rate_is_that_of_a_search_through_a_plain_model():
    world = {"map": ".A..E\n.....\nS..A.\n", "assassins": 2, "stamina": 2, "max_cycles": 3}
    env = started(**world)
    plain = PlainPursuit([env.terrain(0)], 2)
    figures = (*plain.assassins, plain.samurai)

    def after(places, stamina, actions, lots, left):
        for figure, place, action in zip(figures, places, (*actions, 0), strict=True):
            figure.cell, figure.action = plain.terrain.grid[place], action
        plain.samurai.stamina = stamina
        if outcome := plain.play(lots)[0]:
            return outcome == "capture"
        return value(tuple(each.cell.coordinate for each in figures), plain.samurai.stamina, left)

    @cache
    def value(places, stamina, left):
        lots = [(*order, turn) for order in permutations(range(2)) for turn in range(4)]
        return left and max(
            np.mean([after(places, stamina, actions, each, left - 1) for each in lots])
            for actions in product(range(5), repeat=2)
        )

    expected = np.mean([value(tuple(env.places(0)), stamina, 3) for stamina in range(3)])
    assert 0 < expected < 1 and solve(**world).best_rate == pytest.approx(expected)


@pytest.mark.parametrize("moves", ["turns", "simultaneous"])
def test_the_model_gives_random_play_the_rate_that_it_has_in_the_world(moves):
    model = recipe(**SMALL, moves=moves).blueprint.model()
    *_, chances = chances_by_steps_left(model, lambda by_choice: by_choice.mean(axis=1))
    settings = {"env": SMALL | {"moves": moves}}
    played = teamlens.evaluate("random", "pursuit", episodes=100_000, settings=settings)
    rate = played.measures["capture rate"]
    assert abs(model.start @ chances - rate.mean) < 1.5 * (rate.high - rate.mean) < 0.1 * rate.mean


def test_the_command_prints_the_solution():
    keys = [f"--set=env.{key}={value}" for key, value in SMALL.items()]
    printed = json.loads(CliRunner().invoke(app, ["solve", "pursuit", *keys, "--json"]).stdout)
    assert printed["best_rate"] == solve(**SMALL).best_rate
    assert (
        f"{printed['best_rate']:.2%}" in CliRunner().invoke(app, ["solve", "pursuit", *keys]).stdout
    )


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        ("pursuit", {}, "needs one small map"),
        ("pursuit", {"map_seed": 0}, "too many states"),
        ("pursuit", {"map_seed": 0, "size": 1024, "assassins": 9000}, "too many states"),
        ("pursuit", SMALL | {"samurai": "learner", "moves": "simultaneous"}, "only with"),
        ("pursuit", CLASSIC | {"map_seed": 0, "size": 44, "assassins": 1}, "too many states"),
        ("kaz", {}, "cannot be solved"),
    ],
)
def test_what_cannot_be_solved_is_refused(game, settings, cause):
    with pytest.raises(teamlens.TeamlensError, match=cause):
        teamlens.solve(game, settings={"env": settings})
