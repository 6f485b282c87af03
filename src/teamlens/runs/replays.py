"""Records one episode for drawing."""

from dataclasses import dataclass

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.drawing import Artwork, Stamp
from teamlens.core.env import Drawable, Episodes
from teamlens.core.spec import Spec
from teamlens.runs.entrants import Entrant, PolicyMaker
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
    """None if the episode goes on past MOST_STEPS."""


def record_replay(recipe: EnvRecipe, make_policy: PolicyMaker, episode: Episodes) -> Replay | None:
    """None for an environment that cannot be drawn."""
    env = recipe.build(1)
    if not isinstance(env, Drawable):
        return None
    artist = env.artist(0)
    frames, rewards, outcome = [], [np.zeros(len(env.spec.agents))], None
    for decision in decisions(env, make_policy(env), episode):
        frames.append(artist.stamps())
        if len(frames) > MOST_STEPS:
            break
        env.step(decision.actions)
        rewards.append(env.batch.rewards[0].copy())
    else:
        frames.append(artist.stamps())
        outcome = env.spec.outcomes[env.batch.outcome[0]]
    returns = np.cumsum(rewards, axis=0)
    return Replay(env.spec, episode.first, artist.artwork, frames, returns, outcome)


def record_range(entrant: Entrant, evaluated: Evaluated, team: str) -> dict[str, Replay]:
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
        if replay := record_replay(entrant.env, entrant.policies[seeds[place]], chosen):
            whose = f" of seed {seeds[place]}" if len(seeds) > 1 else ""
            replays[f"{rank}: {total:.4g} in episode {episode}{whose}"] = replay
    return replays
