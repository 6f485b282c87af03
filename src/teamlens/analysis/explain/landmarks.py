"""What was known at a few fixed steps of each episode that was still running then.

Totals, lengths and whole-episode averages all give the ending away, so none is used.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from teamlens.analysis.play import Play
from teamlens.core.arrays import Array

UNSTEADINESS, ENTROPY, ACTING = "action_unsteadiness", "policy_entropy", "acting"
_MOST_AGENTS_NAMED = 6
_MOST_ACTIONS_TRACKED = 8


@dataclass(frozen=True)
class Snapshots:
    """One row per episode and landmark. The readings are indexed by row and agent."""

    episode: Array
    landmark: Array
    outcome: Array | None
    reward_to_come: Array | None
    at_start: dict[str, Array]
    now: dict[str, Array]


@dataclass(frozen=True)
class Feature:
    name: str
    values: Array
    initial: bool
    categories: Sequence[str] | None


def choose_landmarks(play: Play) -> list[int]:
    """The first comes early enough that nearly every episode is still running."""
    short, typical = np.quantile(play.lengths, [0.02, 0.5], method="lower")
    return sorted({int(min(short / 2, typical / 4)), *(int(typical * n / 4) for n in (1, 2, 3))})


def take_snapshots(play: Play, landmarks: Sequence[int], first_episode: int = 0) -> Snapshots:
    episode, landmark = np.nonzero(play.lengths[:, None] > np.array(landmarks))
    step = np.array(landmarks)[landmark][:, None]
    starts, stops = (edges.T[episode] for edges in play.track_edges)
    span = int(play.step.max()) + 1
    tracks = np.arange(len(play.agents)) * play.episodes + episode[:, None]
    keys = play.track * span + play.step
    # Rows before `earlier` lie in the past. The row at the landmark has features, known before
    # its action, but that action is not yet taken.
    earlier = np.searchsorted(keys, tracks * span + step)
    latest = np.searchsorted(keys, tracks * span + step, "right") - 1
    first = np.minimum(starts, len(keys) - 1)
    began, was_there = latest >= starts, (stops > starts) & (play.step[first] == 0)

    def total(column: Array, begin: Array, end: Array) -> Array:
        running = np.concatenate([[0], np.cumsum(column, dtype=np.float64)])
        sums: Array = running[end] - running[np.minimum(begin, end)]
        return sums

    def rate(column: Array, skipped: int = 0) -> Array:
        count = earlier - starts - skipped
        return np.where(
            count > 0, total(column, starts + skipped, earlier) / np.maximum(count, 1), np.nan
        )

    now = {name: np.where(began, column[latest], np.nan) for name, column in play.features.items()}
    now[UNSTEADINESS] = rate(np.diff(play.action, prepend=0) != 0, skipped=1)
    now[ACTING] = (began & (play.step[latest] == step)).astype(np.float64)
    if len(play.actions) <= _MOST_ACTIONS_TRACKED:
        now |= {
            f"action_share_{name}": rate(play.action == n) for n, name in enumerate(play.actions)
        }
    if play.probabilities is not None:
        chances = play.probabilities[latest]
        entropy = -(chances * np.log(np.maximum(chances, 1e-12))).sum(axis=-1)
        now[ENTROPY] = np.where(began, entropy, np.nan)
    return Snapshots(
        episode=first_episode + episode,
        landmark=landmark,
        outcome=None if play.outcome is None else play.outcome[episode],
        reward_to_come=None
        if play.reward is None
        else total(play.reward, earlier, stops).sum(axis=1),
        at_start={
            name: np.where(was_there, column[first], np.nan)
            for name, column in play.features.items()
        },
        now=now,
    )


def join_snapshots(parts: Sequence[Snapshots]) -> Snapshots:
    def joined(field: str) -> Array | None:
        columns = [getattr(part, field) for part in parts]
        return None if columns[0] is None else np.concatenate(columns)

    return Snapshots(
        episode=np.concatenate([part.episode for part in parts]),
        landmark=np.concatenate([part.landmark for part in parts]),
        outcome=joined("outcome"),
        reward_to_come=joined("reward_to_come"),
        at_start={
            name: np.concatenate([p.at_start[name] for p in parts]) for name in parts[0].at_start
        },
        now={name: np.concatenate([p.now[name] for p in parts]) for name in parts[0].now},
    )


def list_features(snapshots: Snapshots, play: Play) -> list[Feature]:
    """Every reading that varies. One that is fixed within an episode is an initial condition."""
    features = []
    for name, now in snapshots.now.items():
        start, categories = snapshots.at_start.get(name), play.categories.get(name)
        fixed = start is not None and bool(
            ((start == now) | np.isnan(now)).all() or np.array_equal(start, now, equal_nan=True)
        )
        readings = [] if fixed else [(name, _without_stale(now, snapshots.now[ACTING]), False)]
        if start is not None:
            readings.append((name if fixed else f"{name} at the start", start, True))
        for label, values, initial in readings:
            for full_name, column in _columns(label, values, play.agents, categories is not None):
                if _varies(column):
                    features.append(Feature(full_name, column, initial, categories))
    return features


def _without_stale(values: Array, acting: Array) -> Array:
    """Where all acting agents always read the same, it is a fact about the team, and the last
    readings of agents that are gone must not split it into one feature per agent."""
    fresh = np.where(acting > 0, values, np.nan)
    agreed = np.array_equal(np.fmin.reduce(fresh, 1), np.fmax.reduce(fresh, 1), equal_nan=True)
    return (
        fresh
        if values is not acting and agreed and (acting.sum(axis=1) > 1).mean() > 0.5
        else values
    )


def _columns(
    name: str, values: Array, agents: Sequence[str], is_text: bool
) -> Iterator[tuple[str, Array]]:
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    if np.array_equal(lowest, highest, equal_nan=True):
        yield name, lowest
    elif len(agents) <= _MOST_AGENTS_NAMED or is_text:
        yield from ((f"{name} of {agent}", values[:, seat]) for seat, agent in enumerate(agents))
    else:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            yield f"{name}, team mean", np.nanmean(values, axis=1)
        yield from ((f"{name}, team lowest", lowest), (f"{name}, team highest", highest))


def _varies(column: Array) -> bool:
    known = column[~np.isnan(column)]
    return len(known) > 0 and (len(known) < len(column) or bool(np.ptp(known) > 0))
