"""Files: writes that happen whole or not at all, and those that a run keeps a copy of."""

import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from teamlens.core.errors import TeamlensError

PARTIAL_FILES = ".*.partial"


class Input(NamedTuple):
    content: bytes
    ending: str

    def place(self, key: str) -> str:
        """In a run's folder. The name holds a checksum, which ties the run to the content."""
        return f"inputs/{key}-{zlib.crc32(self.content):08x}{self.ending.lower()}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` once it is safely on disk."""
    partial = path.parent / f".{path.name}.{secrets.token_hex(4)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise TeamlensError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
