"""200 episodes of `kaz` beside PettingZoo's game, compared at every step."""

import tempfile
from collections import Counter

import teamlens
from benchmarks.pettingzoo_kaz import VARIANTS, RandomTeam, compare_episode
from benchmarks.processes import on_every_core
from benchmarks.results import Result

_SAME_SHAPE = ({}, {}, {"spawn_delay": 6}, {"line_death": True, "killable_knights": False})


def _compare(run, seed, settings):
    team = teamlens.load(run) if run else RandomTeam(seed)
    team.reset(seed)
    try:
        return compare_episode(team, seed, **settings)
    except AssertionError as difference:
        print("Differs:", difference)
        return None


def run():
    with tempfile.TemporaryDirectory() as folder:
        teamlens.train("kaz", steps=4e6, out=folder, report=False, progress=False)
        plans = {
            "Random play, 8 sets of settings": [(None, s, VARIANTS[s % 8]) for s in range(120)],
            "Trained play, 3 sets of settings": [
                (folder, seed, _SAME_SHAPE[seed % 4]) for seed in range(120, 200)
            ],
        }
        for name, jobs in plans.items():
            equal = [each for each in on_every_core(_compare, jobs) if each]
            steps, kills, outcomes = zip(*equal, strict=True)
            endings = ", ".join(f"{count} {end}" for end, count in Counter(outcomes).most_common())
            figure = (
                f"{len(equal)} of {len(jobs)} episodes equal ({sum(steps):,} steps, "
                f"{sum(kills):,.0f} kills; {endings})"
            )
            yield Result(name, figure, "all", len(equal) == len(jobs))
