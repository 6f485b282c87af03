"""Smooth-edged shapes for artwork, on top of Pillow."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

Point = tuple[float, float]
Colour = str


class Sketch:
    """Drawn large and shrunk at the end. Coordinates count from `origin`, by default the centre."""

    def __init__(
        self, width: int, height: int, origin: Point | None = None, detail: int = 4
    ) -> None:
        self._detail = detail
        self._origin = origin or (width / 2, height / 2)
        self._image = Image.new("RGBA", (width * detail, height * detail))
        self._draw = ImageDraw.Draw(self._image)

    def oval(self, centre: Point, radius_x: float, radius_y: float, colour: Colour) -> None:
        self._draw.ellipse(self._around(centre, radius_x, radius_y), colour)

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        self.oval(centre, radius, radius, colour)

    def box(self, corner: Point, opposite: Point, colour: Colour, rounding: float = 0) -> None:
        self._draw.rounded_rectangle(
            self._placed([corner, opposite]), rounding * self._detail, colour
        )

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        self._draw.polygon(self._placed(points), colour)

    def line(self, points: Sequence[Point], width: float, colour: Colour) -> None:
        self._draw.line(self._placed(points), colour, round(width * self._detail), "curve")
        for end in (points[0], points[-1]):
            self.disc(end, width / 2, colour)

    def arc(
        self, centre: Point, radius: float, degrees: Point, width: float, colour: Colour
    ) -> None:
        """`degrees` run clockwise from three o'clock."""
        box = self._around(centre, radius, radius)
        self._draw.arc(box, *degrees, colour, round(width * self._detail))

    def finish(self) -> Image.Image:
        return self._image.reduce(self._detail)

    def _around(self, centre: Point, radius_x: float, radius_y: float) -> list[Point]:
        x, y = centre
        return self._placed([(x - radius_x, y - radius_y), (x + radius_x, y + radius_y)])

    def _placed(self, points: Sequence[Point]) -> list[Point]:
        left, top = self._origin
        return [((left + x) * self._detail, (top + y) * self._detail) for x, y in points]
