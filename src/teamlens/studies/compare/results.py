"""What `compare` finds."""

from pathlib import Path
from typing import Literal

from teamlens.analysis.findings import Verdict
from teamlens.core.display import html_table, html_text
from teamlens.core.intervals import Estimate
from teamlens.core.plain import PlainData
from teamlens.studies.compare.aggregates import Aggregate
from teamlens.studies.differences import Difference


class SeedResult(PlainData):
    seed: int
    score: float
    steps: int
    seconds: float


class Answer(PlainData):
    """One question of a diagnosis, in brief."""

    verdict: Verdict | Literal["skipped"]
    sentence: str


class Entry(PlainData):
    method: str
    runs: list[str]
    score: Estimate
    """Over seeds."""
    seeds: list[SeedResult]
    diagnosis: dict[str, Answer] | None = None


class Task(PlainData):
    name: str
    env: str
    team: str
    score: str
    """What is scored."""
    episodes: int
    """For each seed and baseline. 0 where the score is exact, or from real prices."""
    baselines: dict[str, float]
    scale: tuple[float, float] | None
    """The scores that count as 0 and as 1."""
    entries: list[Entry]
    """The highest score first."""


class Improvement(PlainData):
    first: str
    second: str
    probability: Estimate


class Comparison(PlainData):
    conclusions: list[str]
    tasks: list[Task]
    differences: list[Difference]
    aggregates: list[Aggregate]
    """Of the methods that have every task."""
    improvements: list[Improvement]
    notes: list[str]
    report: Path | None = None

    def _repr_html_(self) -> str:
        from teamlens.studies.compare.tables import main_tables

        tables = (html_text(each.caption) + html_table(*each.cells) for each in main_tables(self))
        return "".join([*map(html_text, self.conclusions), *tables, *map(html_text, self.notes)])
