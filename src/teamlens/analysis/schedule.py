"""Decides beforehand how many episodes each test gets within a budget, and which are skipped."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

from teamlens.analysis.findings import LEAST_EPISODES, Finding, not_measurable

_SAFETY = 1.3
"""Tests cost more per episode than plain play does."""


@dataclass(frozen=True)
class Schedule:
    episodes: int
    skipped: dict[str, float]
    """The seconds that each skipped test would take with all the episodes wanted."""


def plan_tests(
    passes: Mapping[str, float], episode_seconds: float, wanted: int, seconds: float
) -> Schedule:
    """`passes` says how often each test plays the episodes. The dearest are dropped first."""
    kept, cost = dict(passes), _SAFETY * episode_seconds
    while kept and sum(kept.values()) * cost * LEAST_EPISODES > seconds:
        del kept[max(kept, key=lambda name: kept[name])]
    episodes = min(wanted, int(seconds / max(sum(kept.values()) * cost, 1e-9)))
    return Schedule(
        episodes, {name: passes[name] * cost * wanted for name in passes if name not in kept}
    )


def skipped_finding(seconds: float, everything: float, command: str) -> Finding:
    return not_measurable(
        f"Skipped to keep within the budget: it would take about {ceil(seconds):,} s.",
        f"Run `{command} --budget {ceil(everything)}`.",
        details={"skipped_seconds": seconds},
    )
