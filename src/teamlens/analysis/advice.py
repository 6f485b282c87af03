"""What the findings add up to, and what to try next."""

from collections.abc import Iterator

from teamlens.analysis.diagnosis import Diagnosis
from teamlens.analysis.explain.explanation import Explanation
from teamlens.analysis.findings import listed
from teamlens.analysis.games import wording as goal_wording
from teamlens.runs.scores import Evaluation

_CLAIMS = {
    "influence": "influence each other",
    "reliance": "rely on seeing each other",
    "convention": "share a convention",
}
_MOST_STEPS = 3
_TRAIN_ON = "Train on with `teamlens resume`."
_CHANGE_LEARNER = "Play has settled, so try another learner: `teamlens list GAME` names them."


def headline(diagnosis: Diagnosis) -> str:
    """Three separate claims, which are never merged into one score."""
    verdicts = {claim: diagnosis.findings[name].verdict for name, claim in _CLAIMS.items()}
    openings = {
        "detected": "The agents {}.",
        "negligible": "The agents do not {} to any degree that matters.",
        "inconclusive": "It was not shown that the agents {}.",
    }
    sentences = []
    for verdict, opening in openings.items():
        if claims := [claim for claim, given in verdicts.items() if given == verdict]:
            sentences.append(
                opening.format((" and " if verdict == "detected" else " or ").join(claims))
            )
    if diagnosis.goals:
        sentences.insert(0, goal_wording.headline(diagnosis.goals))
        return " ".join(sentences)
    if not sentences:
        return "Whether the agents coordinate could not be tested."
    later = (
        each.replace("The agents", "They").replace("the agents", "they") for each in sentences[1:]
    )
    return " ".join([sentences[0], *later])


def next_steps(
    diagnosis: Diagnosis, explanation: Explanation, evaluation: Evaluation | None
) -> list[str]:
    return list(dict.fromkeys(_ideas(diagnosis, explanation, evaluation)))[:_MOST_STEPS]


def _ideas(
    diagnosis: Diagnosis, explanation: Explanation, evaluation: Evaluation | None
) -> Iterator[str]:
    if evaluation:
        for name, scores in evaluation.baselines.items():
            own = evaluation.beside(name, diagnosis.team).teams[diagnosis.team]
            theirs = scores.teams[diagnosis.team].low or 0
            if own.high is not None and own.high < theirs - 0.05 * abs(theirs):
                is_stuck = diagnosis.goals and diagnosis.goals.at_equilibrium > 0.5
                yield f"The {name} script scores more. {_CHANGE_LEARNER if is_stuck else _TRAIN_ON}"
    if riders := [part.name for part in diagnosis.contribution.parts if part.extras["free_rider"]]:
        yield (
            f"The team does not need {listed(riders)}. Try a harder game, or pay agents for their "
            "own work with a lower algo.team_spirit."
        )
    if explanation.features:
        name = explanation.features[0].name.removeprefix("feature_")
        yield f"Look into {name!r}: it best predicts {explanation.target}."
    if diagnosis.convention.verdict == "detected":
        yield "Keep each seed's agents together, or train them with varied partners."
    if diagnosis.exploitability.verdict == "detected":
        yield "Train against a wider range of opponents."
    for name, finding in diagnosis.findings.items():
        if finding.remedy and name != "exploitability":
            yield f"To test {name}: {finding.remedy[0].lower()}{finding.remedy[1:]}"
    if unsettled := [
        name for name, each in diagnosis.findings.items() if each.verdict == "inconclusive"
    ]:
        yield f"More episodes could settle {listed(unsettled)}."
