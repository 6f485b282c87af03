"""The best of many noisy trials flatters itself, so it plays again, beside the start."""

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.intervals import estimate_mean
from teamlens.runs.progress import Listener
from teamlens.runs.workers import Workers
from teamlens.studies.differences import Pairing, judge_pairings
from teamlens.studies.tuning.problem import RECHECK_EPISODES, Problem
from teamlens.studies.tuning.results import Recheck, Trial

RECHECK_SEEDS = 5
_TRIALS_AHEAD = 100_000


def recheck(problem: Problem, winner: Trial, workers: Workers, listener: Listener) -> Recheck:
    first = problem.start.seeds[0] + _TRIALS_AHEAD * len(problem.start.seeds)
    size = len(problem.start.seeds) if problem.start.is_bound else 1
    groups = [range(first + n * size, first + (n + 1) * size) for n in range(RECHECK_SEEDS)]
    points = {"the winner": winner.settings}
    if winner.settings != problem.first_point:
        points["the start"] = problem.first_point
    results: dict[tuple[str, range], Array | None] = {}

    def play(job: tuple[str, range]) -> None:
        name, seeds = job
        try:
            attempt = problem.attempt(name, points[name], seeds, RECHECK_EPISODES)
            results[job] = workers.call(attempt, listener)
        except TeamlensError:
            if name == "the winner":
                raise

    workers.map(play, [(name, seeds) for seeds in groups for name in points])
    ours, theirs = (
        [scores for seeds in groups if (scores := results.get((name, seeds))) is not None]
        for name in ("the winner", "the start")
    )
    best = estimate_mean(np.concatenate(ours).mean(axis=1))
    start, difference = best if len(points) == 1 else None, None
    if theirs:
        pair = np.concatenate(ours), np.concatenate(theirs)
        start = estimate_mean(pair[1].mean(axis=1))
        (difference,) = judge_pairings(
            [Pairing(None, f"Trial {winner.number}", "the start", [pair])]
        )
    seeds = [seed for each in groups for seed in each]
    return Recheck(seeds=seeds, winner=best, start=start, difference=difference)
