"""Explanations of a log, and of a policy in its environment."""

import numpy as np

from teamlens.analysis.explain.explanation import Explanation, Plots, explain_snapshots
from teamlens.analysis.explain.landmarks import (
    Snapshots,
    choose_landmarks,
    join_snapshots,
    take_snapshots,
)
from teamlens.analysis.logs.reader import Log
from teamlens.analysis.sitting import Sitting
from teamlens.runs.playing import side_by_side

_MOST_LOG_EPISODES = 10_000
_ROWS_AT_A_TIME = 230_000
_RECORDING_COST = 2
"""Relative to plain play."""


def explain_log(log: Log) -> tuple[Explanation, Plots]:
    play, scenario, notes = log.play, log.scenario, list(log.notes)
    if play.episodes > _MOST_LOG_EPISODES:
        chosen = np.sort(
            np.random.default_rng(0).choice(play.episodes, _MOST_LOG_EPISODES, replace=False)
        )
        play, scenario = play.select_episodes(chosen), scenario[chosen]
        notes.append(f"Fitted on a seeded sample of {_MOST_LOG_EPISODES:,} episodes.")
    landmarks = choose_landmarks(play)
    explanation, plots = explain_snapshots(
        take_snapshots(play, landmarks), play, landmarks, scenario
    )
    return explanation.model_copy(update={"notes": tuple(notes)}), plots


def explain_sitting(sitting: Sitting, wanted: int, seconds: float) -> tuple[Explanation, Plots]:
    """Plays on, up to `wanted` episodes in all, and keeps only their snapshots."""
    arena, first = sitting.arena, sitting.play
    episodes = min(
        wanted, first.episodes + int(seconds / (_RECORDING_COST * sitting.episode_seconds))
    )
    landmarks = choose_landmarks(first)
    chunk = max(1, _ROWS_AT_A_TIME * first.episodes // len(first.step))

    def snapshots(skip: int) -> Snapshots:
        play = arena.record(arena.policy, arena.episodes.part(skip, min(chunk, episodes - skip)))
        return take_snapshots(play, landmarks, skip)

    more = side_by_side(arena.recipe, snapshots, range(first.episodes, episodes, chunk))
    joined = join_snapshots([take_snapshots(first, landmarks), *more])
    explanation, plots = explain_snapshots(joined, first, landmarks)
    seeds = list(sitting.entrant.policies)
    notes = [f"This is about seed {seeds[0]}. RUN/seed-K picks another."] * (len(seeds) > 1)
    notes += [f"To keep within the budget, {episodes} of {wanted} episodes were played."] * (
        episodes < wanted
    )
    return explanation.model_copy(update={"notes": tuple(notes)}), plots
