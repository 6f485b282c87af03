"""`jaxmarl_ippo.py CHECKOUT ENVS STEPS SEED`: times JaxMARL's own feed-forward IPPO."""

import json
import runpy
import sys
import time
from importlib.metadata import version
from pathlib import Path

import jax
import wandb
from omegaconf import OmegaConf

if __name__ == "__main__":
    folder, (envs, steps, seed) = Path(sys.argv[1], "baselines", "IPPO"), map(int, sys.argv[2:])
    config = OmegaConf.to_container(OmegaConf.load(folder / "config" / "ippo_ff_mpe.yaml"))
    config |= {"NUM_ENVS": envs, "TOTAL_TIMESTEPS": steps}
    train = runpy.run_path(str(folder / "ippo_ff_mpe.py"))["make_train"](config)
    wandb.log = lambda metrics: None  # so that logging costs it nothing
    key = jax.random.PRNGKey(seed)
    compiled = jax.jit(train).lower(key).compile()
    start = time.monotonic()
    metrics = jax.block_until_ready(compiled(key))["metrics"]
    seconds = time.monotonic() - start
    # Its log holds the team's return, by update.
    returns = metrics["returned_episode_returns"]
    final = float(returns[-max(1, len(returns) // 50) :].mean())
    rate = config["NUM_UPDATES"] * config["NUM_STEPS"] * envs / seconds
    print(
        json.dumps(
            {"version": version("jaxmarl"), "rate": rate, "seconds": seconds, "final": final}
        )
    )
