"""The classical learners' speed, beside OpenSpiel's, and a thousand seeds at once."""

import time
from statistics import median

from benchmarks.classical import trained
from benchmarks.peers.pythons import required, run_peer
from benchmarks.results import Result, Table
from teamlens.learners import LEARNERS
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.sides import fitting_learners

_REPEATS, _PEER_SECONDS = 3, 5
_TIMES_OPEN_SPIEL = {"q": 200, "wolf-phc": 200, "nash-q": 1000}


def seconds_of(game, algo, **options):
    """Of the whole call of `train`, saving included, once its code is loaded."""
    taken = []
    for _ in range(1 + _REPEATS):
        start = time.perf_counter()
        with trained(game, algo, **options):
            taken.append(time.perf_counter() - start)
    return median(taken[1:])


def run():
    python = required("OPEN_SPIEL_PYTHON", "a Python with open-spiel, nashpy, cvxpy and matplotlib")
    for algo, wanted in _TIMES_OPEN_SPIEL.items():
        ours = 2e6 / seconds_of("soccer", algo, steps=2e6)
        theirs = run_peer(python, "open_spiel_soccer.py", algo, _PEER_SECONDS)["rate"]
        figure = f"{ours:,.0f} steps/s against {theirs:,.0f}: {ours / theirs:,.0f}×"
        yield Result(f"`{algo}` on soccer", figure, f"{wanted:,}×", ours / theirs >= wanted)
    seconds = seconds_of("soccer", "minimax-q", steps=1e6)
    yield Result("A million steps of `minimax-q`", f"{seconds:.2f} s", "under 3 s", seconds < 3)
    times = {}
    for game in ("climbing", "rps", "matching-pennies"):
        for algo in fitting_learners(EnvRecipe.checked(game, {}).spec, [0, 1]):
            if algo not in times and LEARNERS[algo].profile.paper:
                times[algo] = seconds_of(game, algo, steps=2000, seeds=1000), game
    slowest = max(times.values())[0]
    figure = f"{median(each for each, _ in times.values()):.2f} s; the slowest {slowest:.2f} s"
    yield Result("1,000 seeds × 2,000 rounds, median learner", figure, "under 1 s", slowest < 1)
    games = {game: [] for _, game in times.values()}
    for algo, (seconds, game) in sorted(times.items(), key=lambda each: each[1]):
        games[game].append(f"{algo} {seconds:.2f}")
    rows = [[f"`{game}`", ", ".join(own)] for game, own in games.items()]
    yield Table(["1,000 seeds", "Seconds"], rows)
