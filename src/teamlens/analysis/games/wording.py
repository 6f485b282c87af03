"""The learning goals in words, for the terminal and the report."""

from typing import Any

from teamlens.analysis.findings import Finding
from teamlens.analysis.games.goals import Goals
from teamlens.core.intervals import Estimate
from teamlens.runs.wording import description_text, estimate_text, number

_MEANINGS = {
    "learner": "",
    "strategy": "after training",
    "value": "of the trained policies",
    "exploitability": "what a best response would gain",
    "regret": "per round of training, against the best single action",
    "guaranteed": "if all others did their worst",
    "safety_level": "the most that any strategy guarantees",
    "compatibility": "self-play's value, less the worst undominated equilibrium's",
    "rationality": "below a best response, after training against stationary opponents",
    "targeted_optimality": "the same, over all of that training",
    "model_error": "between its model and the others' last strategies",
    "stationary_model_error": "the same, for stationary opponents",
}


def headline(goals: Goals) -> str:
    if goals.seeds > 1:
        best = "" if goals.optimal is None else f", and {_share(goals.optimal)} at the team's best"
        return (
            f"Of {goals.seeds:,} seeds, {_share(goals.at_equilibrium)} end at an equilibrium{best}."
        )
    if goals.optimal:
        return "Play is the best that the team can do."
    lesser = ", but not the team's best" * (goals.optimal is not None)
    return (
        f"Play is at an equilibrium{lesser}."
        if goals.at_equilibrium
        else "Play is not at an equilibrium."
    )


def summary(goals: Goals) -> str:
    sentences = []
    if goals.endings and goals.seeds > 1:
        endings = ", ".join(
            f"{_share(share)} on ({joint})" for joint, share in goals.endings.items()
        )
        sentences.append(f"Seeds that settle on one joint action: {endings}.")
    if goals.distance:
        sentences.append(f"The distance to {goals.distance_to} is {_text(goals.distance)}.")
    return " ".join(sentences)


def rows(goals: Goals) -> list[tuple[str, str, list[str]]]:
    """A label, its meaning and a cell for each agent."""
    values = {name: [getattr(each, name) for each in goals.agents.values()] for name in _MEANINGS}
    return [
        (name.replace("_", " "), _MEANINGS[name], [*map(_text, own)])
        for name, own in values.items()
        if any(each is not None for each in own)
    ]


def small_print(goals: Goals) -> str:
    unit = (
        "payoffs per round" if next(iter(goals.agents.values())).strategy else "discounted returns"
    )
    margins = " or ".join(dict.fromkeys(number(each.margin) for each in goals.agents.values()))
    margin = f"Values are {unit}, and a gain of up to {margins} counts as none."
    return " ".join([margin, "± is the 95% interval over seeds.", *goals.notes])


def exact_exploitability(goals: Goals) -> Finding:
    gains = {name: each.exploitability.mean for name, each in goals.agents.items()}
    most, total = (
        max(gains, key=lambda name: gains[name] / goals.agents[name].margin),
        goals.exploitability,
    )
    is_open = gains[most] > goals.agents[most].margin
    opening = (
        "It can be exploited" if is_open else "It cannot be exploited to any degree that matters"
    )
    mean = f", as a mean over {goals.seeds:,} seeds" * (goals.seeds > 1)
    return Finding(
        verdict="detected" if is_open else "negligible",
        sentence=f"{opening}: an exact best response gains {most} {_text(gains[most])}{mean}.",
        effect=total.mean,
        low=total.low,
        high=total.high,
        unit="value, summed over the agents",
        samples=goals.seeds,
        smallest_detectable=0,
        details={"gains": gains, "exact": True},
    )


def _share(share: float) -> str:
    return f"{100 * share:.3g}%"


def _text(value: Any) -> str:
    if isinstance(value, Estimate):
        is_sure = value.high is None or value.high - value.mean < 5e-5
        return _text(value.mean) if is_sure else estimate_text(value)
    if isinstance(value, float):
        return number(round(value, 4) + 0.0)
    if isinstance(value, dict):
        return description_text(
            {action: chance for action, chance in value.items() if chance >= 0.005} or value
        )
    return value or "–"
