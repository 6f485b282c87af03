"""Records one episode for drawing."""

import math
from contextlib import closing
from dataclasses import dataclass
from time import monotonic

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.drawing import Artwork, Stamp
from teamlens.core.env import Drawable, Env, Episodes, PolicyMaker
from teamlens.core.errors import TeamlensError
from teamlens.core.spec import Spec
from teamlens.runs.entrants import Entrant
from teamlens.runs.evaluation import Evaluated, fresh_episodes
from teamlens.runs.playing import decisions
from teamlens.runs.recipes import EnvRecipe

MOST_STEPS = 2_000


@dataclass(frozen=True)
class Replay:
    spec: Spec
    episode: int
    artwork: Artwork
    frames: list[list[Stamp]]
    """The start, then one per step."""
    returns: Array
    """By frame and agent: the reward so far."""
    outcome: str | None
    """None if the episode goes on past MOST_STEPS, or past the time allowed."""


def record_replay(
    recipe: EnvRecipe, make_policy: PolicyMaker, episode: Episodes, seconds: float = math.inf
) -> Replay | None:
    """None for an environment that cannot be drawn."""
    if recipe.blueprint.build_drawable is None:
        return None
    with closing(recipe.blueprint.build_drawable()) as env:
        return _record(env, make_policy, episode, monotonic() + seconds)


def _record(env: Env, make_policy: PolicyMaker, episode: Episodes, deadline: float) -> Replay:
    assert isinstance(env.unwrapped, Drawable)
    artist = env.unwrapped.artist(0)
    frames, rewards, outcome = [], [np.zeros(len(env.spec.agents))], None
    for decision in decisions(env, make_policy(env), episode):
        frames.append(artist.stamps())
        if len(frames) > MOST_STEPS or (len(frames) > 1 and monotonic() > deadline):
            break
        env.step(decision)
        rewards.append(env.batch.rewards[0].copy())
    else:
        frames.append(artist.stamps())
        outcome = env.spec.outcomes[env.batch.outcome[0]]
    returns = np.cumsum(rewards, axis=0)
    return Replay(env.spec, episode.first, artist.artwork, frames, returns, outcome)


def record_range(
    entrant: Entrant, evaluated: Evaluated, team: str, seconds: float
) -> dict[str, Replay]:
    """The median, best and worst of the evaluated episodes, under labels for them."""
    spec = entrant.env.spec
    played = sorted(
        (total, steps, place, episode)
        for place, totals in enumerate(evaluated.totals.values())
        for total, steps, episode in zip(
            totals.team_returns(spec)[team].tolist(),
            totals.steps.tolist(),
            totals.episode.tolist(),
            strict=True,
        )
    )
    replays, seeds = {}, list(entrant.policies)
    for rank, index in (("median", len(played) // 2), ("best", -1), ("worst", 0)):
        total, _, place, episode = played[index]
        chosen = fresh_episodes(evaluated.evaluation.seed, first=episode)
        try:
            replay = record_replay(entrant.env, entrant.policies[seeds[place]], chosen, seconds / 3)
        except TeamlensError:
            # These episodes have just been played, so it is the drawing. `watch` tells why.
            break
        if replay:
            whose = f" of seed {seeds[place]}" if len(seeds) > 1 else ""
            replays[f"{rank}: {total:.4g} in episode {episode}{whose}"] = replay
    return replays
