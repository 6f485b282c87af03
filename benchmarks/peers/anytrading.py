"""gym-anytrading's steps per second, without Gymnasium's wrappers, on actions drawn beforehand."""

import json
import sys
import time

import gym_anytrading  # noqa: F401 (registers the environment)
import gymnasium
import numpy as np

env = gymnasium.make("stocks-v0").unwrapped
actions = np.random.default_rng(0).integers(2, size=1000).tolist()
env.reset(seed=0)
start, steps = time.perf_counter(), 0
while (spent := time.perf_counter() - start) < float(sys.argv[1]):
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    steps += len(actions)
print(json.dumps({"rate": steps / spent}))
