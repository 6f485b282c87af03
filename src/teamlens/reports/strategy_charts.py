"""The strategies of a matrix game through training: on the square, on triangles, or over time."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from teamlens.analysis.games.dynamics import Portrait
from teamlens.core.arrays import Array
from teamlens.reports.charts import GREYS, PALETTE, Figure, escape, figure

_CORNERS = np.array([[0, 0], [1, 0], [0.5, 3**0.5 / 2]])
_LONGEST_ARROW = 0.06


def strategy_charts(portraits: Sequence[Portrait]) -> dict[str, Figure]:
    """Under their titles."""
    if portraits[0].flow is None:
        return {f"{each.player}, first seed": _over_time(each) for each in portraits}
    if len(portraits[0].actions) == 2:
        return {"both players": _square(*portraits)}
    return {each.player: _triangle(each) for each in portraits}


def _square(first: Portrait, second: Portrait) -> Figure:
    def placed(ours: Array | None, theirs: Array | None) -> Array:
        assert ours is not None and theirs is not None
        return np.column_stack([ours[:, 0], theirs[:, 0]])

    traces = _traces(
        placed(first.points, second.points),
        placed(first.flow, second.flow),
        [*map(placed, first.paths, second.paths)],
        placed(first.ends, second.ends),
        placed(first.equilibria, second.equilibria),
    )
    titles = (escape(f"{each.player}: chance of {each.actions[0]}") for each in (first, second))
    axis = {
        "range": [-0.04, 1.04],
        "constrain": "domain",
        "showgrid": False,
        "zeroline": False,
        "dtick": 0.25,
    }
    frame = _outline(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]))
    return figure(
        [frame, *traces], *titles, height=480, xaxis=axis, yaxis=axis | {"scaleanchor": "x"}
    )


def _triangle(portrait: Portrait) -> Figure:
    assert portrait.points is not None and portrait.flow is not None
    traces = _traces(
        portrait.points @ _CORNERS,
        portrait.flow @ _CORNERS,
        [path @ _CORNERS for path in portrait.paths],
        portrait.ends @ _CORNERS,
        portrait.equilibria @ _CORNERS,
    )
    labels = [
        {"x": x, "y": y, "text": escape(name), "showarrow": False, "yshift": 18 if y else -18}
        for name, (x, y) in zip(portrait.actions, _CORNERS.tolist(), strict=True)
    ]
    x_axis = {"visible": False, "range": [-0.1, 1.1], "constrain": "domain"}
    y_axis = x_axis | {"range": [-0.1, 0.96], "scaleanchor": "x"}
    return figure(
        [_outline(_CORNERS), *traces], height=440, xaxis=x_axis, yaxis=y_axis, annotations=labels
    )


def _over_time(portrait: Portrait) -> Figure:
    lines = [
        _line(np.column_stack([portrait.steps, chances]), colour, 1.8)
        | {"name": escape(name), "showlegend": True}
        for name, chances, colour in zip(portrait.actions, portrait.paths[0].T, cycle(PALETTE))
    ]
    return figure(lines, "rounds", "chance", yaxis={"range": [-0.02, 1.02]})


def _traces(
    points: Array, flow: Array, paths: Sequence[Array], ends: Array, equilibria: Array
) -> list[Figure]:
    opacity = 1 if len(paths) == 1 else 0.6
    lines = [
        _line(path, colour, 1.3) | {"opacity": opacity}
        for path, colour in zip(paths, cycle(PALETTE[:-1]))
    ]
    hollow = {"symbol": "circle-open", "size": 8, "color": GREYS[1]}
    solid = {"size": 7, "color": GREYS[2], "opacity": max(0.25, len(ends) ** -0.2)}
    star = {"symbol": "star-open", "size": 17, "color": PALETTE[5], "line": {"width": 1.6}}
    return [
        _line(_arrows(points, flow), "#b9bfc9", 1),
        *lines,
        _marks("start", np.array([path[0] for path in paths]), hollow),
        _marks("end", ends, solid),
        _marks("Nash equilibrium", equilibria, star),
    ]


def _arrows(points: Array, flow: Array) -> Array:
    """One broken line. Lengths go by the square root of the speed, so that slow ones show."""
    moves = flow @ [1, 1j]
    speeds = np.abs(moves) / (np.abs(moves).max() or 1)
    moves = _LONGEST_ARROW * np.sqrt(speeds) * np.exp(1j * np.angle(moves))
    tips = points @ [1, 1j] + moves / 2
    barbs = (tips - 0.35 * moves * np.exp(turn) for turn in (0.45j, -0.45j))
    strokes = np.column_stack(
        [tips - moves, tips, next(barbs), tips, next(barbs), tips * np.nan]
    ).ravel()
    return np.column_stack([strokes.real, strokes.imag])


def _outline(corners: Array) -> Figure:
    return _line(np.vstack([corners, corners[:1]]), GREYS[0], 1)


def _line(points: Array, colour: str, width: float) -> Figure:
    return {
        **_places(points),
        "mode": "lines",
        "line": {"color": colour, "width": width},
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _marks(name: str, points: Array, marker: Figure) -> Figure:
    return {
        "name": name,
        **_places(points),
        "mode": "markers",
        "marker": marker,
        "hoverinfo": "name",
    }


def _places(points: Array) -> Figure:
    x, y = np.where(np.isnan(points), None, points.round(4)).T.tolist()  # type: ignore[call-overload]
    return {"x": x, "y": y}
