"""Users' own classes and functions, named as `module:name` or `file.py:name`."""

import re
import sys
import zlib
from functools import partial
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from teamlens.core.errors import TeamlensError

_files_run: dict[str, tuple[Path, bytes]] = {}


def names_code(text: str) -> bool:
    """Whether `text` has that form, and is not a path."""
    return bool(re.fullmatch(r"(.+\.py|[\w.]{2,}):[\w.]+", text)) and not Path(text).exists()


def file_named(text: str) -> tuple[Path, bytes] | None:
    """The file and what it holds now; None for a module."""
    source, _, name = text.rpartition(":")
    try:
        return (
            (Path(source).resolve(), Path(source).read_bytes()) if source.endswith(".py") else None
        )
    except OSError as error:
        raise TeamlensError(f"Cannot load {name!r} from {source}: {error.strerror}.") from None


def import_named(text: str, file: tuple[Path, bytes] | None = None) -> Any:
    """Given the `file` as it was, a later edit of it changes nothing."""
    source, _, name = text.rpartition(":")
    try:
        if file := file or file_named(text):
            return attrgetter(name)(run_file(*file))
        _search_too(Path.cwd())
        return resolve_name(text)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise TeamlensError(f"Cannot load {name!r} from {source}: {error}.") from error


def name_for(code: Any) -> str:
    """What a run records. It holds no absolute path."""
    if isinstance(code, str):
        source, _, name = code.rpartition(":")
        return f"{Path(source).name}:{name}" if Path(source).is_absolute() else code
    while isinstance(code, partial):
        code = code.func
    named = code if hasattr(code, "__name__") else type(code)
    return f"{named.__module__ or '__main__'}:{named.__name__}"


def check_complete(kind: type) -> None:
    if missing := getattr(kind, "__abstractmethods__", ()):
        raise TeamlensError(f"{kind.__name__} lacks {', '.join(sorted(missing))}.")


def files_behind(pickled: bytes) -> list[tuple[Path, bytes]]:
    """Another process must `run_file` these before it can unpickle what they define."""
    return [file for name, file in _files_run.items() if name.encode() in pickled]


def run_file(path: Path, content: bytes) -> ModuleType:
    # The name follows the contents, so an edited file is run again. Numba's cache looks it up.
    name = f"teamlens_user_{zlib.crc32(bytes(path) + content):08x}"
    if name not in sys.modules:
        _search_too(path.parent)
        sys.modules[name] = module = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(content, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        _files_run[name] = path, content
    return sys.modules[name]


def _search_too(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
