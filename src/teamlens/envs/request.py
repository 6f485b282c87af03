"""What is asked for when an environment is opened, and what comes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple, TypeAlias

from teamlens.core.arrays import Array
from teamlens.core.env import Blueprint

EnvLike: TypeAlias = str | PathLike[str] | Callable[..., Any] | Sequence[Any] | Array
"""A name, a `.nfg` file, a function that makes an environment, or a matrix game's payoffs."""
FOREIGN_LEARNER = "ppo"
"""The default for every environment that is not compiled."""


@dataclass(frozen=True)
class Request:
    source: EnvLike
    values: Mapping[str, Any]
    facts: Mapping[str, Any] = field(default_factory=dict)
    workers: int | None = None
    wants_state: bool = False
    for_callable: bool = False
    """Someone else's policy will play, and must see images at their full size."""
    prefix: str = "env."


class Opened(NamedTuple):
    blueprint: Blueprint
    settings: dict[str, Any]
    facts: dict[str, Any]
    """Both as a run saves them."""
