"""Runs the whole suite, and tabulates it."""

import os

from benchmarks.calibration import duels, prediction, trials
from benchmarks.calibration.games import CALIBRATION_GAMES
from benchmarks.calibration.teams import VARIANTS, suite
from benchmarks.processes import on_every_core
from benchmarks.results import Result, Table
from teamlens.envs import ENVIRONMENTS

REPLICATIONS = 1000
LIMITS = {"false alarms": 0.07, "power": 0.8, "coverage": 0.93}
_COLUMNS = {
    "Contribution": ("a contributes", "b contributes", "b rides free"),
    "Roles": ("roles",),
    "Influence": ("a → b", "b → a"),
    "Reliance": ("a relies", "b relies"),
    "Convention": ("convention",),
}
_OTHERS = {
    "Uniform rock-paper-scissors: exploit found": (duels.replicate, duels.UNIFORM, False),
    "Rock half of the time: exploit found": (duels.replicate, duels.BIASED, True),
    "Only length tells the outcome: skill found": (prediction.replicate, False, False),
    "One early cause: found, and ranked first": (prediction.replicate, True, True),
}


def _job(function, arguments):
    # One core to a job, so that its many tiny evaluations start no threads.
    os.environ["TEAMLENS_CORES"] = "1"
    ENVIRONMENTS.paths |= CALIBRATION_GAMES
    result = function(*arguments, REPLICATIONS)
    print(arguments, result, flush=True)
    return result


def _cell(team, rates, claims):
    entries = []
    for claim in (claim for claim in claims if claim in team.expected):
        rate = f"{100 * rates[claim, 'found']:.1f}"
        naive = f" ({100 * rates[claim, 'naive']:.0f})" if (claim, "naive") in rates else ""
        entries.append(f"**{rate}**" if team.expected[claim] else rate + naive)
    return ", ".join(entries) or "–"


def run():
    cells = [(variant, name) for variant in VARIANTS for name in suite(VARIANTS[variant])]
    jobs = [(trials.replicate, cell) for cell in cells]
    results = on_every_core(
        _job, jobs + [(function, (case,)) for function, case, _ in _OTHERS.values()]
    )
    measured, tables = {measure: [] for measure in LIMITS}, {variant: [] for variant in VARIANTS}
    for (variant, name), rates in zip(cells, results, strict=False):
        team = suite(VARIANTS[variant])[name]
        coverage = [rate for (_, kind), rate in rates.items() if kind == "covered"]
        measured["coverage"] += coverage
        for claim, expected in team.expected.items():
            measured["power" if expected else "false alarms"].append(rates[claim, "found"])
        row = (_cell(team, rates, claims) for claims in _COLUMNS.values())
        tables[variant].append([name, *row, f"{100 * min(coverage):.1f}"])
    for (label, (_, _, expected)), rates in zip(
        _OTHERS.items(), results[len(cells) :], strict=True
    ):
        measured["power" if expected else "false alarms"].append(rates["found"])
        measured["coverage"] += [rates["covered"]] if "covered" in rates else []
        yield Result(
            label,
            f"{rates['found']:.1%}"
            + (f" (naive: {rates['naive']:.0%})" if "naive" in rates else ""),
        )
    for measure, rates in measured.items():
        limit, at_most = LIMITS[measure], measure == "false alarms"
        worst = max(rates) if at_most else min(rates)
        target = f"at {'most' if at_most else 'least'} {limit:.0%}"
        yield Result(
            f"Worst {measure} of {len(rates)} cells",
            f"{worst:.1%}",
            target,
            worst <= limit if at_most else worst >= limit,
        )
    for variant, rows in tables.items():
        yield Table([f"Team, {variant}", *_COLUMNS, "Least coverage"], rows)
