"""Users' own classes and functions, named as `module:name` or `file.py:name`."""

import re
import sys
import zlib
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from teamlens.core.errors import TeamlensError


def names_code(text: str) -> bool:
    """Whether `text` has that form, and is not a path."""
    return bool(re.fullmatch(r"(.+\.py|[\w.]{2,}):[\w.]+", text)) and not Path(text).exists()


def import_named(text: str) -> Any:
    source, _, name = text.rpartition(":")
    try:
        if source.endswith(".py"):
            return attrgetter(name)(_run_file(Path(source).resolve()))
        _search_too(Path.cwd())
        return resolve_name(text)
    except (ImportError, FileNotFoundError, AttributeError, SyntaxError) as error:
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


def _run_file(path: Path) -> ModuleType:
    # The name follows the contents, so an edited file is run again. Numba's cache looks it up.
    name = f"teamlens_user_{zlib.crc32(bytes(path) + path.read_bytes()):08x}"
    if name not in sys.modules:
        found = spec_from_file_location(name, path)
        assert found and found.loader
        _search_too(path.parent)
        sys.modules[name] = module = module_from_spec(found)
        try:
            found.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _search_too(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
