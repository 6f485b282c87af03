"""The drawing capability: a backdrop, a set of sprites, and where to stamp them at each step."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

from PIL import Image


class Stamp(NamedTuple):
    sprite: str
    x: float
    y: float
    """The sprite's centre, in pixels of the backdrop."""
    angle: float = 0.0
    """Degrees clockwise."""
    opacity: float = 1.0


class Film(Mapping[str, Image.Image]):
    """Sprites that are whole pictures. They stay compressed, since a replay has hundreds."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._names: dict[bytes, str] = {}

    def add(self, webp: bytes) -> str:
        name = self._names.setdefault(webp, str(len(self._names)))
        self.files[name] = webp
        return name

    def __getitem__(self, name: str) -> Image.Image:
        return Image.open(io.BytesIO(self.files[name])).convert("RGBA")

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


@dataclass(frozen=True)
class Artwork:
    backdrop: Image.Image
    sprites: Mapping[str, Image.Image]
    """RGBA, at the backdrop's scale."""
    steps_per_second: int
    agent_colours: Mapping[str, str]
    """The colour, as `#rrggbb`, that marks each agent."""


class Artist(Protocol):
    @property
    def artwork(self) -> Artwork:
        """Complete once the last `stamps` has been called."""

    def stamps(self) -> list[Stamp]:
        """The lane as it is now, back to front. Call once after the reset and after each step."""


class Painter:
    """Turns stamps into pictures, `scale` times the size of the backdrop."""

    def __init__(self, artwork: Artwork, scale: float = 1.0) -> None:
        self._artwork = artwork
        self._scale = scale
        self._backdrop = self._resized(artwork.backdrop.convert("RGB"))
        self._posed = lru_cache(maxsize=1 if isinstance(artwork.sprites, Film) else 4096)(
            self._pose
        )

    def paint(self, stamps: Iterable[Stamp]) -> Image.Image:
        picture = self._backdrop.copy()
        for stamp in stamps:
            sprite = self._posed(stamp.sprite, round(stamp.angle) % 360, round(stamp.opacity, 2))
            left = round(stamp.x * self._scale - sprite.width / 2)
            top = round(stamp.y * self._scale - sprite.height / 2)
            picture.paste(sprite, (left, top), sprite)
        return picture

    def _pose(self, name: str, angle: int, opacity: float) -> Image.Image:
        upright = self._artwork.sprites[name]
        sprite = self._resized(upright.rotate(-angle, Image.Resampling.BICUBIC, expand=True))
        sprite.putalpha(sprite.getchannel("A").point(lambda alpha: round(alpha * opacity)))
        return sprite

    def _resized(self, image: Image.Image) -> Image.Image:
        width, height = (max(1, round(side * self._scale)) for side in image.size)
        return image.resize((width, height), Image.Resampling.LANCZOS)
