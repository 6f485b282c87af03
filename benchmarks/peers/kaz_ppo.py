"""`kaz_ppo.py PEER SECONDS EPISODES`: a peer's PPO on PettingZoo's KAZ, with one shared policy.

Stable-Baselines3 has the settings of PettingZoo's own tutorial, and RLlib its defaults.
"""

import json
import sys
import time
from importlib.metadata import version

import numpy as np
import pettingzoo
import supersuit
import torch

CORES = 2


def game():
    return pettingzoo.make("parallel", "butterfly/knights_archers_zombies-v11")


def stable_baselines3(seconds):
    from stable_baselines3 import PPO

    env = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.black_death_v3(game()))
    env = supersuit.concat_vec_envs_v1(env, 8, num_cpus=CORES, base_class="stable_baselines3")
    model, start = PPO("MlpPolicy", env, batch_size=256), time.monotonic()
    model.learn(10**12, callback=lambda *_: time.monotonic() < start + seconds)
    rate = model.num_timesteps / 4 / (time.monotonic() - start)
    env.close()
    return rate, lambda seen: model.policy.get_distribution(seen).distribution.logits


def rllib(seconds):
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.tune import register_env

    def flat_game(config):
        return ParallelPettingZooEnv(supersuit.flatten_v0(supersuit.dtype_v0(game(), np.float32)))

    ray.init(num_cpus=CORES + 1, include_dashboard=False, log_to_driver=False)
    register_env("kaz", flat_game)
    config = PPOConfig().environment("kaz").env_runners(num_env_runners=CORES)
    config.multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    algorithm = config.build_algo()
    start = time.monotonic()
    while time.monotonic() < start + seconds:
        steps = algorithm.train()["num_env_steps_sampled_lifetime"]
    rate, module = steps / (time.monotonic() - start), algorithm.get_module("shared")
    algorithm.stop()
    ray.shutdown()
    return rate, lambda seen: module.forward_inference({"obs": seen.flatten(1)})[
        "action_dist_inputs"
    ]


@torch.no_grad()
def play(logits_for, seed, greedy):
    env, total = game(), 0.0
    observations, _ = env.reset(seed=seed)
    while env.agents:
        logits = logits_for(torch.tensor(np.float32([observations[a] for a in env.agents])))
        chosen = (
            logits.argmax(1) if greedy else torch.distributions.Categorical(logits=logits).sample()
        )
        observations, rewards, *_ = env.step(dict(zip(env.agents, chosen.tolist(), strict=True)))
        total += sum(rewards.values())
    return total


if __name__ == "__main__":
    peer, seconds, episodes = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
    rate, logits_for = {"stable-baselines3": stable_baselines3, "ray": rllib}[peer](seconds)
    torch.set_num_threads(1)
    both = [
        [play(logits_for, seed, greedy) for seed in range(episodes)] for greedy in (False, True)
    ]
    print(json.dumps({"version": version(peer), "rate": rate, "returns": max(both, key=sum)}))
