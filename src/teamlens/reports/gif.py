"""A replay as an animated GIF, with a scoreboard under it."""

import io
from collections.abc import Iterator

from PIL import Image, ImageDraw, ImageFont

from teamlens.core.arrays import Array
from teamlens.core.drawing import Painter
from teamlens.runs.replays import Replay

_WIDTH = 640
_BOARD_HEIGHT = 26
_BOARD, _TEXT = "#14171f", "#e8eaf0"
_MOST_AGENTS_LISTED, _MARGIN, _ROOM = 5, 12, _WIDTH - 80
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


def _label(name: str, total: float) -> str:
    return f"{name}  {total:.4g}"


class _Frames:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._painter = Painter(replay.artwork, _WIDTH / replay.artwork.backdrop.width)
        self._font = ImageFont.load_default(13)
        spec, colours = replay.spec, replay.artwork.agent_colours
        agents = [(n, replay.returns[:, seat], colours[n]) for seat, n in enumerate(spec.names)]
        teams = [(t, replay.returns[:, own].sum(axis=1), _TEXT) for t, own in spec.teams.items()]
        fits = len(agents) <= _MOST_AGENTS_LISTED and len(agents) * self._widest(agents) <= _ROOM
        self._entries = agents if fits else teams
        self._pitch = self._widest(self._entries)

    def _widest(self, entries: list[tuple[str, Array, str]]) -> float:
        labels = {_label(name, total) for name, totals, _ in entries for total in totals}
        return 2 * _MARGIN + max(map(self._font.getlength, labels))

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
        replay = self._replay
        for index, (name, totals, colour) in enumerate(self._entries):
            x = _MARGIN + self._pitch * index
            draw.ellipse((x, y - 4, x + 8, y + 4), colour)
            draw.text((x + 14, y), _label(name, totals[step]), _TEXT, self._font, "lm")
        ended = step == len(replay.frames) - 1 and replay.outcome
        draw.text((_WIDTH - _MARGIN, y), ended or f"step {step}", _TEXT, self._font, "rm")
