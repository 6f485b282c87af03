"""Learning that really happens, on games that only the feature under test can win."""

import jax
import numpy as np
import pytest

import teamlens
from teamlens.core.spec import Spec
from teamlens.learners.ppo.model import ActorCritic
from teamlens.learners.ppo.settings import PpoSettings
from teamlens.learners.ppo.update import Coefficients, Samples, ppo_loss
from tests.conftest import QUIET, SMALL
from tests.toys import agent


@pytest.fixture
def learn(toys, tmp_path):
    def train_and_evaluate(env, steps=None, **settings):
        run = teamlens.train(
            env,
            steps=steps,
            settings=SMALL
            | {"algo.lr": 3e-3}
            | {key.replace("_", ".", 1): value for key, value in settings.items()},
            out=tmp_path / str(len(list(tmp_path.iterdir()))),
            **QUIET,
        )
        return teamlens.evaluate(run, episodes=400)

    return train_and_evaluate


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
    network = ActorCritic.design(spec, range(3), PpoSettings(sharing=sharing), 5).network
    parameters = network.initial_parameters(np.random.default_rng(0))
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


def test_the_encoder_follows_any_layout(learn):
    assert learn("beacon", env_steps=1, algo_gamma=0).agents["a"].mean > 0.95


def test_teams_learn_apart_with_their_own_spaces_masks_and_settings(learn):
    both = learn("rivals", algo_gamma=0)
    assert [each.mean / 4 for each in both.teams.values()] == pytest.approx([3, 3], abs=0.1)
    one = learn("rivals", algo_gamma=0, **{"algo_Red Team.lr": 1e-9})
    assert [each.mean / 4 for each in one.teams.values()] == pytest.approx([1.5, 3], abs=0.1)


def test_the_loss_is_ppos_and_dead_agents_add_nothing_to_it():
    spec = Spec(agents=[agent("a"), agent("b")], time_limit=1, outcomes=["end"])
    model = ActorCritic.design(spec, range(2), PpoSettings(width=4), 3)
    parameters = model.network.initial_parameters(np.random.default_rng(0))
    parameters["head.weight"][:] = 0
    weights = Coefficients(lr=0, clip=0.2, entropy=0.1, value_weight=0.5, max_grad_norm=1)

    def loss_and_gradient(junk):
        samples = Samples(
            features=np.array([[[1.0] * 3, [junk] * 3]] * 2),
            legal=np.ones((2, 2, 2), bool),
            actions=np.zeros((2, 2, 1), int),
            probability=np.array([[0.25, 0.1], [0.25, 0.1]]),
            advantage=np.array([[1.0, junk], [-1.0, junk]]),
            target=np.array([[2.0, junk], [0.0, junk]]),
            counts=np.array([[True, False]] * 2),
        )
        (loss, _), gradient = jax.value_and_grad(ppo_loss, has_aux=True)(
            parameters, model, samples, weights
        )
        return jax.device_get((loss, gradient))

    # The policy is uniform, so both ratios are 2: clipped to 1.2 for the gain, whole for the loss.
    expected = -(1.2 - 2) / 2 + 0.5 * (4 + 0) / 2 / 2 - 0.1 * np.log(2)
    assert loss_and_gradient(0.0)[0] == pytest.approx(expected)
    np.testing.assert_equal(loss_and_gradient(0.0), loss_and_gradient(50.0))
