"""The first recording of a team, which also shows what its episodes cost."""

from dataclasses import dataclass
from time import monotonic

from teamlens.analysis.arena import Arena
from teamlens.analysis.findings import (
    LEAST_EPISODES,
)
from teamlens.analysis.play import Play
from teamlens.core.env import Episodes
from teamlens.runs.allowance import Allowance, affordable_episodes
from teamlens.runs.entrants import Entrant

_RECORDING_SHARE = 0.2
"""Of the budget: what recording all seeds' own play may take."""
_STRETCH = 2.5
MOST_TESTED_SEEDS = 16
_MOST_RECORDED_ROWS = 2_000_000


@dataclass(frozen=True)
class Sitting:
    """The first seed's arena with its recorded play, and what that cost."""

    entrant: Entrant
    """With the seeds that are tested."""
    whole: Entrant
    arena: Arena
    play: Play
    wanted: int
    episode_seconds: float


def open_sitting(entrant: Entrant, team: str | None, episodes: Episodes, seconds: float) -> Sitting:
    """Records as many of `episodes` as fit into `seconds`."""
    spec, policy = entrant.env.spec, next(iter(entrant.policies.values()))
    arena = Arena(entrant.env, entrant.team_named(team), policy, episodes)
    in_memory = max(LEAST_EPISODES, _MOST_RECORDED_ROWS // (spec.likely_steps * len(spec.agents)))
    count = affordable_episodes(
        entrant.env, policy, min(len(episodes), in_memory), seconds, _STRETCH
    )
    # Too few to test are still described, for which the fewest will do.
    arena = arena.first(count if count >= LEAST_EPISODES else min(count, 2))
    play = arena.record(policy)
    began = monotonic()
    _ = arena.intact
    return Sitting(
        entrant.first(MOST_TESTED_SEEDS),
        entrant,
        arena,
        play,
        len(episodes),
        (monotonic() - began) / len(arena.episodes),
    )


def recording_seconds(entrant: Entrant, allowance: Allowance) -> float:
    return _RECORDING_SHARE * allowance.left / (min(len(entrant.policies), MOST_TESTED_SEEDS) + 1)
