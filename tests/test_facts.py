"""Teams, roles, no-ops and layouts: as users give them, and as the stock environments have them."""

import pettingzoo
import pytest

import teamlens
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.training import plan_run
from tests import foreign
from tests.conftest import QUIET


def spec_of(env, values=None, **facts):
    return EnvRecipe.checked(env, values or {}, facts=facts, workers=0).spec


@pytest.mark.parametrize(
    "facts",
    [
        {"teams": "Red:a,b;blue:c"},
        {"TEAMS": " Red: a, b ; blue: c; "},
        {"teams": "Red:[ab];blue:c*"},
        {"teams": '{"Red": ["a", "b"], "blue": "c"}'},
        {"teams": '{Red = "a,b", blue = ["c"]}'},
        {"teams.Red": "a,b", "teams.blue": ["c"]},
        {"teams.a": "Red", "teams.b": "Red", "teams.c": "blue"},
    ],
    ids=str,
)
def test_teams_are_understood_however_they_are_written(facts):
    assert spec_of(foreign.Mortal, {"limit": 5}, **facts).teams == {"Red": [0, 1], "blue": [2]}


def test_roles_noops_and_layouts_can_be_set():
    layout = '{"own": {"name": "me", "start": 0, "width": 1, "values": [0]}}'
    noop = {"noop.agent_0": "1", "noop.agent_1": "[0.5, 0]"}
    spec = spec_of(foreign.Tuples, roles="each", layout=layout, **noop)
    assert [(each.role, each.noop) for each in spec.agents] == [
        ("agent_0", (1, 0)),
        ("agent_1", (0.5, 0)),
    ]
    assert spec.layout.own.name == "me"


def test_nothing_is_guessed_that_could_spoil_learning():
    unknown = plan_run(EnvRecipe.checked(foreign.Simple, {}, workers=0), None, {}, None, 0, 1)
    assert unknown.learners["team"].settings["team_spirit"] == 0
    assert [agent.noop for agent in unknown.spec.agents] == [None, None]
    assert spec_of(foreign.Matching).teams == {"a": [0], "b": [1]}


@pytest.mark.parametrize(
    ("env", "teams", "noop", "image"),
    [
        ("butterfly/pistonball", {"pistons": 20}, (0,), (3, 92, 24)),
        ("sisl/pursuit", {"pursuers": 8}, (4,), (0, 0, 0)),
        ("sisl/multiwalker", {"walkers": 3}, (0, 0, 0, 0), (0, 0, 0)),
        ("classic/connect_four", {"player_0": 1, "player_1": 1}, None, (0, 0, 0)),
        ("mpe/simple_crypto", {"adversaries": 1, "agents": 2}, None, (0, 0, 0)),
        ("mpe2.simple_tag_v4:env", {"adversaries": 3, "agents": 1}, (0,), (0, 0, 0)),
        ("gym:rware:rware-tiny-2ag-v2", {"robots": 2}, (0,), (0, 0, 0)),
    ],
)
def test_stock_environments_come_with_their_facts(env, teams, noop, image):
    spec = spec_of(env)
    assert {team: len(seats) for team, seats in spec.teams.items()} == teams
    assert (spec.agents[-1].noop, spec.image_shape) == (noop, image)


@pytest.mark.parametrize(
    ("theirs", "ours", "values"),
    [
        (
            "butterfly/knights_archers_zombies",
            "kaz",
            {"num_archers": 3, "obs_method": "vector-masked"},
        ),
        ("mpe/simple_spread", "spread", {"N": "4"}),
    ],
)
def test_stock_layouts_follow_the_settings(theirs, ours, values):
    assert spec_of(theirs, values).layout == spec_of(ours, values).layout is not None


def test_a_stock_layout_is_dropped_where_it_no_longer_holds():
    import supersuit

    def shifted():
        env = pettingzoo.make("parallel", "butterfly/knights_archers_zombies")
        return supersuit.normalize_obs_v0(env)

    assert spec_of(shifted).layout is None
    assert spec_of("mpe/simple_spread", {"num_agent_neighbors": 2}).layout is None


def test_evaluation_repeats_in_an_environment_that_carries_state_over():
    env = "gym:lbforaging:Foraging-5x5-2p-1f-v3"
    first, again = (teamlens.evaluate("random", env, episodes=150, workers=n) for n in (0, 1))
    assert first == again


def test_a_stock_game_learns_by_self_play_and_reports_with_a_replay(tmp_path):
    run = teamlens.train("classic/tictactoe-v3", steps=30_000, out=tmp_path, **QUIET)
    first = teamlens.evaluate(run, episodes=300).against["random"]["player_1"].outcomes
    assert first["player_1 wins"] > 0.75  # a random first player wins 58%
    assert "data:image/webp" in teamlens.report(run, episodes=20).read_text()
