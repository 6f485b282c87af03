"""Learners against the scripts in the default `pursuit`, on maps that training never saw."""

import tempfile

import teamlens
from benchmarks.processes import on_every_core, trained
from benchmarks.results import Result, Table
from teamlens.runs.wording import estimate_text, number

_EPISODES = 5000
_LEARNERS = (
    ("`q`", "q", 10, 30, {}),
    ("`q`, state `paths`", "q", 10, 30, {"algo.state": "paths"}),
    ("`q`, state `paper`", "q", 10, 30, {"algo.state": "paper"}),
    ("`q`, a table each", "q", 10, 30, {"algo.sharing": "agent"}),
    ("`ppo`", "ppo", 3, 120, {}),
    ("`dqn`", "dqn", 1, 120, {}),
)
_SHOWN = ("capture time", "coordination efficiency", "collisions")


def percent(estimate):
    return f"{estimate.mean:.1%} ± {100 * (estimate.high - estimate.mean):.1f}"


def _cells(scores):
    measures = scores.measures
    return [percent(measures["capture rate"]), *(number(measures[name].mean) for name in _SHOWN)]


def learned(algo, seeds, seconds, keys):
    with tempfile.TemporaryDirectory() as out:
        trained(out, "pursuit", "--algo", algo, "--seconds", seconds, "--seeds", seeds, keys=keys)
        return teamlens.evaluate(out, episodes=_EPISODES)


def run():
    rows, rates = [], {}
    # A table takes one core, and a network both.
    every = on_every_core(learned, [job[1:] for job in _LEARNERS if job[1] == "q"])
    every += [learned(*job[1:]) for job in _LEARNERS if job[1] != "q"]
    for (label, _, seeds, seconds, _), scores in zip(_LEARNERS, every, strict=True):
        by_seed = [each.outcomes["capture"] for each in scores.seeds.values()]
        pairs = [
            scores.paired[name]["capture time"].difference for name in ("greedy", "shortest-path")
        ]
        budget = f"{seeds} × {seconds} s"
        rows.append(
            [label, budget, *_cells(scores), *map(estimate_text, pairs), f"{min(by_seed):.1%}"]
        )
        rates[label] = scores.outcomes["capture"]
    greedy, shortest = (
        scores.baselines[n].outcomes["capture"] for n in ("greedy", "shortest-path")
    )
    yield Result("`shortest-path`", f"{shortest:.1%}", "30% to 60%", 0.3 <= shortest <= 0.6)
    ratio = rates["`q`"] / greedy
    yield Result("`q` over `greedy`", f"{ratio:.2f}×", "1.5×", ratio >= 1.5)
    for label, least in (("`q`", 5), ("`ppo`", 20)):
        lead = 100 * (rates[label] - shortest)
        yield Result(
            f"{label} over `shortest-path`", f"{lead:.1f} points", str(least), lead >= least
        )
    scripts = [
        [f"`{name}`", "", *_cells(each), "", "", ""] for name, each in scores.baselines.items()
    ]
    titles = ["Assassins", "Seeds", "Capture rate", *(name.capitalize() for name in _SHOWN)]
    yield Table(
        [*titles, "Time − `greedy`'s", "Time − `shortest-path`'s", "Worst seed"], scripts + rows
    )
