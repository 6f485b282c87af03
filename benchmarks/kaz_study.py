"""Do role conditioning or role heads give the knights a role, and does the team coordinate?"""

from pathlib import Path

import teamlens

GAMES = {"default": ({}, 6e6), "spawn_delay=6": ({"env.spawn_delay": 6}, 12e6)}
SHARING = ("shared", "conditioned", "heads")
RUNS = Path("runs", "kaz-study")


def trained_runs():
    """Trains what is not yet in `runs/kaz-study`."""
    for game, (settings, steps) in GAMES.items():
        for sharing in SHARING:
            out = RUNS / f"{game}-{sharing}"
            if out.exists():
                teamlens.resume(out, report=False, progress=False)
            else:
                chosen = settings | {"algo.sharing": sharing}
                teamlens.train(
                    "kaz",
                    steps=steps,
                    seeds=5,
                    settings=chosen,
                    out=out,
                    report=False,
                    progress=False,
                )
            yield game, sharing, out
