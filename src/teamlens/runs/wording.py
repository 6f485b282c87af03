"""Numbers and sentences that the terminal and the report share."""

import json
import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from teamlens.core.intervals import Estimate
    from teamlens.runs.scores import Evaluation, Scores

_LONGEST_SETTING, MOST_LISTED_SEEDS, MOST_LISTED_FEATURES = 200, 20, 12


def number(value: float) -> str:
    """Two decimals, or as many as it takes to show two digits of a small value."""
    if abs(value) >= 100:
        return f"{value:,.1f}"
    decimals = 1 - math.floor(math.log10(abs(value))) if value else 2
    return f"{value:z.{min(max(decimals, 2), 4)}f}"


def count(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.{0 if value >= 100 * size else 1}f}{suffix}"
    return f"{value:.0f}"


def seeds_text(seeds: Collection[int]) -> str:
    is_long_run = len(seeds) == max(seeds) - min(seeds) + 1 > 5
    return f"{min(seeds)} to {max(seeds)}" if is_long_run else ", ".join(map(str, seeds))


def estimate_text(estimate: "Estimate | None") -> str:
    if estimate is None:
        return "–"
    if estimate.high is None:
        return number(estimate.mean)
    return f"{number(estimate.mean)} ± {number(estimate.high - estimate.mean)}"


def setting_text(value: Any) -> str:
    if isinstance(value, str) and "\n" in value:
        return f"{len(value.splitlines()):,} lines, kept in run.json"
    if isinstance(value, list | tuple):
        text = json.dumps(value, ensure_ascii=False)
        return text if len(text) <= _LONGEST_SETTING else "a long list, kept in run.json"
    return (
        "auto" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )


def contenders(evaluation: "Evaluation") -> dict[str, "Scores"]:
    own = "trained" if evaluation.seeds else evaluation.team
    return {own: evaluation, **evaluation.baselines}


def interval_note(evaluation: "Evaluation") -> str:
    seeds = len(evaluation.seeds)
    if seeds > 1:
        note = (
            f"Means of {seeds} seeds × {evaluation.episodes // seeds:,} fresh episodes; "
            "± is the 95% interval over seeds (for baselines, over episodes)."
        )
    elif evaluation.episodes > 1:
        note = f"Means of {evaluation.episodes:,} fresh episodes; ± is the 95% interval."
    else:
        note = "One fresh episode."
    if not all(each.finished for each in evaluation.seeds.values()):
        note += " Training has not finished."
    if evaluation.cut_short:
        note += " The budget allowed no more episodes."
    steps = [each.trained_steps for each in evaluation.seeds.values()]
    if steps and max(steps) > 1.5 * min(steps):
        note += (
            f" The seeds trained unequally, for {count(min(steps))} to {count(max(steps))} steps."
        )
    return note


def scores_caption(evaluation: "Evaluation") -> str:
    return f"Return per episode of {evaluation.env}. {interval_note(evaluation)}"


def score_rows(evaluation: "Evaluation") -> list[list[str]]:
    """A label, then one cell for each of the `contenders`. Agents' labels are indented."""
    every = contenders(evaluation).values()
    return [
        *(
            [f"team {team}", *(estimate_text(each.teams[team]) for each in every)]
            for team in evaluation.teams
        ),
        *(
            [f"  {agent}", *(estimate_text(each.agents[agent]) for each in every)]
            for agent in evaluation.agents
        ),
        *(
            [name, *(f"{each.outcomes[name]:.1%}" for each in every)]
            for name in evaluation.outcomes
        ),
        ["steps", *(number(each.steps / each.episodes) for each in every)],
    ]


def event_rows(evaluation: "Evaluation") -> list[list[str]]:
    return [[agent, *map(number, counts.values())] for agent, counts in evaluation.events.items()]


def further_tables(evaluation: "Evaluation") -> list[tuple[list[str], list[list[str]]]]:
    """Titles and rows, for each of these that applies: measures, pairs, mixed games, seeds."""
    every = contenders(evaluation)
    measures = [
        [name, *(estimate_text(each.measures[name]) for each in every.values())]
        for name in evaluation.measures
    ]
    pairs = [
        [
            f"{name}, with {baseline}",
            f"{pair.episodes:,}",
            *map(number, (pair.ours, pair.theirs)),
            estimate_text(pair.difference),
        ]
        for baseline, by_measure in evaluation.paired.items()
        for name, pair in by_measure.items()
    ]
    mixed = [
        [
            f"{team} vs {baseline}",
            estimate_text(scores.teams[team]),
            *(f"{share:.1%}" for share in scores.outcomes.values()),
        ]
        for baseline, by_team in evaluation.against.items()
        for team, scores in by_team.items()
    ]
    seeds = [
        [str(seed), f"{each.trained_steps:,}", *map(estimate_text, each.teams.values())]
        for seed, each in evaluation.seeds.items()
    ]
    tables = [
        (["measure", *every], measures),
        (["where both have it", "episodes", "ours", "theirs", "difference"], pairs),
        (["against a baseline", "return", *evaluation.outcomes], mixed),
        (
            ["seed", "steps trained", *evaluation.teams],
            seeds if 1 < len(seeds) <= MOST_LISTED_SEEDS else [],
        ),
    ]
    return [(titles, rows) for titles, rows in tables if rows]


def range_text(measured: Any) -> str:
    """For anything with an `effect` and its `low` and `high`."""
    return with_interval(measured.effect, measured.low, measured.high)


def with_interval(value: float, low: float | None, high: float | None) -> str:
    ends = "" if low is None or high is None else f" ({number(low)} to {number(high)})"
    return number(value) + ends


def effect_text(finding: Any) -> str:
    if finding.seeds:
        return f"Largest effect, as a mean over seeds: {range_text(finding)} in {finding.unit}."
    return (
        f"Largest effect: {range_text(finding)} in {finding.unit}; n = {finding.samples:,}; "
        f"smallest detectable {number(finding.smallest_detectable)}."
    )


def description_text(value: float | dict[str, float] | None) -> str:
    if not isinstance(value, dict):
        return "–" if value is None else number(value)
    largest = sorted(value, key=lambda name: -value[name])[:4]
    return "\n".join(f"{name} {value[name]:.0%}" for name in value if name in largest)
