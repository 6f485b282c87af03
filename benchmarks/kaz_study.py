"""Do role conditioning or role heads give the knights a role, and does the team coordinate?"""

from pathlib import Path

import teamlens
from benchmarks.results import Table
from teamlens.core.intervals import estimate_mean
from teamlens.runs.wording import estimate_text, range_text

GAMES = {"default": ({}, 6e6), "spawn_delay=6": ({"env.spawn_delay": 6}, 12e6)}
SHARING = ("shared", "conditioned", "heads")
EPISODES = 100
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


def _count(findings, verdict):
    return f"{sum(each.verdict == verdict for each in findings)}/{len(findings)}"


def _seeds(finding):
    return list(finding.seeds.values())


def _over_seeds(values):
    return estimate_text(estimate_mean(values))


def run():
    knights, coordination = [], []
    for game, sharing, out in trained_runs():
        result = teamlens.diagnose(out, episodes=EPISODES, budget=3600)
        scores = teamlens.evaluate(out, episodes=EPISODES).seeds.values()
        by_seed = [
            [p for p in seed.parts if "knight" in p.name] for seed in _seeds(result.contribution)
        ]
        every_knight = [part for parts in by_seed for part in parts]
        types = [p for seed in _seeds(result.roles) for p in seed.parts if p.extras["role"] is None]
        knights.append(
            [
                game,
                f"`{sharing}`",
                _over_seeds([each.teams["defenders"].mean for each in scores]),
                _over_seeds(
                    [each.agents["knight_0"].mean + each.agents["knight_1"].mean for each in scores]
                ),
                _over_seeds([sum(part.effect for part in parts) for parts in by_seed]),
                _count(every_knight, "detected"),
                f"{sum(part.extras['free_rider'] for part in every_knight)}/{len(every_knight)}",
                _over_seeds([part.effect for part in types]),
            ]
        )
        reliance = _seeds(result.reliance)
        coordination.append(
            [
                game,
                f"`{sharing}`",
                _count(_seeds(result.influence), "detected"),
                f"{100 * result.influence.effect:.1f}",
                _count(reliance, "detected"),
                _count(reliance, "negligible"),
                f"{result.convention.verdict}, {range_text(result.convention)}",
            ]
        )
        print(knights[-1], coordination[-1], flush=True)
    yield Table(
        [
            "Game",
            "Sharing",
            "Team return",
            "Knights' kills",
            "Knights' Shapley value",
            "Knights that count",
            "Free riders",
            "Divergence of the types",
        ],
        knights,
    )
    yield Table(
        [
            "Game",
            "Sharing",
            "Influence detected",
            "Largest, in points",
            "Reliance detected",
            "Reliance negligible",
            "Convention gap",
        ],
        coordination,
    )
