"""Made-up logs with a planted leader, a planted role and a planted cause of the outcome."""

import numpy as np
import polars as pl


def planted_log(episodes=120, steps=16, agents=("ann", "bob", "cy"), seed=0):
    """`bob` copies `ann`'s last action, `cy` prefers action 2, and weather decides the outcome."""
    generator, shape = np.random.default_rng(seed), (episodes, steps, len(agents))
    chances = np.full((*shape, 3), [0.375, 0.375, 0.25])
    chances[:, :, 2:] = [0.125, 0.125, 0.75]
    actions, draws = np.zeros(shape, int), generator.random(shape)
    for step in range(steps):
        if step:
            chances[:, step, 1] = chances[:, step, 1] / 2 + np.eye(3)[actions[:, step - 1, 0]] / 2
        actions[:, step] = (draws[:, step, :, None] > chances[:, step].cumsum(axis=-1)).sum(axis=-1)
    episode, step, agent = (index.ravel() for index in np.indices(shape))
    weather = generator.integers(3, size=episodes)[episode]
    return pl.DataFrame(
        {
            "episode": episode,
            "step": step,
            "agent": pl.Series(agents).gather(agent),
            "action": actions.ravel(),
            "reward": generator.integers(4, size=len(step)) / 4,
            "outcome": pl.Series(["capture", "escape", "timeout"]).gather(weather),
            **{f"prob_{action}": chances[..., action].ravel() for action in range(3)},
            "feature_weather": pl.Series(["fog", "rain", "sun"]).gather(weather),
            "feature_noise": generator.integers(-8000, 8000, size=len(step)) / 4,
        }
    )
