"""Typed settings, and the messages for keys and values that do not fit them."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from teamlens.core.errors import TeamlensError, unknown

AnySettings = TypeVar("AnySettings", bound="Settings")


class Settings(BaseModel):
    """Each field has a default, a range and a description, which `teamlens list NAME` shows."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def parse_settings(kind: type[AnySettings], values: Mapping[str, Any], prefix: str) -> AnySettings:
    """Check `values`, which may be text. Messages name a key with `prefix`, such as `env.`."""
    for key in values:
        if key not in kind.model_fields:
            raise unknown("setting", prefix + key, (prefix + name for name in kind.model_fields))
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        if not fault["loc"]:
            raise TeamlensError(reason) from None
        key = f"{prefix}{fault['loc'][0]}"
        raise TeamlensError(f"{key} cannot be {fault['input']!r}: {reason}.") from None
