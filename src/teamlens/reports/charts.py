"""The look that all charts share, as Plotly figure dictionaries."""

import html
from typing import Any

Figure = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
GREYS = ("#a3a9b3", "#565e6c", "#262b34")
LIGHT_TO_DARK = [[0, "#f7fafc"], [0.35, "#9ecae1"], [0.7, "#2171b5"], [1, "#08306b"]]
_MOST_LEGEND_ENTRIES = 12


def escape(name: str) -> str:
    """Plotly reads tags in labels, so users' names pass through here. It knows no `&quot;`."""
    return html.escape(name, quote=False)


def figure(traces: list[Figure], x_title: str = "", y_title: str = "", **layout: Any) -> Figure:
    axis = {
        "gridcolor": "#e9ebef",
        "zerolinecolor": "#c9cdd4",
        "automargin": True,
        "fixedrange": True,
    }
    entries = sum("name" in trace and trace.get("showlegend", True) for trace in traces)
    return {
        "data": traces,
        "layout": {
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#343a46"},
            "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
            "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
            "showlegend": 0 < entries <= _MOST_LEGEND_ENTRIES,
            **layout,
            "xaxis": {**axis, "title": {"text": x_title, "standoff": 8}, **layout.get("xaxis", {})},
            "yaxis": {**axis, "title": {"text": y_title, "standoff": 8}, **layout.get("yaxis", {})},
        },
    }


def rows_layout(count: int, row_height: int = 30) -> Figure:
    """For a chart with one labelled row per item, first at the top."""
    return {
        "height": 90 + row_height * count,
        "yaxis": {"type": "category", "autorange": "reversed"},
    }
