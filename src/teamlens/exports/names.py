"""Makes names for files and inputs out of users' text."""

import re
from collections.abc import Iterable
from itertools import count
from unicodedata import normalize

from teamlens.runs.naming import slug

_MOST_BYTES = 200
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
"""Windows keeps these for itself, with any ending."""


def file_stem(text: str) -> str:
    stem = slug(text).encode()[:_MOST_BYTES].decode(errors="ignore")
    return f"_{stem}" if _DEVICE.match(stem) else stem


def distinct(names: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """Later namesakes get a number. Case does not tell names apart, as on many disks."""
    taken, chosen = {*map(_folded, reserved)}, []
    for name in names:
        variants = (f"{name}-{number}" if number > 1 else name for number in count(1))
        chosen.append(next(each for each in variants if _folded(each) not in taken))
        taken.add(_folded(chosen[-1]))
    return chosen


def _folded(name: str) -> str:
    return normalize("NFKC", name).casefold()
