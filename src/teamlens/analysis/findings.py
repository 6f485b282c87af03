"""Measurements, and the verdicts that they earn once every test is counted."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from teamlens.core.plain import PlainData
from teamlens.runs.allowance import USEFUL_EPISODES

Verdict = Literal["detected", "negligible", "inconclusive", "not measurable"]

ALPHA = 0.05
LEAST_EPISODES = USEFUL_EPISODES
DETECTABLE_ERRORS = 2.8
"""An effect of this many standard errors is found 80% of the time at the 5% level."""


class Part(PlainData):
    """One tested quantity, such as an agent's contribution, with its 95% interval."""

    name: str
    effect: float
    low: float
    high: float
    p_value: float
    smallest_detectable: float
    verdict: Verdict
    """`negligible` from the start if its 90% interval lies inside the margin; see `judge`."""
    extras: dict[str, Any]


class Finding(PlainData):
    """The figures are those of the strongest part, or with several seeds, their mean."""

    verdict: Verdict
    sentence: str
    effect: float | None = None
    low: float | None = None
    high: float | None = None
    unit: str | None = None
    samples: int | None = None
    smallest_detectable: float | None = None
    remedy: str | None = None
    """What would make it measurable."""
    caveats: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    details: dict[str, Any] | None = None
    seeds: dict[str, "Finding"] | None = None
    shown_seed: str | None = None
    """The seed whose parts and details these are."""

    @property
    def was_skipped(self) -> bool:
        return "skipped_seconds" in (self.details or {})


@dataclass(frozen=True)
class Evidence:
    parts: Sequence[Part]
    unit: str
    samples: int
    describe: Callable[[Verdict, Sequence[Part]], str]
    """Words the verdict, given the judged parts with the strongest first."""
    caveats: Sequence[str] = ()
    details: dict[str, Any] = field(default_factory=dict)


def not_measurable(reason: str, remedy: str | None, **fields: Any) -> Finding:
    return Finding(verdict="not measurable", sentence=reason, remedy=remedy, **fields)


def t_part(
    name: str,
    effect: float,
    error: float,
    freedom: float,
    margin: float,
    *,
    one_sided: bool = False,
) -> Part:
    """With `one_sided`, only an effect above 0 counts, and any below the margin is negligible."""
    reach_90, reach_95 = error * stdtrit(freedom, [0.95, 0.975])
    size = effect if one_sided else abs(effect)
    if error > 0:
        p_value = stdtr(freedom, -size / error) * (1 if one_sided else 2)
    else:
        p_value = 0.0 if size > 0 else 1.0
    return Part(
        name=name,
        effect=effect,
        low=effect - reach_95,
        high=effect + reach_95,
        p_value=p_value,
        smallest_detectable=DETECTABLE_ERRORS * error,
        verdict="negligible" if size + reach_90 <= margin else "inconclusive",
        extras={},
    )


def mean_part(name: str, samples: ArrayLike, margin: float, *, one_sided: bool = False) -> Part:
    values = np.asarray(samples, np.float64).round(10)
    error = float(values.std(ddof=1) / np.sqrt(len(values)))
    return t_part(name, float(values.mean()), error, len(values) - 1, margin, one_sided=one_sided)


def with_extras(part: Part, **extras: Any) -> Part:
    return part.model_copy(update={"extras": part.extras | extras})


def holm(p_values: ArrayLike) -> list[float]:
    """Adjusted p-values that hold the chance of any false alarm among them."""
    raw = np.asarray(p_values, np.float64)
    order, adjusted = np.argsort(raw), np.empty(len(raw))
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return list(np.minimum(adjusted, 1).tolist())


def judge(answers: Mapping[str, Evidence | Finding]) -> dict[str, Finding]:
    """Holm's correction within each question, and again across the questions."""
    tested = {name: each for name, each in answers.items() if isinstance(each, Evidence)}
    within = {name: holm([part.p_value for part in each.parts]) for name, each in tested.items()}
    across = dict(zip(within, holm([min(each) for each in within.values()]), strict=True))
    findings = {}
    for name, answer in answers.items():
        if isinstance(answer, Evidence):
            least = min(within[name])
            factor = across[name] / least if least else 1.0
            answer = _conclude(answer, [min(1.0, p * factor) for p in within[name]])
        findings[name] = answer
    return findings


def _conclude(evidence: Evidence, p_values: Sequence[float]) -> Finding:
    parts = []
    for part, p_value in zip(evidence.parts, p_values, strict=True):
        # An effect can be real and still too small to matter. It is then called negligible.
        detected = p_value <= ALPHA and part.verdict != "negligible"
        update = {"p_value": p_value, "verdict": "detected" if detected else part.verdict}
        parts.append(part.model_copy(update=update))
    ranked = sorted(parts, key=lambda part: (part.verdict != "detected", -part.effect))
    lead = ranked[0]
    undecided = any(part.verdict == "inconclusive" for part in parts)
    verdict: Verdict = "inconclusive" if undecided and lead.verdict != "detected" else lead.verdict
    return Finding(
        verdict=verdict,
        sentence=evidence.describe(verdict, ranked),
        effect=lead.effect,
        low=lead.low,
        high=lead.high,
        unit=evidence.unit,
        samples=evidence.samples,
        smallest_detectable=lead.smallest_detectable,
        caveats=tuple(evidence.caveats),
        parts=tuple(parts),
        details=evidence.details,
    )


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1} others"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def team_note(team: str, teams: Collection[str]) -> list[str]:
    if len(teams) < 2:
        return []
    return [f"This is about the team {team!r}. --team picks among: {', '.join(teams)}."]
