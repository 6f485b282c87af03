"""JSON objects that carry a checksum of their values, whatever their spacing and line ends."""

import json
import zlib
from typing import Any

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
