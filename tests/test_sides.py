"""A learner per seat, many seeds at once, teachers, refusals and tournaments."""

import gc
import shutil
import time
import weakref
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from gymnasium.spaces import Discrete

import teamlens
from teamlens.runs.folder import RunFolder
from teamlens.runs.recipes import EnvRecipe, each_learner
from teamlens.runs.replica import Replica
from teamlens.runs.training import plan_run
from tests import foreign
from tests.conftest import QUIET
from tests.games import keys_in, learn
from tests.test_training import interrupt_at, outcome


def learners_of(run):
    return {
        side: (each.name, each.settings)
        for side, each in RunFolder.open(run.path).manifest.learners.items()
    }


def test_each_seat_gets_its_learner_and_the_narrowest_key(tmp_path):
    keys = keys_in(
        "algo.lr=0.3 algo.delta=0.2 algo.minimax-q.initial=1 algo.gamma=0.5 algo.B.gamma=0.7"
    )
    run = teamlens.train(
        "soccer", "WoLF-PHC, minimax-q", steps=100, settings=keys, out=tmp_path, **QUIET
    )
    (first, a), (second, b) = learners_of(run).values()
    assert (first, a["lr"], a["delta"], a["initial"], a["gamma"]) == ("wolf-phc", 0.3, 0.2, 0, 0.5)
    assert (second, b["lr"], b["initial"], b["gamma"]) == ("minimax-q", 0.3, 1, 0.7)


def test_teammates_may_differ_and_a_network_may_meet_a_table(tmp_path):
    run = teamlens.train("climbing", ["fmq", "random"], out=tmp_path / "team", **QUIET)
    assert list(learners_of(run)) == ["player_0", "player_1"]
    mixed = learn("rps", "ppo,random", "algo.player_1.strategy=0.5,0.25,0.25")
    assert mixed.values[0, 0] > 0.2


@pytest.mark.parametrize(
    ("game", "algo", "keys"),
    [
        ("soccer", "wolf-phc,minimax-q", ""),
        ("sysadmin", "sparse-q", "algo.teacher=reboot-dead"),
        ("climbing", "lenient-q,oal", "env.noise=full"),
    ],
)
def test_bound_calls_do_what_the_python_loop_does(tmp_path, monkeypatch, game, algo, keys):
    options = {"steps": 2000, "seeds": 3, "settings": keys_in(keys), **QUIET}
    teamlens.train(game, algo, out=tmp_path / "bound", **options)
    monkeypatch.setattr(Replica, "_bind", lambda self: None)
    teamlens.train(game, algo, out=tmp_path / "python", **options)
    for seed in range(3):
        np.testing.assert_equal(
            outcome(tmp_path / "bound", seed), outcome(tmp_path / "python", seed)
        )


def test_a_thousand_seeds_are_one_folder_that_stops_resumes_and_opens_by_seed(tmp_path):
    options = {"steps": 400, "seeds": 1000, "report": False}

    def stop_early(progress):
        if progress.seed == 0 and progress.steps == 100:
            interrupt_at(0)(progress)
            time.sleep(0.5)

    straight = teamlens.train("penalty", "q", out=tmp_path / "straight", progress=False, **options)
    with pytest.raises(KeyboardInterrupt):
        teamlens.train("penalty", "q", out=tmp_path / "run", progress=stop_early, **options)
    assert outcome(tmp_path / "run")[0] == 100
    run = teamlens.resume(tmp_path / "run", **QUIET)
    assert len(list(run.path.rglob("*.*"))) <= 2 + 2 * 64
    assert run.curve().drop("seconds").equals(straight.curve().drop("seconds"))
    assert (
        pl.read_parquet(run.path / "*" / "curve.parquet").sort("seed", "steps").equals(run.curve())
    )
    alone = teamlens.train("penalty", "q", steps=400, seed=777, out=tmp_path / "alone", **QUIET)
    assert teamlens.evaluate(run.path / "seed-777").teams == teamlens.evaluate(alone).teams
    assert teamlens.load(run, seed=999).act({"player_0": [0], "player_1": [0]}).keys() == {
        "player_0",
        "player_1",
    }


def test_a_budget_of_seconds_is_shared_by_seeds_that_train_together(tmp_path):
    run = teamlens.train("rps", "phc", seconds=0.2, seeds=50, out=tmp_path, **QUIET)
    positions = [each.position for each in RunFolder.open(run.path).checkpoints(run.seeds).values()]
    assert len(positions) == 50 and all(
        each.seconds >= 0.2 and each.steps > 1 for each in positions
    )


def test_a_teacher_shows_q_what_it_would_not_find():
    taught, alone = (
        learn("climbing", "q", f"algo.epsilon_start=0.02 {keys}", 100)
        for keys in ("algo.teacher=equilibrium", "")
    )
    assert taught.optimal > 0.9 and alone.optimal < 0.3


def test_a_teacher_teaches_in_a_tournament_too():
    keys = {"algo.teacher": "equilibrium", "algo.epsilon_start": 0.02}
    result = teamlens.tournament("climbing", "q,phc", steps=2000, settings=keys, progress=False)
    assert result.matches[0].final[0].mean > 9


def test_a_run_keeps_a_copy_of_the_run_that_teaches_it(tmp_path):
    teacher = teamlens.train("climbing", "oal", seeds=4, out=tmp_path / "teacher", **QUIET)
    keys = {"algo.teacher": str(teacher.path / "seed-2"), "algo.epsilon_start": 0.02}
    pupil = teamlens.train("climbing", "q", settings=keys, out=tmp_path / "pupil", **QUIET)
    shutil.rmtree(teacher.path)
    teamlens.resume(pupil.path.rename(tmp_path / "moved"), steps=500, **QUIET)
    assert teamlens.evaluate(tmp_path / "moved").agents["player_0"].mean == 11
    assert str(tmp_path) not in (tmp_path / "moved" / "run.json").read_text()


class Relay(foreign.Simple):
    """Both are paid if both play the parity of the step. Otherwise, playing 0 earns 0.2."""

    def observation_space(self, agent):
        return Discrete(4)

    def observe(self, agent):
        return self.steps

    def step(self, actions):
        self.is_right = set(actions.values()) == {self.steps % 2}
        return super().step(actions)

    def reward(self, agent, action):
        return 1.0 if self.is_right else 0.2 * (action == 0)


class Apart(Relay):
    """The agents look alike, and must act differently."""

    def reward(self, agent, action):
        return float(self.is_apart)

    def step(self, actions):
        self.is_apart = len(set(actions.values())) == 2
        return super().step(actions)


class Widowed(Relay):
    """b may only play 1, and leaves after a step. a earns its action."""

    lives = {"a": (0, 99), "b": (0, 1)}  # noqa: RUF012

    def info(self, agent):
        return {"action_mask": np.array([agent == "a", 1], np.int8)}

    def reward(self, agent, action):
        return action


@pytest.mark.parametrize(
    ("game", "algo"),
    [(Apart, "q"), (Apart, "hysteretic-q"), (Widowed, "sparse-q"), (Widowed, "team-q")],
)
def test_twins_may_part_ways_and_the_dead_leave_no_trace(tmp_path, game, algo):
    options = {"settings": {"spec.teams": "all", "algo.gamma": 0.5}, "workers": 0, "out": tmp_path}
    run = teamlens.train(game, algo, steps=3000, **options, **QUIET)
    assert teamlens.evaluate(run, episodes=20, workers=0).agents["a"].mean == 3


def test_your_own_learner_takes_either_seat():
    own = f"{Path(__file__).parent.parent}/examples/own_learner.py:Mine"
    assert each_learner(f"{own},q") == [own, "q"] and each_learner(f"Q, {own}") == ["q", own]


@pytest.mark.parametrize("algo", ["team-q", "oal", "sparse-q", "distributed-q", "nscp,wolf-phc"])
def test_they_learn_a_pettingzoo_game_with_discrete_observations(tmp_path, algo):
    options = {"settings": {"spec.teams": "all", "algo.gamma": 0.5}, "workers": 0, "out": tmp_path}
    run = teamlens.train(Relay, algo, steps=3000, **options, **QUIET)
    assert teamlens.evaluate(run, episodes=20, workers=0).agents["a"].mean > 2.8


@pytest.mark.parametrize(
    ("game", "algo", "keys", "message"),
    [
        (
            "chicken",
            "minimax-q",
            "",
            "zero-sum games, and this game is general-sum. Learners that fit: .*nash-q",
        ),
        ("rps", "iga", "", "2 actions a player, and this game has 3. Learners that fit: .*giga"),
        ("rps", "q,fmq", "", "fmq is for one team with a common payoff"),
        ("boutilier", "jal", "", "games of one state"),
        ("soccer", "awesome", "", "payoffs of a matrix game"),
        ("sysadmin", "nash-q", "", "2 players, and this game has 8"),
        ("sysadmin", "team-q", "env.machines=17", "250,000,000 entries"),
        ("sysadmin", "sparse-q", "env.machines=30 algo.graph=full", "max-plus"),
        ("sysadmin", "sparse-q", "algo.graph=0-1", "reach all"),
        ("climbing", "sparse-q,q", "", "every seat"),
        ("rps", "q,q,q", "", "3 learners"),
        ("rps", "q,giga", "algo.weight=1", "Unknown setting"),
        ("rps", "q", "algo.nobody.lr=1", "Unknown team, agent or learner"),
        ("rps", "giga", "algo.strategy=0.5,0.5", "3 chances"),
        ("rps", "q", "algo.teacher=equilibrum", "Did you mean 'equilibrium'"),
        ("penalty", "team-q", "algo.coordination=roles algo.roles=z", "algo.roles"),
        (np.random.default_rng(0).random((2, 40, 40)), "correlated-q", "", "linear program"),
    ],
)
def test_a_job_that_does_not_fit_is_refused_with_the_reason(tmp_path, game, algo, keys, message):
    with pytest.raises(teamlens.TeamlensError, match=message):
        teamlens.train(game, algo, settings=keys_in(keys), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_listing_tells_the_taxonomy_and_what_fits():
    (nash,), (rps,), (own,) = (
        teamlens.list(each) for each in ("nash-q", "rps", np.ones((2, 2, 2)))
    )
    assert (nash.profile.task, nash.profile.observes) == ("mixed", ("actions", "rewards"))
    assert {"minimax-q", "giga", "ppo"} <= {*rps.learners} and not {"iga", "fmq"} & {*rps.learners}
    assert {"iga", "fmq"} <= {*own.learners}


def test_a_tournament_ranks_learners_by_what_they_earn_in_both_seats():
    keys = {"algo.random.strategy": "0.5,0.25,0.25", "algo.epsilon_end": 0}
    result = teamlens.tournament(
        "rps", "random,minimax-q,fictitious-play", settings=keys, progress=False
    )
    assert [each.learner for each in result.standings] == ["fictitious-play", "minimax-q", "random"]
    finals = {each.learners: [side.mean for side in each.final] for each in result.matches}
    assert len(finals) == 9 and finals["random", "fictitious-play"] == pytest.approx(
        [-0.25, 0.25], abs=0.02
    )
    assert result.standings[0].final.mean == pytest.approx(0.25 / 3, abs=0.02)
    with pytest.raises(teamlens.TeamlensError, match=r"algo\.weight"):
        teamlens.tournament("rps", "q,phc", settings={"algo.weight": 1})


def test_a_seeds_tables_are_freed_as_soon_as_it_is_done():
    plan = plan_run(EnvRecipe.checked("rps", {}), "q", {}, None, 0, 1)
    gc.disable()
    try:
        with closing(Replica(plan, range(1))) as replica:
            tables = weakref.ref(replica._learners["player_0"].store)
        del replica
        assert tables() is None
    finally:
        gc.enable()
