"""The rules of `pursuit`, its Samurai and its scripts."""

from collections import Counter

import numpy as np
import pytest

import teamlens
from benchmarks.peers.mesa_pursuit import PlainPursuit
from teamlens.core.batch import empty_decision
from teamlens.core.env import Episodes
from teamlens.core.policy import Controller, IdlePolicy, RandomPolicy
from teamlens.envs.pursuit.grid import observation
from teamlens.envs.pursuit.grid.mapmaking import STYLES
from teamlens.runs.checkpoint import Position
from teamlens.runs.keys import gather_keys
from teamlens.runs.playing import play_episodes
from teamlens.runs.replica import Pace, Replica
from teamlens.runs.training import plan_from_keys
from tests.conftest import QUIET
from tests.pursuit import ending, events, play, position, recipe, started


@pytest.mark.parametrize("assassins", [3, 30])
def test_every_round_equals_that_of_a_plain_mesa_model(assassins):
    rng, outcomes = np.random.default_rng(0), Counter()
    for seed in range(60 if assassins == 3 else 15):
        env = started(seed=seed, assassins=assassins)
        chaser = Controller(env.scripts["shortest-path"](env), env.spec, 1)
        plain = PlainPursuit([env.terrain(0)], assassins)
        figures = (*plain.assassins, plain.samurai)
        for figure, place in zip(figures, env.places(0), strict=True):
            figure.cell = plain.terrain.grid[place]
        plain.samurai.stamina = env.worlds.statuses["stamina"][0]
        while not ending(env):
            decision = chaser.decide(env.batch)
            erratic = rng.random(assassins) < 0.3
            decision.actions[0, erratic, 0] = rng.integers(5, size=erratic.sum())
            for assassin, action in zip(plain.assassins, decision.actions[0, :, 0], strict=True):
                assassin.action = action
            env.step(decision)
            outcome, rewards = plain.play(env.worlds.lots[0].tolist())
            assert env.places(0) == [figure.cell.coordinate for figure in figures]
            assert outcome == ending(env) or ending(env) == "timeout"
            assert env.batch.rewards[0] == pytest.approx(rewards)
            assert env.worlds.statuses["cornering"][0] == plain.cornering or outcome
        outcomes[ending(env)] += 1
    assert outcomes["capture"] and (outcomes["escape"] or assassins > 3)


@pytest.mark.parametrize(
    ("row", "moves", "columns", "stopped"),
    [
        ("AA..", "right left", [0, 1], [1, 1]),
        ("AAA.", "right right right", [1, 2, 3], [0, 0, 0]),
        ("AAA#", "right right right", [0, 1, 2], [1, 1, 1]),
        ("AAA.", "right right stay", [0, 1, 2], [1, 1, 0]),
        ("AAA.", "right right left", [0, 1, 2], [1, 1, 1]),
    ],
)
def test_assassins_follow_but_never_swap_or_push(row, moves, columns, stopped):
    env = position(f"{row}......... {'.' * 12}S")
    (places,) = play(env, *moves.split())
    assert [column for column, _ in places[:-1]] == columns
    assert events(env, "collision") == stopped


def test_a_ring_of_assassins_can_turn():
    (places,) = play(position("AA....S AA....."), "right", "down", "up", "left")
    assert places[:4] == [(1, 0), (1, 1), (0, 0), (0, 1)]


def test_a_contested_cell_favours_nobody():
    env = position(".A......S A.A...... .A.......", lanes=4000)
    winners = Counter(places.index((1, 1)) for places in play(env, "down", "right", "left", "up"))
    assert all(abs(winners[agent] - 1000) < 100 for agent in range(4))


@pytest.mark.parametrize(
    ("drawing", "moves", "outcome"),
    [
        (".AS.", ("right", "left"), "capture"),
        ("A.S.", ("right", "left"), "capture"),
        (".AS.", ("right", "right"), None),
        ("AS.E", ("right", "right right"), "escape"),
        ("SA..", ("stay", "right right"), "capture"),
        ("SEA.", ("left", "right"), "capture"),
    ],
)
def test_simultaneous_moves(drawing, moves, outcome):
    env = position(drawing, moves="simultaneous", samurai="learner", stamina=1)
    play(env, *moves)
    assert ending(env) == outcome
    assert env.batch.rewards[0, -1] == {"capture": -1, "escape": 1, None: 0}[outcome]


def test_a_learning_samurai_has_its_own_turn_and_sprints_only_in_panic_while_it_has_stamina():
    env, columns = position("A..S.......", samurai="learner", stamina=1), []
    for chase in ("stay", "right", "right", "right", "right", "right"):
        assert env.batch.acting[0].tolist() == [True, False]
        play(env, chase)
        assert env.batch.acting[0].tolist() == [False, True]
        columns.append(
            play(env, "stay", "right right" if chase == "right" else "left left")[0][1][0]
        )
    assert columns == [2, 4, 5, 6, 7, 8]


def test_the_samurai_sprints_in_panic_and_turns_from_an_assassin():
    assert play(position("A.S.....E", stamina=1), "stay")[0][1] == (4, 0)
    assert play(position("A..S....E", stamina=1), "stay")[0][1] == (4, 0)
    assert play(position("..S.A...E"), "left")[0][1] == (1, 0)


@pytest.mark.parametrize("style", STYLES)
def test_left_alone_the_samurai_takes_a_shortest_path_round_any_wall(style):
    env = started(200, style=style, density=0.5, assassins=1, sight=1, repulsion=0, stamina=0)
    statuses, decision = env.worlds.statuses, empty_decision(env.spec, 200)
    for _ in range(env.spec.time_limit):
        before = env.atlas.maps["to_exit"][statuses["slot"], statuses["samurai"]]
        is_alone = env.batch.alive[:, 0] & (env.worlds.assassins["route"][:, 0] >> 8 > 1)
        env.step(decision)
        after = env.atlas.maps["to_exit"][statuses["slot"], statuses["samurai"]]
        assert (after == before - 1)[is_alone].all()


def test_shortest_path_goes_round_a_wall_that_stops_greedy():
    drawing = "...... .####. .#.A#. .#.##. ...#.S"
    ends = {}
    for name in ("greedy", "shortest-path"):
        env = position(drawing, samurai="learner", moves="simultaneous")
        controller = Controller(env.scripts[name](env), env.spec, 1)
        for _ in range(8):
            decision = controller.decide(env.batch)
            decision.actions[0, -1] = 0
            env.step(decision)
        ends[name] = env.places(0)[0]
    assert ends == {"greedy": (3, 2), "shortest-path": (0, 1)}


def test_the_default_world_is_as_hard_as_stated():
    rates = {
        name: teamlens.evaluate(name, "pursuit", episodes=2000).outcomes["capture"]
        for name in ("greedy", "shortest-path")
    }
    assert rates == pytest.approx({"greedy": 0.32, "shortest-path": 0.48}, abs=0.035)


def test_a_pincer_flanks_and_a_queue_does_not():
    for drawing, flanking in (("..A.S.A..", [1, 1]), (".AA.S", [0, 0]), ("A...S.A", [0, 1])):
        env = position(drawing, samurai="learner", moves="simultaneous")
        play(env, "stay", "stay", "stay")
        assert events(env, "flanking")[:2] == flanking
        assert events(env, "crowding")[:2] == [int("AA" in drawing)] * 2


def test_measures_put_random_play_last_and_do_not_depend_on_who_moves_the_samurai():
    def measures(name, samurai):
        scores = teamlens.evaluate(
            name, "pursuit", episodes=3000, settings={"env.samurai": samurai}
        )
        return {name: each.mean for name, each in scores.measures.items()}

    chase, efficiency = measures("shortest-path", "field"), "coordination efficiency"
    assert chase == pytest.approx(measures("shortest-path", "learner"), rel=0.06)
    assert measures("random", "field")[efficiency] < chase[efficiency] / 1.5


def test_without_tracking_an_assassin_knows_only_the_quadrant_of_a_far_samurai():
    def seen(drawing, tracking):
        return position(drawing, sight=2, tracking=tracking).batch.observations[0, 0]

    near, far = "A....S... .........", "A.......S ........."
    np.testing.assert_array_equal(seen(near, False), seen(far, False))
    race = [factor.column for factor in recipe().spec.agents[0].views[0].factors]
    assert (seen("A....S", False)[race] != seen("S....A", False)[race]).any()
    assert (seen(near, True) != seen(far, True)).any()
    assert (seen("AS.......", False) != seen("A.S......", False)).any()


def test_the_final_observation_shows_the_clock_run_out():
    env = position("A...#.... ........S", max_cycles=2, repulsion=0)
    play(env, "stay"), play(env, "stay")
    assert ending(env) == "timeout" and env.batch.final_observations[0, 0, observation._TIME] == 1


def test_writing_only_the_columns_that_tables_read_changes_none_of_them():
    whole, brief = recipe().build(64), recipe().build(64)
    brief.limit_observations(whole.spec.agents[0].views[0].reach)
    controller = Controller(RandomPolicy(whole.spec), whole.spec, 64)
    whole.reset(Episodes(0, "train")), brief.reset(Episodes(0, "train"))
    for _ in range(50):
        decision = controller.decide(whole.batch)
        whole.step(decision), brief.step(decision)
        codes = whole.batch.observations[..., : observation.CODES]
        np.testing.assert_array_equal(brief.batch.observations, codes)


def test_left_alone_the_continuous_samurai_gets_round_every_obstacle():
    alone = recipe("pursuit-continuous", assassins=1, obstacles=40, repulsion=0)
    totals = play_episodes(alone, lambda env: IdlePolicy(env.spec), Episodes(0, "test", 0, 500))
    outcomes = Counter(alone.spec.outcomes[each] for each in totals.outcome)
    assert set(outcomes) == {"escape", "capture"}  # it may blunder into the Assassin


def test_continuous_bodies_keep_their_speed_and_stay_out_of_obstacles():
    env = started(100, name="pursuit-continuous", obstacles=30, samurai="learner")
    controller, world = Controller(RandomPolicy(env.spec), env.spec, 100), env.worlds
    for _ in range(100):
        before, stamina = world.places.copy(), world.stamina[:, 0].copy()
        env.step(controller.decide(env.batch))
        moved = np.linalg.norm(world.places - before, axis=-1)
        assert moved[:, :-1].max() <= 0.5 + 1e-6
        assert (moved[:, -1] <= 0.5 * (1 + stamina - world.stamina[:, 0]) + 1e-6).all()
        gaps = np.linalg.norm(world.places[:, :, None] - world.obstacles[:, None, :, :2], axis=-1)
        radii = np.broadcast_to(world.obstacles[:, None, :, 2], gaps.shape)
        assert (gaps - radii)[radii > 0].min() >= 0.35 - 1e-9 and world.stamina.min() >= 0


def test_nobody_runs_through_an_assassin_between_two_steps():
    env = started(
        name="pursuit-continuous", assassins=1, obstacles=0, samurai="learner", least_stamina=1
    )
    env.worlds.places[0] = (5.0, 5.0), (5.75, 5.0)
    decision = empty_decision(env.spec, 1)
    decision.amounts[0] = (1, 0), (-2, 0)
    env.step(decision)
    assert env.worlds.places[0, :, 0].tolist() == [5.5, 4.75] and ending(env) == "capture"


@pytest.mark.parametrize(("name", "algo"), [("pursuit", "dqn"), ("pursuit-continuous", "ppo")])
def test_networks_find_captures_that_random_play_never_makes(tmp_path, name, algo):
    settings = {"env.size": 10, "env.stamina": 2}
    run = teamlens.train(name, algo, steps=1.2e6, settings=settings, out=tmp_path, **QUIET)
    scores = teamlens.evaluate(run, episodes=500)
    assert scores.outcomes["capture"] > scores.baselines["greedy"].outcomes["capture"]
    assert scores.baselines["random"].outcomes["capture"] < 0.03


def test_a_hint_pays_only_the_learner_and_only_in_the_first_half():
    def after(hint, remaining):
        keys = gather_keys({"algo.hint": hint, "algo.lanes": 8}, ("env", "algo", "spec"))
        replica = Replica(plan_from_keys("pursuit", "q", keys, None), range(1))
        replica.play(replica.period, Pace(1 - remaining))
        replica.curve.add_row(Position(steps=1), {})
        return replica.curve.latest_returns()["assassins"], replica.weights()["0"]["policy"].max()

    shown, learned = after(100, 1)
    assert shown <= 1 and learned > 40
    assert after(100, 0.5) == after(0, 0.5)
