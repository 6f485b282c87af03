"""Names for new files and folders."""

import re
from datetime import datetime
from itertools import count
from pathlib import Path

from teamlens.core.files import writing

_LONGEST_NAME = 100


def slug(text: str) -> str:
    """Safe as a file's name on any system, and in a shell."""
    return re.sub(r"[^\w.=-]+", "-", text).strip("-_.")[:_LONGEST_NAME] or "run"


def fresh_path(subject: str) -> Path:
    stem = f"{slug(subject.split('/')[-1])}-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (Path("runs", f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    return next(path for path in paths if _claim(path))


def _claim(path: Path) -> bool:
    with writing(path.parent):
        path.parent.mkdir(exist_ok=True)
        try:
            path.mkdir()
        except FileExistsError:
            return False
    return True
