"""Takes in what an environment gives, and refuses what does not fit."""

import math
from typing import Any

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.batch import Batch
from teamlens.core.errors import TeamlensError
from teamlens.core.translation import MisfitError, Translator
from teamlens.envs.foreign.games import Game, Name


def enter_observation(
    translator: Translator, game: Game, agent: Name, batch: Batch, seat: tuple[int, int], acts: bool
) -> str | None:
    """The mask is read only for an agent that `acts`, since a final one may allow nothing.
    Returns a warning, if one is due."""
    if not game.takes_turns and agent not in game.observations:
        raise TeamlensError(f"{agent} is in play, but has no observation")
    observation = game.observe(agent)
    try:
        remark = translator.read_observation(
            observation, batch.observations[seat], batch.images[seat]
        )
        if acts:
            translator.read_mask(observation, game.infos.get(agent), batch.legal[seat])
    except MisfitError as misfit:
        raise TeamlensError(f"the observation of {agent} {misfit}") from None
    return remark and f"{agent} observed {remark}."


def checked_reward(agent: Name, reward: Any) -> float:
    try:
        value = float(reward if np.isscalar(reward) else np.asarray(reward).item())  # type: ignore[arg-type]
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise TeamlensError(f"the reward of {agent} is {reward!r:.60}, not a finite number")
    return value


def bounds_warning(agent: Name, numbers: Array, low: Array, high: Array) -> str | None:
    seen = numbers[: len(low)]
    outside = (seen < low) | (seen > high)
    if not outside.any():
        return None
    at = outside.argmax()
    return (
        f"{agent} observed {seen[at]:g} where its space allows {low[at]:g} to {high[at]:g}. Such "
        "values are used as they are."
    )


def checked_state(game: Game, size: int) -> Array:
    remedy = "spec.state=false does without it"
    try:
        state: Array = np.ravel(game.env.state())
    except Exception as error:
        raise TeamlensError(f"state() raised {error!r}. {remedy}") from error
    if state.size != size or not np.isfinite(state).all():
        raise TeamlensError(f"state() has a wrong size, or holds NaN or infinity. {remedy}")
    return state
