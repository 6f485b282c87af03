"""A name with checked settings: all it takes to build an environment or a learner again.

A recipe read from a run folder runs no code that it names. The caller must hand that over again.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from pydantic import PrivateAttr

from teamlens.core.code import check_complete, import_named, name_for, names_code
from teamlens.core.env import Blueprint, Env
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.learner import Learner
from teamlens.core.plain import PlainData
from teamlens.core.settings import Settings, parse_settings, plain_key
from teamlens.core.spec import Spec
from teamlens.envs.opening import is_trusted, open_environment
from teamlens.envs.request import EnvLike, Request
from teamlens.learners import LEARNERS

LearnerLike = str | type[Learner]


class Recipe(PlainData):
    name: str
    settings: dict[str, Any]
    """Defaults included, so that a later change of default leaves a saved run as it was."""


class EnvRecipe(Recipe):
    facts: dict[str, Any] = {}  # noqa: RUF012 (Pydantic copies it)
    """The `spec.` keys of an environment that is not built in."""
    _blueprint: Blueprint | None = PrivateAttr(None)

    @classmethod
    def checked(cls, source: EnvLike, values: Mapping[str, Any], **options: Any) -> Self:
        """`options` are the further fields of a `Request`."""
        request = Request(source, values, **options)
        opened = open_environment(request)
        recipe = cls(name=name_for(source), settings=opened.settings, facts=opened.facts)
        return recipe._with(replace(opened.blueprint, one_at_a_time=request.for_callable))

    def again(self, source: EnvLike | None = None, workers: int | None = None) -> Self:
        """A saved recipe, ready to build, under the name that it had."""
        request = Request(source or self.source, self.settings, self.facts, workers)
        return self._with(open_environment(request).blueprint)

    def batched(self) -> Self:
        """For scripts and the random team, which can always play many episodes at once."""
        return self._with(replace(self.blueprint, one_at_a_time=False))

    @property
    def source(self) -> str:
        if not is_trusted(self.name):
            raise _needs_code("--env", self.name)
        return self.name

    @property
    def blueprint(self) -> Blueprint:
        self._blueprint = self._blueprint or self.again().blueprint
        return self._blueprint

    @property
    def spec(self) -> Spec:
        return self.blueprint.spec

    def build(self, lanes: int) -> Env:
        return self.blueprint.build(lanes)

    def _with(self, blueprint: Blueprint) -> Self:
        recipe = self.model_copy()
        recipe._blueprint = blueprint
        return recipe


class LearnerRecipe(Recipe):
    _kind: type[Learner] | None = PrivateAttr(None)

    def using(self, source: LearnerLike | None) -> Self:
        """With the class that the caller has handed over, if any."""
        if source is None or source == self.name in LEARNERS.paths:
            return self
        if self.name in LEARNERS.paths:
            raise TeamlensError(f"The run was trained with {self.name}. Leave out --algo.")
        recipe = self.model_copy()
        recipe._kind = learner_kind(source)
        return recipe

    @property
    def kind(self) -> type[Learner]:
        if self._kind is None and ":" in self.name:
            raise _needs_code("--algo", self.name)
        return self._kind or LEARNERS[self.name]

    @cached_property
    def parsed(self) -> Settings:
        return parse_settings(self.kind.settings_type, self.settings, "algo.")


def learner_kind(source: LearnerLike) -> type[Learner]:
    if isinstance(source, str) and not names_code(source):
        return LEARNERS[source]
    kind = import_named(source) if isinstance(source, str) else source
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise TeamlensError(f"{name_for(source)} is not a subclass of teamlens.kit.Learner.")
    check_complete(kind)
    return kind


def learner_recipes(
    source: LearnerLike, values: Mapping[str, Any], env: Blueprint
) -> dict[str, LearnerRecipe]:
    """One recipe per team. A key such as `defenders.lr` holds for that team alone."""
    kind, name, spec = learner_kind(source), name_for(source), env.spec
    fields = kind.settings_type.model_fields
    general, particular = (
        {key: each for key, each in env.tuned.get(whom, {}).items() if key in fields}
        for whom in ("*", name)
    )
    recipes = {}
    for team, own in _by_team(values, spec).items():
        given = parse_settings(kind.settings_type, own, "algo.")
        suited = general | kind.defaults(spec, spec.teams[team], given) | particular
        chosen = suited | given.model_dump(include=given.model_fields_set)
        settings = parse_settings(kind.settings_type, chosen, "algo.").model_dump(mode="json")
        recipes[team] = LearnerRecipe(name=name, settings=settings).using(source)
    return recipes


def common_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    return {plain_key(key): value for key, value in values.items() if "." not in key}


def _by_team(values: Mapping[str, Any], spec: Spec) -> dict[str, dict[str, Any]]:
    teams = {plain_key(team): team for team in spec.teams}
    by_team = {team: common_keys(values) for team in spec.teams}
    for key, value in values.items():
        team, dot, setting = plain_key(key).rpartition(".")
        if dot:
            if team not in teams:
                raise unknown("team", team, spec.teams)
            by_team[teams[team]][setting] = value
    return by_team


def _needs_code(flag: str, name: str) -> TeamlensError:
    return TeamlensError(
        f"This run was trained with your own code, which opening a run never starts by itself. "
        f"If you trust it, add `{flag} {name}` (in Python, {flag[2:]}=...)."
    )
