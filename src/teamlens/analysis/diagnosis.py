"""The result of `diagnose`, and how several seeds' findings become one."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from teamlens.analysis.descriptions import Description
from teamlens.analysis.findings import Finding, Verdict, not_measurable
from teamlens.analysis.games.goals import Goals
from teamlens.core.display import html_table, html_text
from teamlens.core.intervals import estimate_mean
from teamlens.core.plain import PlainData

QUESTIONS = {
    "contribution": "Who carries the team?",
    "roles": "Are there roles?",
    "influence": "Do agents influence each other?",
    "reliance": "Do they rely on seeing each other?",
    "convention": "Do partners share a convention?",
    "exploitability": "Can it be exploited?",
}


class Diagnosis(PlainData):
    subject: str
    team: str
    episodes: int
    is_log: bool
    contribution: Finding
    roles: Finding
    influence: Finding
    reliance: Finding
    convention: Finding
    exploitability: Finding
    goals: Goals | None
    """In a game that is written out."""
    descriptions: dict[str, Description]
    notes: tuple[str, ...]

    @property
    def findings(self) -> dict[str, Finding]:
        return {name: getattr(self, name) for name in QUESTIONS}

    def _repr_html_(self) -> str:
        rows = ([QUESTIONS[name], e.verdict, e.sentence] for name, e in self.findings.items())
        return html_table(["question", "verdict", ""], rows) + "".join(map(html_text, self.notes))


def undiagnosable(subject: str, team: str) -> Diagnosis:
    finding = not_measurable(
        "A history happened once, and these tests need many independent episodes.",
        "`teamlens evaluate` tests the trader's edge.",
    )
    plain: dict[str, Any] = {
        "episodes": 0,
        "is_log": False,
        "goals": None,
        "descriptions": {},
        "notes": (),
    }
    plain |= dict.fromkeys(QUESTIONS, finding)
    return Diagnosis(subject=subject, team=team, **plain)


def across_seeds(by_seed: Mapping[str, Finding]) -> Finding:
    """The verdict that most seeds reach, in the words and details of the first that does."""
    first = next(iter(by_seed.values()))
    if len(by_seed) == 1 or all(each == first for each in by_seed.values()):
        return first
    votes = Counter(each.verdict for each in by_seed.values())
    common, count = votes.most_common(1)[0]
    verdict: Verdict = common if 2 * count > len(by_seed) else "inconclusive"
    seed, example = next((seed, each) for seed, each in by_seed.items() if each.verdict == common)
    tally = ", ".join(f"{name} in {number}" for name, number in votes.most_common())
    update: dict[str, object] = {
        "verdict": verdict,
        "sentence": f"{tally.capitalize()} of {len(by_seed)} seeds. Seed {seed}: "
        + example.sentence,
        "seeds": dict(by_seed),
        "shown_seed": seed,
    }
    if effects := [each.effect for each in by_seed.values() if each.effect is not None]:
        mean = estimate_mean(effects)
        update |= {"effect": mean.mean, "low": mean.low, "high": mean.high, "samples": len(effects)}
    return example.model_copy(update=update)
