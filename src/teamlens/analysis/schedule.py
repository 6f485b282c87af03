"""Decides beforehand how many episodes each test gets within a budget, and which are skipped."""

from dataclasses import dataclass
from math import ceil

from teamlens.analysis.findings import LEAST_EPISODES, Finding, not_measurable
from teamlens.analysis.questions import contribution, convention, reliance
from teamlens.analysis.sitting import Sitting

_SAFETY = 1.3
"""Tests cost more per episode than plain play does."""
_RECORDING_PASSES = 3
_REFERENCE_PASSES = 2
"""The intact and the random team, which a test is measured against."""
_SECONDS_A_PAIR = 1e-3
"""Influence tests every pair of teammates, which in a large team outweighs the play."""


@dataclass(frozen=True)
class Schedule:
    episodes: int
    skipped: dict[str, Finding]
    notes: list[str]


def schedule_tests(sitting: Sitting, seconds: float, command: str) -> Schedule:
    """Cost is counted in passes over the episodes. The dearest tests are dropped first."""
    arena, wanted, seeds = sitting.arena, sitting.wanted, len(sitting.entrant.policies)
    watching = reliance.cost_in_passes(arena)
    passes = {
        "reliance": watching and seeds * (_REFERENCE_PASSES + watching),
        "contribution": seeds * (_REFERENCE_PASSES + contribution.cost_in_passes(arena)),
        "convention": convention.cost_in_passes(seeds),
    }
    cost, recording = _SAFETY * sitting.episode_seconds, seeds * _RECORDING_PASSES
    left = max(0.0, seconds - recording * len(arena.episodes) * cost)
    pairs = seeds * len(arena.team) * (len(arena.team) - 1) * _SECONDS_A_PAIR
    has_time_for_pairs = pairs <= max(left / 2, 1)
    left = max(0.0, left - pairs * has_time_for_pairs)
    kept = dict(passes)
    while sum(kept.values()) * cost * LEAST_EPISODES > left:
        del kept[max(kept, key=lambda name: kept[name])]
    dropped = {name: count * cost * wanted for name, count in passes.items() if name not in kept}
    if len(arena.episodes) < LEAST_EPISODES:
        dropped |= dict.fromkeys(("roles", "influence"), recording * cost * wanted)
    if not has_time_for_pairs:
        dropped["influence"] = recording * cost * wanted + pairs
    enough = ceil(_SAFETY * ((recording + sum(passes.values())) * cost * wanted + 2 * pairs))
    skipped = {
        name: not_measurable(
            f"Skipped for the budget: it would take about {ceil(needed):,} s.",
            f"Run `{command} --budget {enough}`.",
            details={"skipped_seconds": needed},
        )
        for name, needed in dropped.items()
    }
    episodes = (
        min(wanted, int(left / (sum(kept.values()) * cost))) if any(kept.values()) else wanted
    )
    note = f"For the budget, tests that replay the game used {episodes} of {wanted} episodes."
    return Schedule(episodes, skipped, [note] * (episodes < wanted))
