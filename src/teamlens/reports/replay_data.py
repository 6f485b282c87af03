"""Replays in the form that the page's player reads."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from teamlens.core.drawing import Film
from teamlens.runs.replays import Replay

_MOST_BYTES = 3_200_000
"""For all of a page's replays."""
_STAMP_BYTES, _SCORE_BYTES = 20, 5


def player_data(replays: Mapping[str, Replay]) -> dict[str, Any] | None:
    if not replays:
        return None
    first = next(iter(replays.values()))
    artwork, episodes = first.artwork, []
    is_filmed = isinstance(artwork.sprites, Film)
    sprites = [] if is_filmed else [_data_uri(image) for image in artwork.sprites.values()]
    for label, replay in replays.items():
        kept, offset = _frames_that_fit(replay, len(replays)), len(sprites) * is_filmed
        episodes.append(_episode(label, replay, kept, offset))
        if isinstance(film := replay.artwork.sprites, Film):
            shown = {stamp.sprite for frame in replay.frames[:kept] for stamp in frame}
            sprites += [_uri("webp", file) for name, file in film.files.items() if name in shown]
    return {
        "stepsPerSecond": artwork.steps_per_second,
        "size": artwork.backdrop.size,
        "backdrop": _data_uri(artwork.backdrop),
        "sprites": sprites,
        "agents": [
            {"name": name, "colour": artwork.agent_colours[name]} for name in first.spec.names
        ],
        "replays": episodes,
    }


def _frames_that_fit(replay: Replay, replays: int) -> int:
    film = replay.artwork.sprites
    unsent = dict(film.files) if isinstance(film, Film) else {}
    sizes = [
        _SCORE_BYTES * len(replay.spec.agents)
        + sum(_STAMP_BYTES + len(unsent.pop(stamp.sprite, b"")) * 4 // 3 for stamp in frame)
        for frame in replay.frames
    ]
    return max(1, int(np.searchsorted(np.cumsum(sizes), _MOST_BYTES / replays, "right")))


def _episode(label: str, replay: Replay, kept: int, first_sprite: int) -> dict[str, Any]:
    sprites = {name: index for index, name in enumerate(replay.artwork.sprites, first_sprite)}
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
    return _uri("png", png.getvalue())


def _uri(kind: str, file: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file).decode()}"
