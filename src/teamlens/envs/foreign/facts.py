"""The `spec.` keys: what cannot be read off an environment's spaces."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import Field

from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.settings import Settings, parse_settings, plain_key

_Seats = Annotated[int, Field(ge=1, le=10**4)]
_WORDS = {"true": True, "false": False, "none": None}


class Facts(Settings):
    """What you can tell us about a PettingZoo or Gymnasium environment."""

    teams: Any = Field(
        None,
        description="Who plays together: `red:a,b;blue:c` (names may hold `*`), `all` or `each`.",
    )
    roles: Any = Field(
        None, description="In the form of `teams`. `auto` is the name without its number."
    )
    noop: Any = Field(
        None, description="The action that does nothing, or a table of them by agent."
    )
    layout: Any = Field(None, description="Where the observation describes whom; `none` for flat.")
    outcomes: Any = Field(
        None, description="The values that the last `info['outcome']` can take, such as `won,lost`."
    )
    time_limit: int | None = Field(
        None, ge=1, le=10**9, description="Episodes are cut off after this many steps or turns."
    )
    timeout: float = Field(
        30, gt=0, le=10**6, description="Seconds without an answer that count as a hang."
    )
    image_size: int = Field(
        96, ge=4, le=10**4, description="Images are scaled down until no side is longer."
    )
    state: bool | None = Field(
        None, description="Whether `mappo` and `qmix` get `state()`. `auto`: if it works."
    )
    seats: _Seats | dict[str, _Seats] | None = Field(
        None, description="Where names are not declared: the most agents of a role in play at once."
    )
    step_cost: float | None = Field(
        None, gt=0, description="Seconds per step, which set the default lanes. `auto` measures."
    )


def parse_facts(values: Mapping[str, Any]) -> Facts:
    named = {
        ".".join([plain_key(key.split(".")[0]), *key.split(".")[1:]]): v
        for key, v in values.items()
    }
    return parse_settings(Facts, nested(named), "spec.")


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys as tables, and text as what it spells."""
    tables: dict[str, Any] = {}
    whole = {key: literal(value) for key, value in values.items() if "." not in key}
    for key, value in values.items():
        if "." in key:
            first, rest = key.split(".", 1)
            tables.setdefault(first, {})[rest] = value
    return whole | {key: nested(table) for key, table in tables.items()}


def literal(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lower() in _WORDS:
        return _WORDS[value.lower()]
    with suppress(ValueError):
        return json.loads(value)
    if value.startswith(("{", "[")):
        with suppress(ValueError):
            return tomllib.loads(f"value = {value}")["value"]
    return value


def listed(value: Any) -> list[str]:
    words = value if isinstance(value, list | tuple) else str(value).split(",")
    return [str(word).strip() for word in words if str(word).strip()]


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if name == pattern or fnmatchcase(name, pattern)]


def groups_of(key: str, value: Any, names: Sequence[str], usual: str) -> dict[str, str]:
    """Each agent's group. `usual` names the group of `all`, and unnamed ones."""
    if str(value).lower() in ("all", "each"):
        return {name: usual if value.lower() == "all" else name for name in names}
    table = _as_table(value, usual)
    is_by_agent = all(matching(each, names) for each in table) and not all(
        matching(pattern, names) for patterns in table.values() for pattern in listed(patterns)
    )
    if is_by_agent and all(isinstance(group, str | int) for group in table.values()):
        pairs = [(str(group), pattern) for pattern, group in table.items()]
    else:
        pairs = [(group, pattern) for group, each in table.items() for pattern in listed(each)]
    groups: dict[str, str] = {}
    for group, pattern in pairs:
        if not matching(pattern, names):
            raise TeamlensError(f"In spec.{key}: {unknown('agent', pattern, names)}")
        for name in matching(pattern, names):
            if groups.setdefault(name, group) != group:
                raise TeamlensError(f"spec.{key} puts {name} in both {groups[name]} and {group}.")
    if missing := [name for name in names if name not in groups]:
        raise TeamlensError(f"spec.{key} leaves out {', '.join(missing)}.")
    return groups


def _as_table(value: Any, usual: str) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(key): each for key, each in value.items()}
    table: dict[str, Any] = {}
    parts = value if isinstance(value, list | tuple) else str(value).strip(" ;").split(";")
    for index, part in enumerate(parts):
        name, members = f"{usual}_{index}", part
        if isinstance(part, str) and ":" in part:
            name, members = part.split(":", 1)
        table.setdefault(name.strip(), []).extend(listed(members))
    return table
