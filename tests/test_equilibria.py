"""The solvers, against nashpy, SciPy, brute force and known answers."""

import warnings
from fractions import Fraction
from itertools import combinations, product

import nashpy
import numpy as np
import pytest
from scipy.optimize import linprog

import teamlens
from teamlens.core.game import matrix_game
from teamlens.core.kernels import kernel
from teamlens.solvers import appraisal, matrix, stochastic, vertices
from teamlens.solvers.coordination_graphs import maximise, plan_elimination, plan_max_plus
from teamlens.solvers.stage.correlated import Correlated
from teamlens.solvers.stage.nash import Nash
from tests.games import game_of


def random_games(count, most=6, players=2, levels=None):
    """With `levels`, payoffs are so few whole numbers that most games are degenerate."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        shape = (players, *rng.integers(1 if levels else 2, most + 1, players))
        yield rng.integers(levels, size=shape).astype(float) if levels else rng.normal(size=shape)


def as_set(equilibria):
    return {tuple(np.round(np.hstack(each), 6) + 0.0) for each in equilibria}


def written(payoffs):
    return matrix_game([[""] * size for size in payoffs.shape[1:]], payoffs)


def solved_by(method, payoffs):
    return stochastic._solved(written(payoffs), method, np.arange(len(payoffs)))[0]


def gain_from(payoffs, play):
    game = written(payoffs)
    assert play.sum() == pytest.approx(1) and play.min() >= 0
    return (
        appraisal.best_response_values(game, play[None]) - appraisal.values_of(game, play[None])
    ).max()


def test_all_equilibria_of_random_games_are_nashpys():
    for payoffs in random_games(40, 5):
        theirs = nashpy.Game(*payoffs).vertex_enumeration()
        assert as_set(teamlens.solve(payoffs).equilibria) == as_set(theirs)


def exact_vertices(payoffs):
    """Of the best-response polytope, by trying every square subsystem in fractions."""
    rows, columns = payoffs.shape
    limits = [[Fraction(int(each)) + 1 for each in row] + [Fraction(1)] for row in payoffs]
    limits += [
        [Fraction(-(i == j)) for j in range(columns)] + [Fraction(0)] for i in range(columns)
    ]
    for chosen in combinations(limits, columns):
        system = np.array(chosen)
        for k in range(columns):
            if not (pivots := [n for n in range(k, columns) if system[n, k]]):
                break
            system[[k, pivots[0]]] = system[[pivots[0], k]]
            pivot_row = system[k] / system[k, k]
            system = system - np.outer(system[:, k], pivot_row)
            system[k] = pivot_row
        else:
            slacks = np.array(limits) @ np.append(-system[:, -1], 1)
            if slacks.min() >= 0 and system[:, -1].any():
                yield system[:, -1], slacks[:rows]


def test_degenerate_games_have_exactly_their_extreme_equilibria():
    for payoffs in random_games(60, 4, levels=3):
        pairs = product(exact_vertices(payoffs[1].T), list(exact_vertices(payoffs[0])))
        exact = [
            [(each / each.sum()).astype(float) for each in (x, y)]
            for (x, their_losses), (y, our_losses) in pairs
            if not x @ our_losses and not y @ their_losses
        ]
        ours = as_set(teamlens.solve(payoffs).equilibria)
        assert ours == as_set(exact)
        with warnings.catch_warnings(action="ignore"):
            assert as_set(nashpy.Game(*payoffs).support_enumeration()) <= ours


@pytest.mark.parametrize("levels", [None, 2, 3])
def test_the_stage_solvers_hold_on_random_and_degenerate_games(levels):
    for payoffs in random_games(150, levels=levels):
        rows, columns = payoffs.shape[1:]
        bounds = [(0, None)] * rows + [(None, None)]
        limits = np.column_stack([-payoffs[0].T, np.ones(columns)])
        value = -linprog(
            [0] * rows + [-1], limits, np.zeros(columns), [[1] * rows + [0]], [1], bounds
        ).fun
        assert stochastic.security_level(written(payoffs), 0) == pytest.approx(value, abs=1e-8)
        for selection in range(3):
            assert gain_from(payoffs, solved_by(Nash(selection), payoffs)) < 1e-7


@pytest.mark.parametrize(("players", "levels"), [(2, None), (2, 3), (3, None), (3, 2)])
def test_the_kernels_correlated_equilibrium_is_as_good_as_highs(players, levels):
    for payoffs in random_games(60, 7 - players, players, levels):
        total, plays = payoffs.sum(axis=0).ravel(), [matrix.best_correlated(payoffs)[None]]
        plays += [solved_by(Correlated(np.arange(players), each), payoffs) for each in range(4)]
        assert max(gain_from(payoffs, play) for play in plays) < 1e-6
        assert plays[1] @ total == pytest.approx(plays[0] @ total, abs=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_the_units_of_the_payoffs_do_not_matter(scale, shift):
    for payoffs in random_games(10, levels=4):
        moved = teamlens.solve(payoffs * scale + shift)
        assert as_set(moved.equilibria) == as_set(teamlens.solve(payoffs).equilibria)


def test_a_game_too_large_to_enumerate_still_gets_a_checked_equilibrium():
    payoffs = np.random.default_rng(0).normal(size=(60, 60))
    solution = teamlens.solve([payoffs, -payoffs])
    assert "too large" in solution.coverage and solution.gaps[0] < 1e-9
    rows, columns = nashpy.Game(payoffs).linear_program()
    assert solution.value == pytest.approx(rows @ payoffs @ columns, abs=1e-7)


def test_more_players_get_their_pure_and_correlated_equilibria():
    for payoffs in random_games(20, 3, players=3, levels=4):
        cells = np.ndindex(payoffs.shape[1:])
        pure = [matrix.as_strategies(cell, payoffs.shape[1:]) for cell in cells]
        stable = [
            each for each in pure if gain_from(payoffs, appraisal.independent_play(each)[None]) == 0
        ]
        solution = teamlens.solve(payoffs)
        assert as_set(solution.equilibria) == as_set(stable) and solution.correlated.gap < 1e-7


@pytest.mark.parametrize(
    ("name", "settings", "strategy", "payoff"),
    [
        ("matching-pennies", {}, [1 / 2] * 2, 0),
        ("rps", {"biased": True}, np.array([1, 10, 5]) / 16, 0),
        ("shapley", {}, [1 / 3] * 3, 1 / 3),
        ("tricky", {}, [1 / 2] * 2, 1.5),
        ("prisoners-dilemma", {}, [0, 1], 1),
    ],
)
def test_known_unique_equilibria(name, settings, strategy, payoff):
    solution = teamlens.solve(name, settings={"env": settings})
    assert np.array(solution.equilibria) == pytest.approx(np.array([[strategy] * 2]))
    assert solution.payoffs[0] == pytest.approx([payoff] * 2)


def test_chickens_best_correlated_equilibrium():
    best = teamlens.solve("chicken").correlated
    assert best.chances == pytest.approx([0.5, 0.25, 0.25, 0]) and sum(
        best.payoffs
    ) == pytest.approx(10.5)


def test_known_values_of_stochastic_games():
    soccer = teamlens.solve("soccer")
    assert (soccer.states, soccer.openings[0].values[0]) == (760, pytest.approx(0.2185, abs=5e-5))
    assert soccer.value == pytest.approx(0, abs=1e-9) and soccer.gaps[0] < 1e-8
    small = teamlens.solve("soccer", settings={"env.pitch": "greenwald"})
    assert small.value == pytest.approx(-26.91, abs=0.005)
    assert [own[1] for own in small.equilibria[0]] == pytest.approx([0.5, 0.5])
    assert teamlens.solve("boutilier").value == pytest.approx(29.89, abs=0.005)
    assert teamlens.solve("grid-game-1").payoffs[0] == pytest.approx([97.03] * 2, abs=0.005)
    assert sorted(teamlens.solve("grid-game-2").payoffs[0]) == pytest.approx(
        [49.01, 98.01], abs=0.006
    )


def test_boutiliers_safe_and_careless_values():
    game = game_of("boutilier")
    safe, careless = np.full((2, 6, 4), 0.25)
    safe[0], careless[0] = [0, 0, 0.5, 0.5], [0.5, 0.5, 0, 0]
    assert appraisal.values_of(game, np.array([safe, careless]))[:, 0] == pytest.approx(
        [14.94, 0], abs=0.005
    )


@kernel
def _maximise(plan, values, actions, chosen):
    maximise(plan, values, actions, chosen)


def best_on_graph(plan, agents, tables):
    actions, chosen = len(next(iter(tables.values()))), np.zeros(agents, int)
    values = np.zeros(plan.value_count())
    values[agents * actions :][: len(tables) * actions**2] = np.ravel([*tables.values()])
    _maximise(plan, values, actions, chosen)
    return total_on_graph(tables, chosen), tuple(chosen)


def total_on_graph(tables, chosen):
    return sum(table[chosen[i]][chosen[j]] for (i, j), table in tables.items())


def test_the_coordination_graph_fixture():
    tables = {(0, 1): [[5, 0], [0, 3]], (1, 2): [[0, 4], [6, 0]], (2, 3): [[1, 0], [0, 2]]}
    for plan in (plan_elimination(4, 2, [*tables]), plan_max_plus(4, 2, [*tables], 1)):
        assert best_on_graph(plan, 4, tables) == (11, (0, 0, 1, 1))
    tables[3, 0] = [[0, 2], [0, 3]]
    assert best_on_graph(plan_elimination(4, 2, [*tables]), 4, tables)[0] == 12


def test_elimination_is_exact_on_any_graph_and_max_plus_on_trees_even_with_ties():
    rng, shares = np.random.default_rng(0), []
    for _ in range(40):
        tree = [(int(rng.integers(n)), n) for n in range(1, 6)]
        for edges in (
            tree,
            sorted({*tree, *(pair for pair in combinations(range(6), 2) if rng.random() < 0.5)}),
        ):
            tables = {edge: rng.integers(3, size=(3, 3)) for edge in edges}
            best = max(total_on_graph(tables, each) for each in product(range(3), repeat=6))
            assert best_on_graph(plan_elimination(6, 3, edges), 6, tables)[0] == best
            shares.append(best_on_graph(plan_max_plus(6, 3, edges, 8), 6, tables)[0] / best)
    assert min(shares[::2]) == 1 and np.mean(shares[1::2]) > 0.95


@pytest.mark.parametrize("k", [-1e6, -1e9])
def test_one_huge_penalty_neither_adds_nor_hides_equilibria(k):
    solution = teamlens.solve("penalty", settings={"env.k": k})
    assert len(solution.equilibria) == 5 and min(solution.gaps) == 0 and max(solution.gaps) < 1e-3
    rng = np.random.default_rng(0)
    for _ in range(10):
        payoffs = np.where(rng.random((25, 25)) < 0.03, k, rng.uniform(-5, 5, (25, 25)))
        assert teamlens.solve([payoffs, -payoffs]).gaps[0] < 1e-5


def test_inexact_enumeration_agrees_with_exact(monkeypatch):
    games = [*random_games(15, 5), *random_games(15, 5, levels=3)]
    exact = [as_set(vertices.extreme_equilibria(*payoffs)) for payoffs in games]
    monkeypatch.setattr(vertices, "_ALWAYS_EXACT", 0)
    assert [as_set(vertices.extreme_equilibria(*payoffs)) for payoffs in games] == exact


def test_a_long_thin_game_needs_no_square_tableau():
    payoffs = np.random.default_rng(0).normal(size=(2, 2, 60_000))
    payoffs[1] = 0.3 * payoffs[1] - payoffs[0]
    assert teamlens.solve(payoffs).gaps[0] < 1e-7
