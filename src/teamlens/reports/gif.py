"""A replay as an animated GIF, with a scoreboard under it."""

import io
from collections.abc import Iterator

from PIL import Image, ImageDraw, ImageFont

from teamlens.core.drawing import Painter
from teamlens.runs.replays import Replay

_WIDTH = 640
_BOARD_HEIGHT = 26
_BOARD, _TEXT = "#14171f", "#e8eaf0"
_MOST_AGENTS_LISTED = 5
_PALETTE_SAMPLES = 12
_BACKDROP_COLOURS = 96
_LAST_FRAME_MILLISECONDS = 2000


def replay_gif(replay: Replay) -> bytes:
    frames = _Frames(replay)
    palette = frames.common_palette()

    # With one palette for all frames, each needs to hold only what changed.
    def indexed() -> Iterator[Image.Image]:
        for step in range(len(replay.frames)):
            yield frames.picture(step).quantize(palette=palette, dither=Image.Dither.NONE)

    pictures, gif = indexed(), io.BytesIO()
    durations = [round(1000 / replay.artwork.steps_per_second)] * (len(replay.frames) - 1)
    next(pictures).save(
        gif,
        "GIF",
        save_all=True,
        append_images=pictures,
        duration=[*durations, _LAST_FRAME_MILLISECONDS],
        loop=0,
    )
    return gif.getvalue()


class _Frames:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._painter = Painter(replay.artwork, _WIDTH / replay.artwork.backdrop.width)
        self._font = ImageFont.load_default(13)

    def picture(self, step: int) -> Image.Image:
        scene = self._painter.paint(self._replay.frames[step])
        picture = Image.new("RGB", (scene.width, scene.height + _BOARD_HEIGHT), _BOARD)
        picture.paste(scene)
        self._write_board(ImageDraw.Draw(picture), step, scene.height + _BOARD_HEIGHT // 2)
        return picture

    def common_palette(self) -> Image.Image:
        count = len(self._replay.frames)
        samples = [
            self.picture(step) for step in range(count - 1, -1, -(count // _PALETTE_SAMPLES + 1))
        ]
        sheet = Image.new("RGB", (_WIDTH, sum(sample.height for sample in samples)))
        for index, sample in enumerate(samples):
            sheet.paste(sample, (0, index * sample.height))
        # One method keeps the backdrop's close shades apart; the other keeps rare, bright colours.
        frequent = samples[0].quantize(_BACKDROP_COLOURS, Image.Quantize.MEDIANCUT)
        varied = sheet.quantize(255 - _BACKDROP_COLOURS, Image.Quantize.MAXCOVERAGE)
        varied.putpalette([*(frequent.getpalette() or ()), *(varied.getpalette() or ())])
        return varied

    def _write_board(self, draw: ImageDraw.ImageDraw, step: int, y: int) -> None:
        replay, returns = self._replay, self._replay.returns[step]
        if len(replay.spec.agents) <= _MOST_AGENTS_LISTED:
            colours = replay.artwork.agent_colours
            entries = [
                (name, total, colours[name])
                for name, total in zip(replay.spec.names, returns, strict=True)
            ]
        else:
            entries = [
                (team, returns[seats].sum(), _TEXT) for team, seats in replay.spec.teams.items()
            ]
        for index, (name, total, colour) in enumerate(entries):
            x = 12 + 108 * index
            draw.ellipse((x, y - 4, x + 8, y + 4), colour)
            draw.text((x + 14, y), f"{name}  {total:.4g}", _TEXT, self._font, "lm")
        ended = step == len(replay.frames) - 1 and replay.outcome
        draw.text((_WIDTH - 12, y), ended or f"step {step}", _TEXT, self._font, "rm")
