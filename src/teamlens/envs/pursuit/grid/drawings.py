"""Reads a map from a Moving AI `.map` file or a plain text drawing, into one tidy drawing."""

import re
from itertools import dropwhile
from operator import not_
from pathlib import Path
from textwrap import dedent

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.files import read_text

GROUND, WALL, EXIT, SAMURAI, ASSASSIN = ".#ESA"
MOST_CELLS = 2**21
_MOST_BYTES, _MOST_LINES = 8 * MOST_CELLS, 2**16
_DRAWN = dict.fromkeys("#@X█", WALL) | {" ": GROUND} | {sign: sign for sign in ".ESA"}
_MOVING_AI = dict.fromkeys(".GS", GROUND) | dict.fromkeys("@OTW", WALL) | {EXIT: EXIT}
_SEPARATORS = re.compile(r"[\s,;]")
_QUOTES = re.compile(r"[\"`]")
_CELL_ENDS = re.compile(r"[\t,;]")
_HEADER = re.compile(r"(HEIGHT|WIDTH)[\s,;:=]+(\d+)[\s,;]*")

Lines = list[tuple[int, str]]
"""Each with its number in the file."""


def tidy_drawing(given: str) -> str:
    """From a file's path, or from a drawing itself, which has a line break in it. Ground that is
    cut off from the largest region becomes wall."""
    name = "env.map" if "\n" in given else given
    text = given if "\n" in given else read_text(Path(given), "map", _MOST_BYTES)
    written = text.splitlines() or [""]
    if len(text) > _MOST_BYTES or max(len(written), *map(len, written[:_MOST_LINES])) > _MOST_LINES:
        raise _too_large(name)
    every = [(number, _QUOTES.sub("", line).upper()) for number, line in enumerate(written, 1)]
    lines = [(number, line.rstrip()) for number, line in every if _SEPARATORS.sub("", line)]
    words = [_SEPARATORS.sub("", line) for _, line in lines]
    if "MAP" in words and any(_HEADER.fullmatch(line.strip()) for _, line in lines):
        grid = _moving_ai(name, lines, len(words) - words[::-1].index("MAP"))
    else:
        lines = list(dropwhile(lambda each: _is_title(each[1]), lines)) or lines
        has_dots = any(GROUND in line for _, line in lines)
        rows = _without_separators(name, lines) if has_dots else _spaced_rows(name, lines, every)
        grid = _grid(name, rows, _DRAWN)
    return "".join("".join(row) + "\n" for row in _largest_region(name, grid).tolist())


def signs_of(drawing: str) -> Array:
    rows = drawing.split()
    return np.array(rows).view("U1").reshape(len(rows), -1)


def _too_large(name: str) -> TeamlensError:
    return TeamlensError(
        f"{name} is too large: a map has at most {MOST_CELLS:,} cells, in {_MOST_LINES:,} lines "
        "of as many characters."
    )


def _moving_ai(name: str, lines: Lines, first_row: int) -> Array:
    grid = _grid(name, _without_separators(name, lines[first_row:]), _MOVING_AI)
    for number, line in lines[:first_row]:
        if stated := _HEADER.fullmatch(line.strip()):
            found = grid.shape[stated[1] == "WIDTH"]
            if float(stated[2]) != found:
                raise TeamlensError(
                    f"{name}, line {number}, gives a {stated[1].lower()} of {stated[2][:20]}, and "
                    f"the map's is {found}."
                )
    return grid


def _spaced_rows(name: str, lines: Lines, every: Lines) -> Lines:
    """Without dots, spaces are the ground, so only a wall can show where a row begins."""
    rows = dedent("\n".join(line for _, line in lines)).splitlines()
    numbered = [(number, row) for (number, _), row in zip(lines, rows, strict=True)]
    inside = every[lines[0][0] : lines[-1][0]] if lines else []
    for number, row in sorted([*numbered, *(each for each in inside if each[1].isspace())]):
        if row.startswith(" "):
            raise TeamlensError(
                f"{name}, line {number}, begins with a space, which could be ground or an indent. "
                "Draw ground as '.'."
            )
    if any(" " in row for row in rows) and not any(row[1::2].strip() for row in rows):
        raise TeamlensError(
            f"In {name}, the spaces could be ground or gaps between cells. Draw ground as '.'."
        )
    return numbered


def _is_title(line: str) -> bool:
    """Words, perhaps as a comment. A row with a slip in it still has its walls or its ground."""
    text = line.strip().removeprefix("# ").removesuffix(".")
    strange = sum(sign.isalnum() and sign not in _DRAWN for sign in text)
    return strange > 1 and text.count("X") < 2 and not set(text) & set(".#@█")


def _without_separators(name: str, lines: Lines) -> Lines:
    """Empty columns around a sheet's map are fine. Empty cells within it would shift a row."""
    cells = [(number, _CELL_ENDS.split(line.strip(" ").rstrip(",;"))) for number, line in lines]
    margin = min(len(row) - len(list(dropwhile(not_, row))) for _, row in cells) if cells else 0
    for number, row in cells:
        if not all(each.strip() for each in row[margin:]):
            raise TeamlensError(f"{name}, line {number}, has an empty cell. Draw ground as '.'.")
    return [(number, _SEPARATORS.sub("", line)) for number, line in lines]


def _grid(name: str, rows: Lines, meanings: dict[str, str]) -> Array:
    if not rows:
        raise TeamlensError(f"{name} holds no map.")
    (first_number, first), table = rows[0], str.maketrans(meanings)
    if len(rows) * len(first) > MOST_CELLS:
        raise _too_large(name)
    for number, row in rows:
        if strange := set(row) - set(meanings):
            known = " ".join(sign for sign in meanings if sign != " ")
            raise TeamlensError(
                f"{name}, line {number}, holds {min(strange, key=row.index)!r}. Its signs may be: "
                f"{known}"
            )
        if len(row) != len(first):
            raise TeamlensError(
                f"{name} is ragged: line {number} has {len(row)} cells, and line {first_number} "
                f"has {len(first)}."
            )
    return signs_of(" ".join(row.translate(table) for _, row in rows))


def _largest_region(name: str, grid: Array) -> Array:
    from scipy.ndimage import label

    regions, count = label(grid != WALL)
    if count == 0:
        raise TeamlensError(f"{name} has no ground.")
    outside = regions != 1 + np.bincount(regions.ravel())[1:].argmax()
    for sign, what in ((EXIT, "exit"), (SAMURAI, "start"), (ASSASSIN, "start")):
        for row, column in np.argwhere(outside & (grid == sign))[:1]:
            raise TeamlensError(
                f"The {what} in row {row + 1}, column {column + 1} of {name} is unreachable: walls "
                "cut it off from most of the map."
            )
    return np.where(outside, WALL, grid)
