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
    kept = dict(passes)
    while sum(kept.values()) * cost * LEAST_EPISODES > left:
        del kept[max(kept, key=lambda name: kept[name])]
    dropped = {name: count for name, count in passes.items() if name not in kept}
    if len(arena.episodes) < LEAST_EPISODES:
        dropped |= {"roles": recording, "influence": recording}
    enough = ceil(_SAFETY * (recording + sum(passes.values())) * cost * wanted)
    skipped = {
        name: not_measurable(
            f"Skipped for the budget: it would take about {ceil(count * cost * wanted):,} s.",
            f"Run `{command} --budget {enough}`.",
            details={"skipped_seconds": count * cost * wanted},
        )
        for name, count in dropped.items()
    }
    episodes = (
        min(wanted, int(left / (sum(kept.values()) * cost))) if any(kept.values()) else wanted
    )
    note = f"For the budget, tests that replay the game used {episodes} of {wanted} episodes."
    return Schedule(episodes, skipped, [note] * (episodes < wanted))
