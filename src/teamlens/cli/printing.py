"""Evaluations and checkups in the terminal."""

from itertools import groupby
from typing import TYPE_CHECKING

from teamlens.cli.terminal import print_table, say
from teamlens.runs.wording import (
    contenders,
    count,
    further_tables,
    number,
    score_rows,
    scores_caption,
)

if TYPE_CHECKING:
    from teamlens.analysis.market.backtest import Backtest
    from teamlens.runs.checkup import Checkup
    from teamlens.runs.scores import Evaluation


def print_evaluation(evaluation: "Evaluation") -> None:
    if backtest := getattr(evaluation, "backtest", None):
        return _print_backtest(backtest)
    print(scores_caption(evaluation))
    print_table(["", *contenders(evaluation)], score_rows(evaluation), numeric=True)
    for titles, rows in further_tables(evaluation):
        print_table(titles, rows, numeric=True)
    return None


def _print_backtest(backtest: "Backtest") -> None:
    from teamlens.analysis.market import wording

    say(f"{wording.scope(backtest)} {wording.LEGEND}")
    print_table(*wording.contenders("", backtest.overall), numeric=True)
    parts = {"period": backtest.periods, "regime": backtest.regimes, "stress": backtest.stress}
    for title, contests in parts.items():
        if contests:
            print_table(*wording.parts(title, contests), numeric=True)
    adjustment = backtest.adjustment and f"Adjustment: {backtest.adjustment}"
    for text in filter(None, (wording.crowd_text(backtest), adjustment, *backtest.notes)):
        say(text)
    print()
    say(" ".join((backtest.edge.sentence, *backtest.edge.caveats)))


def print_checkup(checkup: "Checkup") -> None:
    print(f"{checkup.env}: {checkup.api}.")
    for _, alike in groupby(checkup.agents, lambda agent: agent.model_dump(exclude={"name"})):
        first, *others = alike
        print(f"\n{', '.join(each.name for each in (first, *others))}")
        for name, value in first.model_dump(exclude={"name"}).items():
            print(f"  {name:<12} {value or 'unknown'}")
    print()
    print(f"Layout: {', '.join(checkup.layout) or 'none'}.")
    print(f"Episodes are cut off after {checkup.time_limit:,} steps, if they last that long.")
    where = f" in {checkup.workers} worker processes" if checkup.workers else ""
    print(
        f"Speed: {count(checkup.steps_per_second)} steps/s of random play, with {checkup.lanes} "
        f"lanes{where}. Memory: {checkup.memory_bytes / 1e9:.2f} GB."
    )
    if checkup.episode_steps:
        returns = ", ".join(f"{t} {number(mean)}" for t, mean in checkup.random_returns.items())
        print(
            f"{checkup.episodes:,} episodes ended, after {checkup.episode_steps:.0f} steps on "
            f"average. Returns: {returns}."
        )
    for remark in checkup.remarks:
        print(f"- {remark}")
