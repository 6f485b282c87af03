"""Tabular Q-learning."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from pydantic import ValidationError

import teamlens
from teamlens.core.batch import empty_batch, empty_decision
from teamlens.core.spec import Agent, Spec
from teamlens.core.views import Factor, View
from teamlens.learners.tabular.rules.q import QLearner, QSettings
from teamlens.learners.tabular.states import build_index, empty_sight, find_rows
from teamlens.runs.folder import RunFolder
from tests import foreign
from tests.conftest import QUIET
from tests.pursuit import recipe
from tests.toys import agent

LINE = View(name="line", factors=[Factor(name="place", column=0, size=3)], complexity=1)


class Bench:
    """Drives a learner by hand, in one lane."""

    def __init__(self, agents=1, **settings):
        seats = [agent(str(n), size=2).model_copy(update={"views": (LINE,)}) for n in range(agents)]
        spec = Spec(agents=seats, time_limit=9)
        self.learner = QLearner(spec, range(agents), QSettings(**settings), 1, 0)
        self.batch, self.decision = empty_batch(spec, 1), empty_decision(spec, 1)

    def step(self, place, action, reward, ending=None, final_place=0, complexity=0):
        """The step before is learned from first, now that its successor is known."""
        batch = self.batch
        batch.observations[:] = place, complexity
        batch.legal[0] = np.eye(2)[action] if action is not None else True
        if batch.acting.any():
            self.learner.learn(batch, self.decision, 1.0)
        batch.acting[:], batch.final_observations[:] = True, (final_place, 0)
        self.learner.act(batch, batch.acting, {}, self.decision)
        batch.rewards[0], batch.tick[0] = reward, 0 if ending else batch.tick[0] + 1
        batch.terminated[:], batch.truncated[:] = ending == "end", ending == "timeout"

    def values(self):
        self.step(0, None, 0, complexity=self.batch.observations[0, 0, 1])
        self.batch.acting[:] = False
        rows = enumerate(self.learner.weights()["policy"].tolist())
        return {row: values for row, values in rows if any(values)}


def test_the_update_is_watkins_and_only_a_time_limit_bootstraps():
    bench = Bench(lr=0.5, gamma=0.5)
    bench.step(1, 1, 8, "end")
    bench.step(0, 0, 1)
    bench.step(1, 1, 0, "end", final_place=1)
    bench.step(2, 0, 1, "timeout", final_place=1)
    bench.step(1, 1, 12, "end")
    assert bench.values() == {0: [1 + 0.5 * 8, 0], 1: [0, 8], 2: [1 + 0.5 * 4, 0]}


def test_an_illegal_action_lends_no_value():
    bench = Bench(gamma=1)
    bench.step(1, 1, 8, "end")
    bench.step(0, 0, 0)
    bench.step(1, 0, 0, "end")
    assert 0 not in bench.values()


def test_a_time_limit_bootstraps_only_from_actions_that_were_legal():
    bench = Bench(gamma=1)
    bench.step(1, 1, -8, "end")
    bench.step(0, 0, 0, "timeout", final_place=1)
    assert bench.values()[0] == [-8, 0]


def test_a_complex_map_raises_exploration_and_lowers_the_learning_rate():
    def after(complexity):
        bench = Bench(epsilon_start=0.2, lr=1, adapt=2)
        for reward in (1, 1, 1, 9):
            bench.step(0, 1, reward, "end", complexity=complexity)
        return bench.values()[0][1], *bench.decision.probabilities[0, 0]

    assert after(0) == pytest.approx((9, 0.1, 0.9))
    assert after(0.5) == pytest.approx((5, 0.2, 0.8))


def test_ties_are_drawn_evenly():
    bench = Bench(epsilon_start=0, epsilon_end=0)
    bench.step(0, None, 0)
    assert bench.decision.probabilities.ravel().tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("settings", "values"),
    [
        ({"sharing": "agent", "team_spirit": 0}, {0: [2, 0], 3: [6, 0]}),
        ({"sharing": "agent", "team_spirit": 0.5}, {0: [3, 0], 3: [5, 0]}),
        ({"sharing": "role", "team_spirit": 0}, {0: [4, 0]}),
    ],
)
def test_own_and_shared_tables(settings, values):
    bench = Bench(2, **settings)
    bench.step(0, 0, (2, 6), "end")
    assert bench.values() == values


def test_every_observation_finds_a_row_within_its_table():
    factors = [
        Factor(name="bins", column=0, size=4, low=-1, high=1),
        Factor(name="heard", column=1, size=3, hots=2),
    ]
    spec = Spec(agents=[agent("a", size=3)], time_limit=1)
    index = build_index(spec, [0], [View(name="v", factors=factors)], own=False)
    seen = [[-9, 1, 0], [-0.1, 0, 1], [0.6, 0, 0], [1e30, 0, 0], [np.nan, 1, 0]]
    find_rows(index, np.array(seen, np.float32)[:, None], sight := empty_sight(index, 5))
    assert sight.rows.ravel().tolist() == [0, 1 + 4, 3 + 8, 3 + 8, 3]


def test_messages_leave_a_role_one_table_for_each_part_of_its_action():
    spec = recipe(messages=2).spec
    states = 9 * recipe().spec.agents[0].views[0].states
    assert QLearner.index_for(spec, range(3), QSettings(sharing="role")).rows == 2 * states


@pytest.mark.parametrize(
    "wrong", [{"column": 2}, {"size": 0}, {"high": -1}, {"size": 9, "hots": 1}]
)
def test_a_view_that_does_not_fit_is_refused(wrong):
    factor = {"name": "f", "column": 0, "size": 2} | wrong
    with pytest.raises(ValidationError):
        Agent(**dict(agent("a", size=2)) | {"views": [{"name": "v", "factors": [factor]}]})


class Quiz(foreign.Simple):
    """The right answer is the sum of a Discrete and an integer Box, modulo 2."""

    def observation_space(self, agent):
        return Dict({"a": Discrete(3, start=1), "b": Box(-1, 1, (1,), np.int8)})

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, rng = list(self.possible_agents), np.random.default_rng(seed)
        self.seen = {"a": int(rng.integers(1, 4)), "b": rng.integers(-1, 2, 1, np.int8)}
        return dict.fromkeys(self.agents, self.seen), {}

    def step(self, actions):
        right, self.agents = (self.seen["a"] + self.seen["b"][0]) % 2, []
        rewards = {name: float(action == right) for name, action in actions.items()}
        ends = (dict.fromkeys(actions, each) for each in (True, False))
        return dict.fromkeys(actions, self.seen), rewards, *ends, {}


def test_it_learns_a_pettingzoo_game_with_discrete_observations(tmp_path):
    run = teamlens.train(Quiz, "q", steps=4000, workers=0, out=tmp_path, **QUIET)
    scores = teamlens.evaluate(run, episodes=100, workers=0)
    assert {each.mean for each in scores.agents.values()} == {1}


@pytest.fixture(scope="module")
def hunters(tmp_path_factory):
    return teamlens.train("pursuit", steps=4e6, out=tmp_path_factory.mktemp("q"), progress=False)


def test_it_beats_both_scripts_on_unseen_maps(hunters):
    scores = teamlens.evaluate(hunters, episodes=2000)
    assert scores.outcomes["capture"] > scores.baselines["shortest-path"].outcomes["capture"] + 0.05
    pair = scores.paired["shortest-path"]["capture time"]
    assert 0 < pair.episodes < 2000 * scores.baselines["shortest-path"].outcomes["capture"]


def test_its_tables_play_on_other_sizes_and_in_pettingzoos_api(hunters):
    team, env, captures = teamlens.load(hunters), teamlens.parallel_env("pursuit", size=12), 0
    for seed in range(40):
        observations, infos = env.reset(seed=seed)
        team.reset()
        while env.agents:
            observations, *_, infos = env.step(team.act(observations))
        captures += infos["assassin_0"]["outcome"] == "capture"
    assert captures >= 20


def test_tables_are_refused_where_their_states_mean_something_else(tmp_path):
    run = teamlens.train(
        "pursuit", steps=1, settings={"algo.state": "paper"}, out=tmp_path, **QUIET
    )
    with pytest.raises(teamlens.TeamlensError, match="other discrete states"):
        teamlens.evaluate(run, settings={"env.sight": 3})


def test_the_report_holds_the_papers_analysis(hunters):
    page = hunters.report.read_text("utf-8")
    measures = ("capture rate", "capture time", "survival time", "coordination efficiency")
    for words in (*measures, "collisions", "Time to convergence", "<h3>captures</h3>"):
        assert words in page
    names = " ".join(each.name for each in hunters.explanation.features)
    assert all(each in names for each in ("cornering", "stamina", "clustering"))
    assert hunters.explanation.skill.verdict == "detected"


def test_on_the_joint_state_of_a_small_map_it_nears_the_exact_optimum(tmp_path):
    world = {"env": {"size": 5, "map_seed": 1, "assassins": 2, "stamina": 1, "exit_size": 1}}
    settings = world | {"algo.state": "joint"}
    run = teamlens.train("pursuit", steps=4e6, settings=settings, out=tmp_path, **QUIET)
    best = teamlens.solve("pursuit", settings=world).best_rate
    assert best - 0.05 < teamlens.evaluate(run, episodes=20_000).outcomes["capture"] < best + 0.01


def test_a_large_table_saves_only_the_rows_that_were_visited(tmp_path):
    teamlens.train("pursuit", steps=1, settings={"algo.state": "paper"}, out=tmp_path, **QUIET)
    folder = RunFolder.open(tmp_path)
    rows = folder.checkpoints([0])[0].weights["0"]["rows"]
    assert 100 < len(rows) < folder.manifest.spec.agents[0].views[2].states * 0.7


@pytest.mark.parametrize(
    ("env", "settings", "cause"),
    [
        ("spread", {}, "needs discrete observations"),
        ("pursuit", {"algo.state": "joint"}, "offers race, paths, paper"),
        ("pursuit", {"algo.state": "joint", "env.map_seed": 0}, "too many for memory"),
        (
            "pursuit",
            {"env.messages": 200, "algo.state": "paths"},
            "too many for memory",
        ),
    ],
)
def test_a_job_that_no_table_can_hold_is_refused(tmp_path, env, settings, cause):
    with pytest.raises(teamlens.TeamlensError, match=cause):
        teamlens.train(env, "q", settings=settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
