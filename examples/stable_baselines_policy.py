"""Trains with Stable-Baselines3 on mpe2's `simple_spread`, and diagnoses the result."""

import sys

import numpy as np
import supersuit
import torch
from mpe2 import simple_spread_v4
from stable_baselines3 import PPO

import teamlens


def train(steps):
    env = supersuit.pettingzoo_env_to_vec_env_v1(simple_spread_v4.parallel_env())
    env = supersuit.concat_vec_envs_v1(env, 4, base_class="stable_baselines3")
    return PPO("MlpPolicy", env, n_steps=128, batch_size=256, gamma=0.9).learn(steps)


def as_team(model):
    """Probabilities, in place of actions, let the influence test run without disturbing play."""

    @torch.no_grad()
    def team(observations):
        seen, _ = model.policy.obs_to_tensor(np.stack(list(observations.values())))
        chances = model.policy.get_distribution(seen).distribution.probs
        return dict(zip(observations, chances.cpu().numpy(), strict=True))

    return team


if __name__ == "__main__":
    model = train(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
    torch.set_num_threads(1)  # quicker for one step at a time
    diagnosis = teamlens.diagnose(as_team(model), "mpe/simple_spread_v4", episodes=20, budget=600)
    for finding in (diagnosis.contribution, diagnosis.influence, diagnosis.reliance):
        print(f"{finding.verdict}: {finding.sentence}")
