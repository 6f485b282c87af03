"""What `tune` finds."""

from pathlib import Path
from typing import Any, Literal

from teamlens.core.display import html_table, html_text
from teamlens.core.intervals import Estimate
from teamlens.core.plain import PlainData
from teamlens.runs.wording import estimate_text, number, setting_text
from teamlens.studies.differences import Difference

_MOST_SHOWN = 8


class Trial(PlainData):
    number: int
    settings: dict[str, Any]
    state: Literal["complete", "pruned", "failed"]
    score: float | None
    failure: str | None


class Recheck(PlainData):
    """On seeds and episodes that the search never saw."""

    seeds: list[int]
    winner: Estimate
    start: Estimate | None
    """None if the starting settings fail."""
    difference: Difference | None


class Tuning(PlainData):
    path: Path
    env: str
    algo: str
    score: str
    """What is scored."""
    trials: list[Trial]
    winner: int
    recheck: Recheck
    settings: dict[str, Any]
    """The keys in `config`: the winner's, unless the recheck finds them worse than the start."""
    config: Path

    @property
    def sentences(self) -> list[str]:
        recheck, states = self.recheck, [each.state for each in self.trials]
        tally = ", ".join(f"{states.count(each)} {each}" for each in dict.fromkeys(sorted(states)))
        start = f", and the start {estimate_text(recheck.start)}" * bool(recheck.difference)
        sentences = [
            f"Trials: {tally}. The score is the {self.score}.",
            f"On {len(recheck.seeds)} fresh seeds, trial {self.winner} scores "
            f"{estimate_text(recheck.winner)}{start}.",
        ]
        if recheck.difference:
            kept = " The starting settings are kept." * (recheck.difference.verdict == "worse")
            return [*sentences, recheck.difference.sentence + kept]
        return [*sentences, "No trial beat the start." if recheck.start else "The start failed."]

    @property
    def table(self) -> tuple[list[str], list[list[str]]]:
        """The best trials, then the start."""
        done = sorted(
            (e for e in self.trials if e.score is not None), key=lambda e: -(e.score or 0)
        )
        shown = {each.number: each for each in (*done[:_MOST_SHOWN], self.trials[0])}
        rows = [
            [
                str(each.number) + " (start)" * (each is self.trials[0]),
                each.state if each.score is None else number(each.score),
                *map(setting_text, each.settings.values()),
            ]
            for each in shown.values()
        ]
        return ["trial", "score", *self.trials[0].settings], rows

    def _repr_html_(self) -> str:
        text = map(html_text, [*self.sentences, f"Settings: {self.config}"])
        return html_table(*self.table) + "".join(text)
