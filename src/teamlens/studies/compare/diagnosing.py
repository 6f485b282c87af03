"""Each method's diagnosis in brief, for as many as the budget allows."""

from collections.abc import Sequence
from functools import partial

from teamlens.analysis.diagnose_policy import diagnose_sitting
from teamlens.analysis.findings import LEAST_EPISODES
from teamlens.analysis.sitting import open_sitting, recording_seconds
from teamlens.core.env import Episodes
from teamlens.runs.allowance import Allowance
from teamlens.runs.entrants import Entrant
from teamlens.runs.evaluation import available_episodes
from teamlens.studies.compare.results import Answer, Comparison, Task
from teamlens.studies.compare.sorting import Contestant

_LEAST_SECONDS, _MOST_SEEDS = 4.0, 5


def with_diagnoses(
    comparison: Comparison, contestants: Sequence[Contestant], episodes: Episodes, time: Allowance
) -> Comparison:
    """The leaders of all tasks come first."""
    entrants = {(each.task, each.method): each.entrant for each in contestants}
    places = [(n, task) for task in comparison.tasks for n in range(len(task.entries))]
    answers: dict[tuple[str, str], dict[str, Answer]] = {}
    for done, (place, task) in enumerate(sorted(places, key=lambda each: each[0])):
        if answers and time.left < _LEAST_SECONDS / 2:
            break
        key = task.name, task.entries[place].method
        seconds = max(_LEAST_SECONDS, time.left / (len(places) - done))
        wanted = episodes.part(0, max(LEAST_EPISODES, task.episodes or len(episodes)))
        ask = partial(_answers, entrants[key].first(_MOST_SEEDS), task, wanted)
        answers[key] = ask(Allowance(seconds))
        # A task's first diagnosis may have spent its share on compiling.
        if (
            not place
            and time.left > seconds
            and any(e.verdict == "skipped" for e in answers[key].values())
        ):
            answers[key] = ask(Allowance(seconds))
    tasks = []
    for task in comparison.tasks:
        entries = [
            each.model_copy(update={"diagnosis": answers.get((task.name, each.method))})
            for each in task.entries
        ]
        tasks.append(task.model_copy(update={"entries": entries}))
    note = f"The budget allowed {len(answers)} of {len(places)} diagnoses. --budget allows more."
    notes = [*comparison.notes, *[note] * (len(answers) < len(places))]
    return comparison.model_copy(update={"tasks": tasks, "notes": notes})


def _answers(
    entrant: Entrant, task: Task, episodes: Episodes, time: Allowance
) -> dict[str, Answer]:
    if entrant.is_trader:
        from teamlens.analysis.market.backtest import Desk, run_backtest

        edge = run_backtest(Desk(entrant, task.team, available_episodes(entrant, episodes))).edge
        return {"edge": Answer(verdict=edge.verdict, sentence=edge.sentence)}
    sitting = open_sitting(entrant, task.team, episodes, recording_seconds(entrant, time))
    findings = diagnose_sitting(sitting, time, None, "teamlens diagnose").findings
    return {
        name: Answer(verdict="skipped" if e.was_skipped else e.verdict, sentence=e.sentence)
        for name, e in findings.items()
    }
