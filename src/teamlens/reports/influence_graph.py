"""The geometry of the influence graph: agents on a ring, and an arrow per detected influence."""

import math
from typing import Any

from teamlens.analysis.findings import Finding

_MOST_ARROWS, _MOST_QUIET_AGENTS = 12, 8
_RING, _NODE = 105, 15


def influence_graph(finding: Finding) -> dict[str, Any]:
    detected = [part for part in finding.parts if part.verdict == "detected"]
    shown = sorted(detected, key=lambda part: -part.effect)[:_MOST_ARROWS]
    everyone = list(
        dict.fromkeys(part.extras[end] for end in ("sender", "receiver") for part in finding.parts)
    )
    involved = {part.extras[end] for part in shown for end in ("sender", "receiver")}
    names = [name for name in everyone if name in involved or len(everyone) <= _MOST_QUIET_AGENTS]
    places = {
        name: _RING * complex(math.cos(angle), math.sin(angle))
        for index, name in enumerate(names)
        for angle in [2 * math.pi * (index - 0.5) / len(names) - math.pi / 2]
    }
    arrows = []
    for part in shown:
        start, end = places[part.extras["sender"]], places[part.extras["receiver"]]
        # Each arrow bows to its own left, so that opposite ones stay apart.
        bend = (start + end) / 2 + (end - start) * -0.14j
        start += (bend - start) / abs(bend - start) * (_NODE + 3)
        end += (bend - end) / abs(bend - end) * (_NODE + 12)
        path = "M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}".format(
            *(x for z in (start, bend, end) for x in (z.real, z.imag))
        )
        arrows.append({"path": path, "width": 1 + 4 * part.effect / shown[0].effect, "part": part})
    nodes = [{"name": name, "x": round(z.real), "y": round(z.imag)} for name, z in places.items()]
    return {
        "nodes": nodes,
        "arrows": arrows,
        "radius": _NODE,
        "strongest": shown,
        "detected": len(detected),
    }
