"""A comparison's tables, for people and for other programs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from teamlens.core.intervals import Estimate
from teamlens.runs.wording import count, estimate_text, number, with_interval
from teamlens.studies.compare.results import Comparison, Task

_MOST_LISTED_SEEDS = 12


class Table(NamedTuple):
    caption: str
    titles: list[str]
    rows: list[list[str]]

    @property
    def cells(self) -> tuple[list[str], list[list[str]]]:
        return self.titles, self.rows


def main_tables(comparison: Comparison) -> list[Table]:
    tables = [*map(scores_table, comparison.tasks), differences_table(comparison)]
    if len(comparison.tasks) > 1:
        tables.append(aggregates_table(comparison))
    tables += map(diagnoses_table, comparison.tasks)
    return [each for each in tables if each.rows]


def scores_table(task: Task) -> Table:
    rows = []
    for entry in task.entries:
        seeds, scores = entry.seeds, [each.score for each in entry.seeds]
        listed = " ".join(map(number, scores))
        if len(seeds) > _MOST_LISTED_SEEDS:
            listed = f"{number(min(scores))} to {number(max(scores))}"
        steps, seconds = (
            sum(getattr(e, n) for e in seeds) / len(seeds) for n in ("steps", "seconds")
        )
        spent = count(steps), number(seconds)
        rows.append([entry.method, estimate_text(entry.score), f"{len(seeds):,}", *spent, listed])
    rows += [[name, number(score), "", "", "", ""] for name, score in task.baselines.items()]
    played = f" in {task.episodes:,} fresh episodes" * (task.episodes > 0)
    caption = f"{task.name}: {task.score}{played}. ± is the 95% interval over seeds."
    return Table(caption, ["method", "score", "seeds", "steps", "seconds", "each seed"], rows)


def differences_table(comparison: Comparison) -> Table:
    rows = [
        [
            *[each.task or "all, normalised"] * (len(comparison.tasks) > 1),
            each.first,
            each.second,
            with_interval(each.difference, each.low, each.high),
            f"{each.probability_of_improvement:.0%}",
            each.verdict,
        ]
        for each in comparison.differences
    ]
    titles = [*["task"] * (len(comparison.tasks) > 1), "A", "B", "A − B", "P(A > B)", "verdict"]
    caption = "Differences, with 95% intervals. Verdicts are corrected for the number of pairs."
    return Table(caption, titles, rows)


def aggregates_table(comparison: Comparison) -> Table:
    rows = [
        [each.method, *map(_ranged, (each.iqm, each.mean, each.median, each.optimality_gap))]
        for each in comparison.aggregates
    ]
    caption = (
        "Normalised scores, where the random team has 0 and the best seed or script 1, with 95% "
        "bootstrap intervals."
    )
    return Table(caption, ["method", "IQM", "mean", "median", "optimality gap"], rows)


def diagnoses_table(task: Task) -> Table:
    known = {each.method: each.diagnosis for each in task.entries if each.diagnosis}
    answers = ((name, each) for own in known.values() for name, each in own.items())
    asked = [*dict.fromkeys(name for name, each in answers if each.verdict != "not measurable")]
    rows = [[method, *(own[name].verdict for name in asked)] for method, own in known.items()]
    return Table(f"{task.name}: diagnostics.", ["method", *asked], rows if asked else [])


def records(comparison: Comparison) -> dict[str, list[dict[str, Any]]]:
    """By file name: the figures, unrounded."""
    entries = [(task.name, each) for task in comparison.tasks for each in task.entries]
    return {
        "seeds": [
            {"task": task, "method": entry.method, **dict(seed)}
            for task, entry in entries
            for seed in entry.seeds
        ],
        "scores": [
            {"task": task, "method": entry.method, "seeds": len(entry.seeds), **dict(entry.score)}
            for task, entry in entries
        ],
        "differences": [dict(each) for each in comparison.differences],
        "aggregates": [*_aggregate_records(comparison)],
        "diagnostics": [
            {"task": task, "method": entry.method, "question": question, **dict(answer)}
            for task, entry in entries
            for question, answer in (entry.diagnosis or {}).items()
        ],
    }


def _aggregate_records(comparison: Comparison) -> Iterator[dict[str, Any]]:
    for each in comparison.aggregates:
        for name in ("iqm", "mean", "median", "optimality_gap"):
            value, low, high = dict(getattr(each, name)).values()
            yield {
                "method": each.method,
                "aggregate": name,
                "value": value,
                "low": low,
                "high": high,
            }


def _ranged(estimate: Estimate) -> str:
    return with_interval(estimate.mean, estimate.low, estimate.high)
