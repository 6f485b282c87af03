"""Replays in the form that the page's player reads."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from teamlens.runs.replays import Replay

_MOST_ITEMS = 160_000
"""Stamps and scores in all of a page's replays, at about 20 bytes each."""


def player_data(replays: Mapping[str, Replay]) -> dict[str, Any] | None:
    if not replays:
        return None
    first = next(iter(replays.values()))
    artwork = first.artwork
    return {
        "stepsPerSecond": artwork.steps_per_second,
        "size": artwork.backdrop.size,
        "backdrop": _data_uri(artwork.backdrop),
        "sprites": [_data_uri(image) for image in artwork.sprites.values()],
        "agents": [
            {"name": name, "colour": artwork.agent_colours[name]} for name in first.spec.names
        ],
        "replays": [
            _episode(label, replay, _MOST_ITEMS // len(replays))
            for label, replay in replays.items()
        ],
    }


def _episode(label: str, replay: Replay, most_items: int) -> dict[str, Any]:
    sprites = {name: index for index, name in enumerate(replay.artwork.sprites)}
    sizes = np.cumsum([len(frame) + len(replay.spec.agents) / 4 for frame in replay.frames])
    kept = int(np.searchsorted(sizes, most_items, "right"))
    return {
        "label": label,
        "episode": replay.episode,
        "outcome": replay.outcome if kept == len(replay.frames) else None,
        "returns": replay.returns[:kept].round(2).tolist(),
        "frames": [
            [
                [sprites[s.sprite], round(s.x), round(s.y), round(s.angle), round(s.opacity, 2)]
                for s in frame
            ]
            for frame in replay.frames[:kept]
        ],
    }


def _data_uri(image: Image.Image) -> str:
    png = io.BytesIO()
    image.save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
