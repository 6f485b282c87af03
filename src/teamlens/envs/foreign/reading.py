"""Takes in what an environment gives, and refuses what does not fit."""

import math
from typing import Any

import numpy as np

from teamlens.core.batch import Batch
from teamlens.core.errors import TeamlensError
from teamlens.core.translation import MisfitError, Translator
from teamlens.envs.foreign.games import Game, Name


def enter_observation(
    translator: Translator, game: Game, agent: Name, batch: Batch, seat: tuple[int, int], acts: bool
) -> None:
    """The mask is read only for an agent that `acts`, since a final one may allow nothing."""
    if not game.takes_turns and agent not in game.observations:
        raise TeamlensError(f"{agent} is in play, but has no observation")
    observation = game.observe(agent)
    try:
        translator.read_observation(observation, batch.observations[seat], batch.images[seat])
        if acts:
            translator.read_mask(observation, game.infos.get(agent), batch.legal[seat])
    except MisfitError as misfit:
        raise TeamlensError(f"the observation of {agent} {misfit}") from None


def checked_reward(agent: Name, reward: Any) -> float:
    try:
        value = float(reward if np.isscalar(reward) else np.asarray(reward).item())  # type: ignore[arg-type]
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise TeamlensError(f"the reward of {agent} is {reward!r:.60}, not a finite number")
    return value
