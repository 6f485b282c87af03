"""Learning that really happens, on games that only the feature under test can win."""

import jax
import numpy as np
import pytest

import teamlens
from teamlens.core.spec import Spec
from teamlens.learners.deep.descent import Step, descend, fresh_adam
from teamlens.learners.deep.inputs import Inputs
from teamlens.learners.deep.layers import initial_parameters
from teamlens.learners.ppo.learner import Ppo
from teamlens.learners.ppo.loss import Coefficients, Data, Samples, ppo_loss
from teamlens.learners.ppo.settings import PpoSettings
from teamlens.runs.folder import RunFolder
from tests.conftest import QUIET, SMALL
from tests.toys import agent


def test_learns_kaz(trained):
    result = trained.evaluation
    assert result.teams["defenders"].low > 35
    assert result.baselines["random"].teams["defenders"].high < 3


@pytest.mark.parametrize(
    ("sharing", "best"),
    [("shared", 1), ("conditioned", 2), ("heads", 2), ("role", 2), ("agent", 3)],
)
def test_each_sharing_mode_tells_apart_exactly_whom_it_should(learn, sharing, best):
    result = learn("stations", algo_sharing=sharing, algo_gamma=0.5)
    assert result.teams["team"].mean / 4 == pytest.approx(best, abs=0.1)


@pytest.mark.parametrize(
    ("sharing", "copies"),
    [
        ("shared", [1, 1, 1, 1, 1, 1]),
        ("conditioned", [1, 2, 1, 1, 1, 1]),
        ("heads", [1, 1, 1, 1, 2, 2]),
        ("role", [2, 2, 2, 2, 2, 2]),
        ("agent", [3, 3, 3, 3, 3, 3]),
    ],
)
def test_each_sharing_mode_shares_the_arrays_that_it_says(sharing, copies):
    agents = [agent("a", role="x"), agent("b", role="y"), agent("c", role="x")]
    spec = Spec(agents=agents, time_limit=1, outcomes=["end"])
    _, model = Ppo.design(spec, range(3), PpoSettings(sharing=sharing))
    parameters = initial_parameters(model.layers, np.random.default_rng(0))
    assert [len(array) for array in parameters.values()] == copies


@pytest.mark.parametrize(("spirit", "per_step"), [(0, 0), (0.3, 0), (0.7, 2), (1, 2)])
def test_team_spirit_decides_whether_agents_give_and_never_what_is_reported(
    learn, spirit, per_step
):
    # Giving pays the giver 2 * spirit - 1 in the mixed reward.
    result = learn("gift", algo_team_spirit=spirit, algo_gamma=0.5)
    assert result.agents["a"].mean / 4 == pytest.approx(per_step, abs=0.2)


@pytest.mark.parametrize(("ending", "reward"), [("limit", 1), ("rules", 3)])
def test_time_limits_bootstrap_and_endings_do_not(learn, ending, reward):
    result = learn("cashout", env_steps=1, env_ending=ending, algo_gamma=0.95, algo_entropy=0.05)
    assert result.agents["a"].mean == pytest.approx(reward, abs=0.1)


def test_values_stay_possible_when_the_final_observation_shows_the_clock(toys, tmp_path):
    settings = SMALL | {"env.steps": 8, "algo.epochs": 4, "algo.gamma": 0.97}
    run = teamlens.train("clock", steps=100_000, settings=settings, out=tmp_path, **QUIET)
    mean, spread = RunFolder.open(run.path).checkpoints([0])[0].weights["0"]["scale.returns"]
    assert 0 < mean < 1 / 0.03 and spread < 1 / 0.03 / 2


def test_the_encoder_follows_any_layout(learn):
    assert learn("beacon", env_steps=1, algo_gamma=0).agents["a"].mean > 0.95


def test_teams_learn_apart_with_their_own_spaces_masks_and_settings(learn):
    both = learn("rivals", algo_gamma=0)
    assert [each.mean / 4 for each in both.teams.values()] == pytest.approx([3, 3], abs=0.1)
    one = learn("rivals", algo_gamma=0, **{"algo_Red Team.lr": 1e-9})
    assert [each.mean / 4 for each in one.teams.values()] == pytest.approx([1.5, 3], abs=0.1)


def test_the_loss_is_ppos_and_dead_agents_add_nothing_to_it():
    spec = Spec(agents=[agent("a", size=3), agent("b", size=3)], time_limit=1)
    _, model = Ppo.design(spec, range(2), PpoSettings(width=4))
    parameters = initial_parameters(model.layers, np.random.default_rng(0))
    parameters["head.weight"][:] = 0
    weights = Coefficients(clip=0.2, entropy=0.1, value_weight=0.5)

    def loss_and_gradient(junk):
        inputs = Inputs(np.array([[[1.0] * 3, [junk] * 3]] * 2), np.ones((2, 2, 2), bool))
        samples = Samples(
            actions=np.zeros((2, 2, 1), int),
            amounts=np.zeros((2, 2, 1)),
            log_probability=np.log([[0.25, 0.1], [0.25, 0.1]]),
            advantage=np.array([[1.0, junk], [-1.0, junk]]),
            target=np.array([[2.0, junk], [0.0, junk]]),
            counts=np.array([[True, False]] * 2),
        )
        (loss, _), gradient = jax.value_and_grad(ppo_loss, has_aux=True)(
            parameters, model, Data(inputs, None, samples, None, weights), np.arange(2)
        )
        return jax.device_get((loss, gradient))

    # The policy is uniform, so both ratios are 2: clipped to 1.2 for the gain, whole for the loss.
    expected = -(1.2 - 2) / 2 + 0.5 * (4 + 0) / 2 / 2 - 0.1 * np.log(2)
    assert loss_and_gradient(0.0)[0] / 2 == pytest.approx(expected)
    np.testing.assert_equal(loss_and_gradient(0.0), loss_and_gradient(50.0))


def test_pieces_give_the_gradient_steps_of_whole_minibatches():
    def loss(parameters, model, targets, indices):
        total = ((parameters["x"] - targets[indices]) ** 4).sum()
        return total, jax.numpy.stack([total, len(indices)])

    start = {"x": np.zeros(1, np.float32)}
    adam, targets = jax.device_put(fresh_adam(start)), np.linspace(-1, 2, 48, dtype=np.float32)
    order = np.random.default_rng(0).permutation(48)
    whole, cut = (
        descend(loss, None, start, adam, targets, order.reshape(3, pieces, -1), Step(0.1, 100))[0]
        for pieces in (1, 4)
    )
    assert 0.2 < whole["x"][0] == pytest.approx(cut["x"][0])
