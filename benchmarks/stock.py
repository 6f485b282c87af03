"""`teamlens train ENV` with nothing but defaults, report included, on the stock environments."""

import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import mpe2  # noqa: F401 (importing it registers its environments)
import pettingzoo
import psutil

import teamlens
from benchmarks.processes import command
from benchmarks.results import Result, Table
from teamlens.runs.folder import RunFolder
from teamlens.runs.scores import Evaluation
from teamlens.runs.wording import count, estimate_text

TIC_TAC_TOE = "classic/tictactoe-v3"
ENVS = (
    *(e for e in pettingzoo.parallel_registry if e.startswith(("butterfly/", "sisl/", "mpe/"))),
    TIC_TAC_TOE,
    "classic/connect_four-v3",
    "gym:rware:rware-tiny-2ag-v2",
    "gym:lbforaging:Foraging-8x8-2p-2f-v3",
)
_MOST_BYTES, _GAMES = 2e9, 2000
# The command does not print its scores as JSON, and playing them again would double the time.
_TRAIN = (
    "import pathlib, sys, teamlens; run = teamlens.train(sys.argv[1], out=sys.argv[2])\n"
    "pathlib.Path(run, 'scores.json').write_text(run.evaluation.model_dump_json())"
)


def _train(env, out):
    """Wall seconds, and the peak of the memory of the process and its workers together."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen([command()[0], "-c", _TRAIN, env, out], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
            time.sleep(0.25)
    assert process.returncode == 0, env
    return time.perf_counter() - start, peak


def _losses(out):
    against_random = teamlens.evaluate(out, episodes=_GAMES).against["random"]
    for (team, scores), rival in zip(against_random.items(), reversed(against_random), strict=True):
        lost = scores.outcomes[f"{rival} wins"]
        measure = f"Tic-tac-toe: `{team}` loses to random play, of {_GAMES:,} games"
        yield Result(measure, f"{lost:.2%}", "under 2%", lost < 0.02)


def run():
    rows, peaks = [], []
    for env in ENVS:
        with tempfile.TemporaryDirectory() as out:
            seconds, peak = _train(env, out)
            scores = Evaluation.model_validate_json(Path(out, "scores.json").read_text())
            position = RunFolder.open(Path(out)).checkpoints([0])[0].position
            yield from _losses(out) if env == TIC_TAC_TOE else ()
        ours = [scores.beside("random", team).teams[team] for team in scores.teams]
        random = scores.baselines["random"].teams.values()
        returns = ["; ".join(map(estimate_text, each)) for each in (ours, random)]
        costs = [count(position.steps / position.seconds), f"{seconds:.0f}", f"{peak / 1e9:.2f}"]
        rows.append([f"`{env}`", *returns, str(scores.episodes), *costs])
        peaks.append(peak)
        print(*rows[-1], flush=True)
    yield Result("Most memory", f"{max(peaks) / 1e9:.2f} GB", "2 GB", max(peaks) < _MOST_BYTES)
    yield Table(["Environment", "Trained", "Random", "Episodes", "Steps/s", "Seconds", "GB"], rows)
