"""Files: bounded reads, writes that happen whole or not at all, and those that a run copies."""

import io
import os
import secrets
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from teamlens.core.errors import TeamlensError

PARTIAL_FILES = ".*.partial"
_RENAMES_ON_WINDOWS = 40


class Input(NamedTuple):
    content: bytes
    ending: str

    def place(self, key: str) -> str:
        """In a run's folder. The name holds a checksum, which ties the run to the content."""
        return f"inputs/{key}-{zlib.crc32(self.content):08x}{self.ending.lower()}"


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. `Path.expanduser` fails on a name such as `~prices.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_text(path: Path, what: str, most_bytes: int) -> str:
    """`what` is the kind of file, such as "map". A pipe has no size, so the bytes are counted."""
    try:
        with user_path(path).open("rb") as file:
            content = file.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise TeamlensError(f"{path} is too large: a {what} has at most {most_bytes:,} bytes.")
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise TeamlensError(f"{path} is not UTF-8 text. Save the {what} as UTF-8.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise TeamlensError(f"Cannot read the {what} {str(path)[:500]}: {cause}.") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TeamlensError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` once it is safely on disk."""
    partial = path.parent / f".{path.name}.{secrets.token_hex(4)}.partial"
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            _rename(partial, path)
    finally:
        with suppress(OSError):
            partial.unlink()


def _rename(source: Path, target: Path) -> None:
    """Windows refuses while someone reads the target, which is soon over."""
    for _ in range(_RENAMES_ON_WINDOWS * (os.name == "nt")):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.05)
    source.replace(target)


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
