"""PettingZoo's own Knights-Archers-Zombies, as a peer and as an oracle."""

import os

import numpy as np

import teamlens
from benchmarks.processes import on_every_core
from teamlens.core.intervals import estimate_mean
from teamlens.core.kernels import kernel
from teamlens.core.streams import branch, root_key, uniform, world_key

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

# Ours are float32; this is one rounding step at 1.
TOLERANCE = 1.2e-7

VARIANTS = (
    {},
    {"spawn_delay": 6},
    {"spawn_delay": 3, "max_zombies": 4, "max_arrows": 2},
    {"line_death": True},
    {"killable_archers": False, "killable_knights": False, "spawn_delay": 1, "max_zombies": 60},
    {"num_archers": 11, "num_knights": 12, "spawn_delay": 2, "max_zombies": 40, "max_cycles": 100},
    {"num_archers": 0, "obs_method": "vector-masked"},
    {"num_knights": 0, "max_arrows": 0},
)


def original_game(**settings):
    import pettingzoo

    return pettingzoo.make("parallel", "butterfly/knights_archers_zombies-v11", **settings)


def play_original(team, seed, **settings):
    """The team's return in one episode, as PettingZoo pays it."""
    game = original_game(**settings)
    observations, _ = game.reset(seed=seed)
    team.reset(seed)
    total = 0.0
    while game.agents:
        actions = team.act({agent: observations[agent] for agent in game.agents})
        observations, rewards, *_ = game.step(actions)
        total += sum(rewards.values())
    return total


def _play_run(run, seed, settings):
    return play_original(teamlens.load(run), seed, **settings)


def score_in_original(run, episodes, **settings):
    jobs = [(run, seed, settings) for seed in range(episodes)]
    return estimate_mean(on_every_core(_play_run, jobs))


class RandomTeam:
    def __init__(self, seed, weights=None):
        self._generator, self._weights = np.random.default_rng(seed), weights

    def reset(self, seed=None):
        pass

    def act(self, observations):
        actions = self._generator.choice(6, len(observations), p=self._weights)
        return dict(zip(observations, actions.tolist(), strict=True))


@kernel
def _world_draw(root, number):
    return uniform(world_key(branch(root, 0)), number)


class _OurDraws:
    """Stands in for PettingZoo's generator, with the draws of our episode 0 of a seed."""

    def __init__(self, seed):
        self._root, self._draws = root_key(seed, "outside"), 0

    def integers(self, low, high):
        self._draws += 1
        return low + int(_world_draw(self._root, self._draws - 1) * (high - low))


def compare_episode(team, seed, **settings):
    """Play both games side by side and assert that they agree at every step.

    Returns the steps played, the kills, and how the episode ended.
    """
    ours, theirs = teamlens.parallel_env("kaz", **settings), original_game(**settings)
    seen, infos = ours.reset(seed=seed)
    expected, _ = theirs.reset(seed=seed)
    inner = theirs.unwrapped
    inner.np_random = _OurDraws(seed)
    team.reset()
    steps = kills = 0
    while True:
        where = f"seed {seed}, step {steps}, settings {settings}"
        assert ours.agents == theirs.agents, where
        assert seen.keys() == expected.keys(), where
        assert np.abs(ours.state() - theirs.state()).max() <= TOLERANCE, where
        for agent, observation in seen.items():
            assert np.abs(observation - expected[agent]).max() <= TOLERANCE, (agent, where)
        if not ours.agents:
            return steps, kills, infos[next(iter(infos))]["outcome"]
        actions = team.act({agent: seen[agent] for agent in ours.agents})
        seen, rewards, terminated, truncated, infos = ours.step(actions)
        expected, _, their_terminated, their_truncated, _ = theirs.step(actions)
        # PettingZoo pays late, but each player's score holds the kills of this very step.
        assert rewards == {agent: inner.agent_map[agent].score for agent in actions}, where
        assert terminated == their_terminated, where
        assert truncated == {a: their_truncated[a] and not terminated[a] for a in actions}, where
        steps, kills = steps + 1, kills + sum(rewards.values())
