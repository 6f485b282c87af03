"""Counts of what each agent does and where it goes."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np

from teamlens.analysis.findings import LEAST_EPISODES
from teamlens.analysis.play import Play
from teamlens.core.arrays import Array
from teamlens.core.spec import Spec

ACTIONS, EVENTS, REGIONS = "actions", "events", "regions"
_AWAY = 1 / 6
"""Of the field: how far from its start an agent is in another region."""
_HEATMAP_COLUMNS = 48
_MOST_HEATMAPS = 8


def count_behaviour(play: Play, members: Sequence[int]) -> dict[str, Array]:
    """For each aspect, counts by episode, member and category, from the steps at which the most
    members of that episode are in play together. Empty if too few episodes have two of them."""
    starts, stops = (edges[list(members)] for edges in play.track_edges)
    comes = play.step[np.minimum(starts, len(play.step) - 1)]
    goes = np.where(stops > starts, play.step[stops - 1], -1)
    crowds = [((comes <= step) & (step <= goes)).sum(axis=0) for step in comes]
    busiest = comes[np.argmax(crowds, axis=0), np.arange(play.episodes)]
    present = (comes <= busiest) & (busiest <= goes)
    first = np.where(present, comes, 0).max(axis=0)
    last = np.where(present, goes, play.step.max()).min(axis=0)
    usable = present.sum(axis=0) >= 2
    if usable.sum() < LEAST_EPISODES:
        return {}
    counts: dict[str, list[Array]] = {}
    for member, counted in zip(members, present, strict=True):
        own = play.rows_of(member)
        episode, step = play.episode[own], play.step[own]
        rows = own.start + np.flatnonzero(
            counted[episode] & (first[episode] <= step) & (step <= last[episode])
        )
        for aspect, (category, size) in _categories(play, rows).items():
            cells = play.episode[rows].astype(np.int64) * size + category
            table = np.bincount(cells, minlength=play.episodes * size).reshape(-1, size)
            counts.setdefault(aspect, []).append(table[usable])
    return {aspect: np.stack(each, axis=1).astype(np.float64) for aspect, each in counts.items()}


def action_shares(play: Play) -> dict[str, dict[str, float]]:
    counts = action_counts(play)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {
        agent: dict(zip(play.actions, row, strict=True))
        for agent, row in zip(play.agents, shares.tolist(), strict=True)
    }


def action_counts(play: Play) -> Array:
    cells = play.agent.astype(np.int64) * len(play.actions) + play.action
    counts = np.bincount(cells, minlength=len(play.agents) * len(play.actions))
    return counts.reshape(len(play.agents), -1)


def position_heatmaps(play: Play, spec: Spec | None = None) -> dict[str, Any] | None:
    """The share of its steps that each agent, or in a large team each role, spends in each cell;
    then the places that the spec asks for."""
    if (place := _place(play)) is None:
        return None
    known = np.isfinite(place[0]) & np.isfinite(place[1])
    if not known.any():
        return None
    spans = (
        [(0.0, side) for side in play.extent]
        if play.extent
        else [(float(axis[known].min()), float(axis[known].max()) + 1e-3) for axis in place]
    )
    aspect = (spans[1][1] - spans[1][0]) / (spans[0][1] - spans[0][0])
    bins = (_HEATMAP_COLUMNS, int(np.clip(round(_HEATMAP_COLUMNS * aspect), 12, _HEATMAP_COLUMNS)))
    if spec and spec.is_grid and spec.extent:
        # A bin of a fraction of a cell would draw stripes.
        per_bin = ceil(max(spec.extent) / _HEATMAP_COLUMNS)
        bins = (ceil(spec.extent[0] / per_bin), ceil(spec.extent[1] / per_bin))
        spans = [(0.0, float(count * per_bin)) for count in bins]

    def shares(x: Array, y: Array, rows: Array | slice) -> list[list[float]]:
        counts = np.histogram2d(x[rows], y[rows], bins, spans)[0]
        return (counts.T / max(1, counts.sum())).round(5).tolist()  # type: ignore[no-any-return]

    labels = np.array(play.agents if len(play.agents) <= _MOST_HEATMAPS else play.roles)
    maps = {
        label: shares(*place, known & (labels == label)[play.agent])
        for label in list(dict.fromkeys(labels.tolist()))[:_MOST_HEATMAPS]
    }
    for extra in spec.heatmaps if spec else ():
        x, y = (play.features[f"feature_{name}"] for name in (extra.x, extra.y))
        rows = play.events[extra.event] != 0 if extra.event else play.rows_of(0)
        if len(x[rows]):
            maps[extra.name] = shares(x, y, rows)
    return {"x": spans[0], "y": spans[1], "maps": maps}


def _place(play: Play) -> tuple[Array, Array] | None:
    for x, y in (("feature_x", "feature_y"), ("x", "y")):
        if x in play.features and y in play.features:
            return play.features[x], play.features[y]
    return None


def _categories(play: Play, rows: Array) -> dict[str, tuple[Array, int]]:
    categories = {ACTIONS: (play.action[rows], len(play.actions))}
    if play.events:
        event = np.zeros(len(rows), np.int64)
        for number, column in reversed(list(enumerate(play.events.values(), 1))):
            event[column[rows] != 0] = number
        categories[EVENTS] = event, len(play.events) + 1
    if play.extent and (place := _place(play)):
        # Counted from the agent's own start, or standing still at two posts would pass for roles.
        start = play.track_edges[0][play.agent[rows], play.episode[rows]]
        x, y = (
            np.digitize((axis[rows] - axis[start]) / side, [-_AWAY, _AWAY])
            for axis, side in zip(place, play.extent, strict=True)
        )
        categories[REGIONS] = 3 * x + y, 9
    return categories
