"""Diagnoses and explanations in the terminal."""

from typing import TYPE_CHECKING

from teamlens.cli.terminal import print_table, say
from teamlens.runs.wording import MOST_LISTED_FEATURES, description_text, effect_text, number

if TYPE_CHECKING:
    from teamlens.analysis.diagnosis import Diagnosis
    from teamlens.analysis.explain.explanation import Explanation
    from teamlens.analysis.findings import Finding
    from teamlens.analysis.games.goals import Goals


def print_diagnosis(diagnosis: "Diagnosis", brief: bool = False) -> None:
    from teamlens.analysis.advice import headline

    answered = {name: f for name, f in diagnosis.findings.items() if f.verdict != "not measurable"}
    if diagnosis.is_log:
        others = [name for name in diagnosis.findings if name not in answered]
        say(f"This log can answer: {', '.join(answered) or 'none of the tested questions'}.")
        say(f"It cannot answer: {', '.join(others)}.")
    for text in (*diagnosis.notes, headline(diagnosis)):
        say(text)
    for name, finding in diagnosis.findings.items():
        if not brief or name in answered or finding.was_skipped:
            _print_finding(name, finding, brief)
    print()
    if diagnosis.goals:
        _print_goals(diagnosis.goals, brief)
    if diagnosis.descriptions and not brief:
        rows = (
            [
                name.replace("_", " "),
                description_text(each.value),
                description_text(each.random),
                each.note,
            ]
            for name, each in diagnosis.descriptions.items()
        )
        print_table(["descriptive only", "this team", "random", ""], rows)


def print_explanation(explanation: "Explanation") -> None:
    _print_finding("held-out skill", explanation.skill, brief=False)
    for note in explanation.notes:
        say(note, "  ")
    if explanation.features:
        rows = (
            [each.name, number(each.importance), ", ".join(each.together_with)]
            for each in explanation.features[:MOST_LISTED_FEATURES]
        )
        print_table(["feature", "mean |SHAP|", "counted with it"], rows)


def _print_goals(goals: "Goals", brief: bool) -> None:
    from teamlens.analysis.games import wording

    say(wording.summary(goals))
    rows = (
        [label, *cells, *[meaning] * (not brief)] for label, meaning, cells in wording.rows(goals)
    )
    print_table(["exactly", *goals.agents, *[""] * (not brief)], rows)
    if not brief:
        say(wording.small_print(goals))


def _print_finding(name: str, finding: "Finding", brief: bool) -> None:
    print(f"\n{name}: {finding.verdict}")
    say(finding.sentence, "  ")
    if finding.remedy:
        print(f"  {finding.remedy}")  # unwrapped, so that a command in it can be copied
    if not brief:
        for text in (
            *([effect_text(finding)] if finding.effect is not None else []),
            *finding.caveats,
        ):
            say(text, "  ")
