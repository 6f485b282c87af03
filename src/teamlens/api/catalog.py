"""`list`: what there is to train, and with which settings."""

import inspect
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from teamlens.core.errors import unknown
from teamlens.envs import ENVIRONMENTS
from teamlens.envs.foreign.facts import Facts
from teamlens.envs.messages import MessageSettings
from teamlens.learners import LEARNERS

_LIMITS = {"ge": "≥", "gt": ">", "le": "≤"}


@dataclass(frozen=True)
class Setting:
    key: str
    default: Any
    allowed: str
    description: str


@dataclass(frozen=True)
class Listing:
    name: str
    kind: Literal["environment", "learner", "keys"]
    summary: str
    settings: tuple[Setting, ...]
    scripts: tuple[str, ...] = ()
    default_learner: str | None = None
    default_steps: int | None = None


def list_names(name: str | None = None) -> list[Listing]:
    """Every environment and learner with its settings, or only the one called `name`."""
    names = [*ENVIRONMENTS, *LEARNERS, "spec"]
    if name is not None and name not in names:
        raise unknown("environment or learner", name, names)
    return [_listing(each) for each in names if name in (None, each)]


def _listing(name: str) -> Listing:
    if name in ENVIRONMENTS.paths:
        env = ENVIRONMENTS[name]
        defaults = (("random", *env.scripts), env.default_learner, env.default_steps)
        settings = _settings(env.settings_type, "env") + _settings(MessageSettings, "env")
        return Listing(name, "environment", _summary(env), settings, *defaults)
    if name == "spec":
        return Listing(name, "keys", _summary(Facts), _settings(Facts, "spec"))
    learner = LEARNERS[name]
    return Listing(name, "learner", _summary(learner), _settings(learner.settings_type, "algo"))


def _summary(kind: type) -> str:
    return (inspect.getdoc(kind) or "").partition("\n")[0]


def _settings(kind: Any, section: str) -> tuple[Setting, ...]:
    return tuple(
        Setting(f"{section}.{key}", field.default, _allowed(field), field.description or "")
        for key, field in kind.model_fields.items()
    )


def _allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(get_args(field.annotation))
    if field.annotation is bool:
        return "true, false"
    return ", ".join(
        f"{sign} {getattr(limit, name):,}"
        for limit in field.metadata
        for name, sign in _LIMITS.items()
        if hasattr(limit, name)
    )
