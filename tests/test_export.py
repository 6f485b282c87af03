"""Exported policies give the probabilities of `team.act`."""

import json
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from hypothesis import given
from hypothesis import strategies as st

import teamlens
from benchmarks.onnx_export import MOST_GAP, Players, compare
from teamlens.core.fields import Field
from teamlens.core.layout import Layout, Rows
from teamlens.core.pictures import write_planes
from teamlens.core.spec import Spec
from teamlens.exports.entities import features_of
from teamlens.exports.folder import write_models
from teamlens.exports.graph import Graph, Port
from teamlens.exports.models import Part
from teamlens.exports.names import distinct, file_stem
from teamlens.exports.pictures import planes_of
from teamlens.learners.deep.encoder import Encoder
from teamlens.learners.deep.layers import initial_parameters
from teamlens.learners.deep.scales import Scales
from teamlens.runs.keys import gather_keys
from teamlens.runs.team import Team
from teamlens.runs.training import plan_from_keys
from tests import foreign
from tests.conftest import QUIET, contents, run_command
from tests.markets import saved, walk
from tests.toys import agent

KAZ_AGENTS = "archer_0 archer_1 knight_0 knight_1"


def bold_weights(spec, recipe, generator):
    """No bias or scale is neutral and no policy is near uniform, so that every slip shows."""
    senses, model = recipe.kind.design(spec, recipe.agents, recipe.parsed)
    weights = initial_parameters(model.layers, generator)
    weights |= model.other_parameters() if hasattr(model, "other_parameters") else {}
    weights["head.weight"] *= 100
    for name, array in weights.items():
        if name.endswith(("bias", "log_deviation")):
            array += generator.normal(0, 0.5, array.shape)
    scales = Scales(spec, recipe.agents, senses.sizes, recipe.parsed.standardise)
    for name, array in scales.parameters(scales.begin()).items():
        drawn = generator.uniform([[[-0.2]], [[0.5]]], [[[0.2]], [[1.5]]], (2, 1, array.shape[2]))
        array[:] = [[[20]], [[1 / 64]]] if name.endswith("pixels") else drawn
        weights[name] = array
    return {name: array for name, array in weights.items() if name != "scale.state"}


@pytest.fixture
def bold(toys, tmp_path):
    """A team with drawn weights, and its export. `algo_gru=True` stands for the key `algo.gru`."""

    def make(env, algo="ppo", **keys):
        settings = {key.replace("_", ".", 1): value for key, value in keys.items()}
        manifest = plan_from_keys(env, algo, gather_keys(settings, ["env", "algo", "spec"]), 0)
        spec, generator = manifest.spec, np.random.default_rng(0)
        weights = {
            str(side): bold_weights(spec, recipe, generator)
            for side, recipe in enumerate(manifest.learners.values())
        }
        exported = write_models(manifest, 0, weights, tmp_path / "onnx")
        return Team(manifest.policy(weights), spec, 0), exported

    return make


def assert_alike(team, exported, env, steps=60):
    for file in exported.files:
        onnx.checker.check_model(file.path, full_check=True)
    result = compare(team, exported, env, steps)
    assert result.gap <= MOST_GAP
    assert result.expected.std() > 0.05


def stems(exported):
    return " ".join(file.path.stem for file in exported.files)


def evaluated(graph, result, size, batch):
    graph.output("result", result, size)
    spec = Spec(agents=[agent("a")], time_limit=1)
    model = Part("a", [0], graph).model(spec, {}).SerializeToString()
    return onnxruntime.InferenceSession(model).run(None, {"x": batch})[0]


@pytest.mark.parametrize(
    ("env", "algo", "keys", "files"),
    [
        ("kaz", "ppo", {"env_spawn_delay": 3}, "archer knight"),
        ("kaz", "ppo", {"algo_gru": True, "algo_sharing": "conditioned"}, "archer knight"),
        ("kaz", "ppo", {"env_obs": "pixels", "algo_patches": 8}, KAZ_AGENTS),
        ("kaz", "mappo", {"algo_sharing": "agent", "algo_activation": "tanh"}, KAZ_AGENTS),
        ("kaz", "qmix", {"algo_sharing": "role", "algo_encoder": "flat"}, "archer knight"),
        ("kaz", "ppo", {"env_num_archers": 3}, "archer_0 archer_1 archer_2 knight"),
        ("kaz", "ppo", {"env_messages": 3, "algo_standardise": False}, KAZ_AGENTS),
        ("spread", "vdn", {"algo_sharing": "shared"}, "agent"),
        ("pursuit-continuous", "ppo", {}, None),
        ("dial", "ppo", {}, "player b"),
        ("rivals", "ppo,dqn", {}, "b-red-b blue"),
    ],
)
def test_networks_match_over_played_episodes(bold, env, algo, keys, files):
    team, exported = bold(env, algo, **keys)
    settings = {key[4:]: value for key, value in keys.items() if key.startswith("env_")}
    assert_alike(team, exported, teamlens.parallel_env(env, **settings))
    assert files in (None, stems(exported))


class Cameras(foreign.Simple):
    """One agent has two pictures of odd sizes and a number; the other has one picture."""

    def observation_space(self, agent):
        colour = Box(0, 255, (131, 275, 3), np.uint8)
        both = Dict(colour=colour, depth=Box(0, 1, (2, 33, 40)), memory_left=Discrete(3))
        return both if agent == "a" else Box(0, 255, (50, 50), np.uint8)

    def observe(self, agent):
        space = self.observation_space(agent)
        space.seed(int(self.generator.integers(2**31)))
        return space.sample()


class Shouting(foreign.Masked):
    def __init__(self):
        super().__init__("info")


@pytest.mark.parametrize(
    ("env", "algo"),
    [(foreign.Uneven, "ppo"), (foreign.Masked, "dqn"), (Shouting, "ppo"), (Cameras, "ppo")],
)
def test_nested_spaces_masks_and_resized_images_match(bold, env, algo):
    assert_alike(*bold(env, algo), env(), steps=12)


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_messages_come_beside_the_environments_own_fields_and_mask(bold, algo):
    team, exported = bold(foreign.Masked, algo, env_messages=2)
    players, heard = Players(exported), np.float32([[0, 0], [0, 1]])
    for mask in np.eye(3, dtype=np.int8):
        seen = {"observation": np.ones(1, np.float32), "action_mask": mask}
        team.act({"a": {"observation": seen, "messages": heard}})
        found = players.outputs("a", seen | {"messages": heard})["probabilities"]
        np.testing.assert_allclose(found, team.probabilities["a"], rtol=0, atol=MOST_GAP)
        assert found[:3].tolist() == mask.tolist()


def test_kaz_files_find_the_observer_in_pettingzoos_own_game(bold):
    from pettingzoo.butterfly import knights_archers_zombies_v11

    assert_alike(*bold("kaz"), knights_archers_zombies_v11.parallel_env())


def test_a_role_file_is_right_when_players_coincide_or_the_observer_is_dead(bold):
    (team, exported), generator = bold("kaz"), np.random.default_rng(0)
    players = Players(exported)
    up, left = [0, 0, 0, 0, -1], [0, 0, 0, -1, 0]
    poses = np.array([up, left, [0] * 5, [0.01, 0.01, 0, 0, -1]], np.float32)
    for _ in range(200):
        seen, seat = np.zeros((27, 5), np.float32), generator.integers(4)
        seen[0], seen[1:5] = [0, 0.5, 0.5, 0, -1], poses[generator.integers(4, size=4)]
        has_twin = (seen[1 + (seat ^ 1)] == up).all()
        seen[1 + seat] = up if has_twin or generator.random() < 0.8 else 0
        name = team.agents[seat]
        team.act({name: seen})
        found = players.outputs(name, seen)["probabilities"]
        np.testing.assert_allclose(found, team.probabilities[name], rtol=0, atol=MOST_GAP)


def test_amounts_have_the_mean_and_deviation_of_the_teams_draws(bold):
    team, exported = bold("dial")
    seen = np.array([0.3], np.float32)
    outputs, drawn = Players(exported).outputs("a", seen), []
    for _ in range(1000):
        team.act({"a": seen})
        drawn.append(float(team._controller.decision.amounts[0, 0, 0]))  # before it is clipped
    assert outputs["mean"] == pytest.approx([np.mean(drawn)], abs=0.1 * np.std(drawn))
    assert outputs["deviation"] == pytest.approx([np.std(drawn)], rel=0.1)


@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.booleans(), st.integers(0, 6))
def test_ties_absent_rows_and_ranks_are_encoded_to_the_bit(seed, ranked, optional, named, most):
    names = "abcde"
    things = Rows(
        name="things",
        start=2,
        width=3,
        count=5,
        position=(1, 0),
        values=(2,),
        ranked=ranked,
        agents=tuple(names) * named,
        present="nonzero" if optional else "always",
    )
    own = Rows(name="own", start=0, width=2, heading=(0, 1))
    layout = Layout(own=own, others=[things], scale=(1, 1 + seed % 2))
    spec = Spec(agents=[agent(name, size=17) for name in names], time_limit=1, layout=layout)
    encoder, seat = Encoder(spec, [seed % 5], most), seed % 5
    seen = np.random.default_rng(seed).choice(np.float32([-1, 0, 0, 1]), (20, 5, 17))
    expected, graph = np.zeros((20, 1, encoder.size), np.float32), Graph()
    encoder.encode(seen, np.ones((20, 5), bool), expected)
    features = features_of(graph.input(Port("x", "float32", (17,))), encoder.plan, seat, [seat])
    found = evaluated(graph, features, encoder.size, seen[:, seat])
    np.testing.assert_array_equal(found, expected[:, 0])


@given(
    st.tuples(st.integers(16, 400), st.integers(16, 400)),
    st.tuples(st.integers(4, 90), st.integers(4, 90)),
    st.sampled_from([(None, 1), (0, 2), (2, 3), (2, 4)]),
    st.sampled_from(
        [("uint8", 255), ("float32", 1), ("float16", 1), ("float64", 255), ("int64", 255)]
    ),
)
def test_images_are_resized_to_the_level(size, target, layout, levels):
    (axis, channels), (dtype, top) = layout, levels
    shape = size if axis is None else tuple(np.insert(size, axis, channels).tolist())
    field = Field(kind="image", shape=shape, dtype=dtype, limits=(0, top), channel_axis=axis)
    image = np.random.default_rng(size).uniform(0, 1.02 * top, shape).astype(dtype)
    expected, graph = np.zeros((channels, *target), np.uint8), Graph()
    write_planes(field, image, expected)
    planes = planes_of(field, graph.input(Port("x", dtype, shape)), *target)
    found = evaluated(graph, planes.reshape(expected.size), expected.size, image[None])
    np.testing.assert_array_equal(found[0], expected.ravel())


@pytest.mark.parametrize(
    ("env", "algo", "settings"),
    [
        ("soccer", "wolf-phc,q", {}),
        ("grid-game-1", "q", {}),
        ("pursuit", "q", {"moves": "simultaneous"}),
        ("boutilier", "q", {"messages": 3}),
    ],
)
def test_tables_match_in_known_and_unknown_states(toys, tmp_path, env, algo, settings):
    keys = {f"env.{key}": value for key, value in settings.items()}
    run = teamlens.train(env, algo, steps=20_000, settings=keys, out=tmp_path / "run", **QUIET)
    exported = teamlens.export(run, tmp_path / "onnx")
    assert_alike(teamlens.load(run), exported, teamlens.parallel_env(env, **settings), 300)


def test_a_walk_forward_run_gives_its_last_policy(tmp_path):
    prices = saved(tmp_path, "p.csv", walk(1500, echo=0.5))
    keys = {"env.prices": prices, "algo.state": "swing"}
    run = teamlens.train("market", "q", steps=2e4, settings=keys, out=tmp_path / "run", **QUIET)
    assert (run.path / "period-1").exists()
    env = teamlens.parallel_env("market", prices=prices)
    assert_alike(teamlens.load(run), teamlens.export(run, tmp_path / "onnx"), env, 200)


def test_the_commands_files_run_in_batches_with_onnxruntime_alone(small_run, tmp_path):
    done = run_command("export", small_run / "seed-4", "--onnx", tmp_path / "onnx")
    assert "archer.onnx plays archer_0, archer_1" in done.stdout
    assert "observation: float32[batch, 27, 5]" in done.stdout
    seen, _ = teamlens.parallel_env("kaz").reset(seed=0)
    np.save(tmp_path / "seen.npy", [seen["archer_0"], seen["archer_1"]])
    script = (
        "import json, sys, numpy, onnxruntime\n"
        "session = onnxruntime.InferenceSession('onnx/archer.onnx')\n"
        "found = session.run(None, {'observation': numpy.load('seen.npy')})[0].tolist()\n"
        "assert not {'teamlens', 'onnx', 'jax'} & set(sys.modules)\n"
        "print(json.dumps([found, session.get_modelmeta().custom_metadata_map]))"
    )
    alone = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"Initializer" not in alone.stderr
    (found, metadata), gaps = json.loads(alone.stdout), {}
    for seed in (3, 4):
        team = teamlens.load(small_run, seed=seed)
        team.act(seen)
        gaps[seed] = np.abs(np.subtract(found, [*team.probabilities.values()][:2])).max()
    assert gaps[4] <= MOST_GAP < gaps[3]
    assert json.loads(metadata["agents"]) == ["archer_0", "archer_1"]
    assert len(json.loads(metadata["actions"])) == 6


def test_only_an_earlier_export_of_the_same_seed_is_replaced(small_run, tmp_path):
    folder = tmp_path / "onnx"
    teamlens.export(small_run, folder)
    (folder / "mine.onnx").write_text("mine")
    before = contents(folder)
    (folder / "knight.onnx").rename(folder / "stale.onnx")
    teamlens.export(small_run, onnx=folder)
    assert contents(folder) == before
    with pytest.raises(teamlens.TeamlensError, match="another run or seed"):
        teamlens.export(small_run, folder, seed=4)
    with pytest.raises(teamlens.TeamlensError, match="is a file"):
        teamlens.export(small_run, folder / "mine.onnx")
    assert contents(folder) == before
    (folder / "mine.onnx").replace(folder / "knight.onnx")
    with pytest.raises(teamlens.TeamlensError, match=r"overwrite .*knight\.onnx"):
        teamlens.export(small_run, folder)


def test_users_names_become_safe_and_distinct_files():
    names = ["../up", "up", "UP", "a/b", "a:b", "nul", "鬼" * 300]
    safe = ["up", "up-2", "UP-3", "a-b", "a-b-2", "_nul", "鬼" * 66]
    assert distinct(map(file_stem, names)) == safe


@pytest.mark.parametrize(
    ("env", "algo", "reason"),
    [
        ("chicken", "correlated-q", "together"),
        ("climbing", "sparse-q", "together"),
        ("stations", "examples/own_learner.py:Reinforce", "your own code"),
    ],
)
def test_policies_that_no_file_can_hold_are_refused(toys, tmp_path, env, algo, reason):
    run = teamlens.train(env, algo, steps=100, out=tmp_path / "run", **QUIET)
    with pytest.raises(teamlens.TeamlensError, match=f"cannot be exported: .*{reason}"):
        teamlens.export(run, tmp_path / "onnx")
    assert not (tmp_path / "onnx").exists()


def test_a_missing_extra_is_named(small_run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(teamlens.TeamlensError, match=r'pip install "teamlens\[onnx\]"'):
        teamlens.export(small_run, tmp_path / "onnx")
