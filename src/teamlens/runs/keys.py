"""Dotted setting keys such as `env.spawn_delay`, from a TOML file and from the caller."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.files import read_text
from teamlens.core.settings import plain_key

Sections = dict[str, dict[str, Any]]
TRAINING = ("env", "algo", "spec")
_MOST_BYTES, _MOST_KEYS, _MOST_PARTS = 4_000_000, 1000, 100
_KEY_PART = r"""\.[ \t]*(?:[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*"""
_ENDLESS_KEY = re.compile(f"(?:{_KEY_PART}){{{_MOST_PARTS}}}")


def gather_keys(
    settings: Mapping[str, Any] | None,
    sections: Collection[str],
    config: str | PathLike[str] | None = None,
) -> Sections:
    """Sort values by section, such as `env`. `settings` win over the `config` file."""
    gathered: Sections = {section: {} for section in sections}
    for source in (_read_toml(Path(config)) if config else {}, settings or {}):
        given: dict[str, Any] = {}
        for count, (key, value) in enumerate(_dotted(source)):
            if count == _MOST_KEYS:
                raise TeamlensError(f"There are more than {_MOST_KEYS:,} settings.")
            first = given.setdefault(plain_key(key), value)
            if first is not value and first != value:
                raise TeamlensError(f"{plain_key(key)} is given twice, as {first} and as {value}.")
            section, dot, name = key.partition(".")
            section = plain_key(section)
            if not dot and section.removesuffix("s") in ("env", "algo", "seed", "step", "second"):
                raise TeamlensError(
                    f"{key!r} is no setting. Give it on the command line, or for `teamlens study` "
                    "in the table [study]."
                )
            if not dot:
                full_keys = " or ".join(
                    f"{section}.{key}" for section in sections if section in ("env", "algo")
                )
                raise TeamlensError(f"The setting {key!r} needs a section: write {full_keys}.")
            if section == "algo" and section not in gathered:
                raise TeamlensError(f"{key} is for training. Only env. keys apply here.")
            if section in ("study", "grid") and section not in gathered:
                raise TeamlensError(f"{key} is for `teamlens study`.")
            if section not in gathered:
                raise unknown("settings section", section, sections)
            gathered[section] = overridden(gathered[section], {name: value})
    return gathered


def overridden(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Names keep their letter case, since another library's keywords may depend on it."""
    changed = set(map(plain_key, changes))
    kept = {key: each for key, each in values.items() if plain_key(key) not in changed}
    return kept | {**changes}


def dotted_keys(sections: Sections) -> dict[str, Any]:
    return {f"{name}.{key}": value for name, own in sections.items() for key, value in own.items()}


def alternatives(given: Any) -> list[Any]:
    """A list as it is, or text split at the commas that stand outside brackets."""
    if isinstance(given, str):
        return [each.strip() for each in re.findall(r"(?:\[[^]]*\]+|[^,])+", given) if each.strip()]
    return [*given] if isinstance(given, Iterable) else [given]


def _dotted(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    if prefix.count(".") >= _MOST_PARTS:
        raise TeamlensError(f"The setting {prefix[:60]}.. has more than {_MOST_PARTS} parts.")
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{str(name).strip()}.")
        else:
            yield prefix + str(name).strip(), value


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, "settings file", _MOST_BYTES)
    if _ENDLESS_KEY.search(text):  # tomllib's time and memory grow with the square of its parts
        raise TeamlensError(f"{path} has a key of more than {_MOST_PARTS} parts.")
    try:
        fields = tomllib.loads(text)
        repr(fields)  # which fails on a hexadecimal number that no message could show
    except tomllib.TOMLDecodeError as error:
        raise TeamlensError(f"{path} is not valid TOML: {error}.") from None
    except ValueError:
        raise TeamlensError(f"{path} holds a number with too many digits.") from None
    except RecursionError:
        raise TeamlensError(f"{path} has brackets that are nested too deeply.") from None
    return fields
