"""Typed settings, and the messages for keys and values that do not fit them."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import ValidationError

from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.plain import PlainData

AnySettings = TypeVar("AnySettings", bound="Settings")


class Settings(PlainData):
    """Each field has a default, a range and a description, which `teamlens list NAME` shows."""

    @classmethod
    def displaced_by(cls, keys: Collection[str]) -> Collection[str]:
        """A run's saved settings that no longer apply once a user gives `keys`."""
        return ()


def parse_settings(kind: type[AnySettings], values: Mapping[str, Any], prefix: str) -> AnySettings:
    """Check `values`, which may be text. Messages name a key with `prefix`, such as `env.`."""
    names = {plain_key(name): name for name in kind.model_fields}
    named = {names.get(plain_key(key), key): value for key, value in values.items()}
    checked = {key: _checked(kind, key, value, prefix) for key, value in named.items()}
    try:
        return kind.model_validate(checked)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        if not fault["loc"]:
            raise TeamlensError(reason) from None
        reason = reason.split(", unable to parse")[0]
        key = f"{prefix}{fault['loc'][0]}"
        raise TeamlensError(f"{key} cannot be {str(fault['input'])[:200]}: {reason}.") from None


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _checked(kind: type[Settings], key: str, value: Any, prefix: str) -> Any:
    if key not in kind.model_fields:
        raise unknown("setting", key, kind.model_fields, prefix)
    expected = kind.model_fields[key].annotation
    if get_origin(expected) is Literal:
        choice = str(value).lower()
        if choice not in get_args(expected):
            raise unknown(prefix + key, str(value), get_args(expected))
        return choice
    if isinstance(value, str) and value.lower() == "auto" and type(None) in get_args(expected):
        return None
    if isinstance(value, bool) and not {bool, Any} & {expected, *get_args(expected)}:
        raise TeamlensError(f"{prefix}{key} cannot be {value}: it must be a number.")
    return value
