"""Saved files. JSON carries a checksum of its values, whatever its spacing and line ends."""

import json
import zlib
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from teamlens.core.errors import TeamlensError
from teamlens.core.files import write_file
from teamlens.runs.manifest import FORMAT

_KEY = "checksum"


def sealed(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {_KEY: _checksum(fields)}


def unsealed(fields: dict[str, Any], is_required: bool = False) -> dict[str, Any]:
    """Raises ValueError for altered values. Who edits a file on purpose deletes its checksum."""
    rest = {key: value for key, value in fields.items() if key != _KEY}
    if (is_required or _KEY in fields) and fields.get(_KEY) != _checksum(rest):
        raise ValueError("its checksum does not match")
    return rest


def json_object(content: bytes) -> dict[str, Any]:
    """Raises ValueError unless it is a whole JSON object."""
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError("it is cut short or not a JSON object")
    return fields


def _checksum(fields: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"


def write_record(file: Path, fields: dict[str, Any]) -> None:
    write_file(file, to_json(sealed(fields), indent=1))


def read_record(file: Path) -> dict[str, Any]:
    """Of a run, a study or a search. Raises ValueError, with the cause, if it is damaged."""
    fields = json_object(read_saved(file))
    if isinstance(number := fields.get("format"), int) and number > FORMAT:
        raise TeamlensError(
            f"{file} was written by a newer teamlens (format {number}; this version reads up to "
            f"{FORMAT}). Upgrade teamlens to open it."
        )
    return unsealed(fields)


def read_saved(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        raise damaged(file, "it is missing") from None
    except OSError as error:
        raise TeamlensError(f"Cannot read {file}: {error.strerror}.") from None


def damaged(file: Path, cause: str) -> TeamlensError:
    return TeamlensError(
        f"{file} is damaged: {cause}. Nothing was changed; restore it from a copy, or train again."
    )
