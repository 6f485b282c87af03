"""`list`: what there is to train, and with which settings."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from teamlens.core.errors import unknown
from teamlens.core.profile import Profile
from teamlens.envs import ENVIRONMENTS
from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.foreign.facts import Facts
from teamlens.envs.messages import MessageSettings
from teamlens.envs.request import EnvLike
from teamlens.learners import LEARNERS
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.sides import fitting_learners

_LIMITS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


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
    learners: tuple[str, ...] = ()
    """Those that fit an environment that was asked for by name."""
    profile: Profile | None = None
    """A learner's place in the taxonomy."""


@closing_workers()
def list_names(name: EnvLike | None = None) -> list[Listing]:
    """Every environment and learner with its settings, or only the one called `name`. An
    environment, which may be anything that `train` takes, then also tells the learners that fit."""
    names = [*ENVIRONMENTS, *LEARNERS, "spec"]
    if name is None:
        return [_listing(each) for each in names]
    if isinstance(name, str) and name not in ENVIRONMENTS.paths and not {*name} & {*":/."}:
        if name not in names:
            raise unknown("environment or learner", name, names)
        return [_listing(name)]
    recipe = EnvRecipe.checked(name, {})
    spec, blueprint = recipe.spec, recipe.blueprint
    fitting = [fitting_learners(spec, seats) for seats in spec.teams.values()]
    learners = tuple(each for each in fitting[0] if all(each in own for own in fitting))
    if isinstance(name, str) and name in ENVIRONMENTS.paths:
        return [replace(_listing(name), learners=learners)]
    summary = (
        f"{len(spec.agents)} agents in {len(spec.teams)} teams; {spec.stakes or 'stakes unknown'}."
    )
    scripts = tuple(blueprint.baselines)
    return [
        Listing(
            recipe.name,
            "environment",
            summary,
            (),
            scripts,
            blueprint.default_learner,
            learners=learners,
        )
    ]


def _listing(name: str) -> Listing:
    if name in ENVIRONMENTS.paths:
        env = ENVIRONMENTS[name]
        defaults = (("random", *env.scripts), env.default_learner, env.default_steps)
        settings = _settings(env.settings_type, "env") + _settings(MessageSettings, "env")
        return Listing(name, "environment", _summary(env), settings, *defaults)
    if name == "spec":
        return Listing(name, "keys", _summary(Facts), _settings(Facts, "spec"))
    learner = LEARNERS[name]
    settings = _settings(learner.settings_type, "algo", learner.usual)
    return Listing(name, "learner", _summary(learner), settings, profile=learner.profile)


def _summary(kind: type) -> str:
    return (inspect.getdoc(kind) or "").partition("\n")[0]


def _settings(kind: Any, section: str, usual: Mapping[str, Any] = {}) -> tuple[Setting, ...]:
    return tuple(
        Setting(
            f"{section}.{key}",
            usual.get(key, field.default),
            _allowed(field),
            field.description or "",
        )
        for key, field in kind.model_fields.items()
    )


def _allowed(field: FieldInfo) -> str:
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            return (
                " or ".join(get_args(kind)) if "," in get_args(kind) else ", ".join(get_args(kind))
            )
        if kind is bool:
            return "true, false"
    return ", ".join(
        f"{sign} {getattr(limit, name):,.16g}"
        for limit in field.metadata
        for name, sign in _LIMITS.items()
        if hasattr(limit, name)
    )
