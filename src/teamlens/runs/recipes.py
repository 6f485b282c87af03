"""A name with checked settings: all it takes to build an environment or a learner again."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

from teamlens.core.env import Env
from teamlens.core.errors import unknown
from teamlens.core.learner import Learner
from teamlens.core.plain import PlainData
from teamlens.core.settings import Settings, parse_settings
from teamlens.core.spec import Spec
from teamlens.envs import ENVIRONMENTS
from teamlens.learners import LEARNERS
from teamlens.runs.keys import plain_key


class Recipe(PlainData):
    name: str
    settings: dict[str, Any]
    """Defaults included, so that a later change of default leaves a saved run as it was."""


class EnvRecipe(Recipe):
    one_at_a_time: ClassVar[bool] = False

    @classmethod
    def checked(cls, name: str, values: Mapping[str, Any], prefix: str = "env.") -> Self:
        settings = parse_settings(ENVIRONMENTS[name].settings_type, values, prefix)
        return cls(name=name, settings=settings.model_dump(mode="json"))

    @property
    def kind(self) -> type[Env]:
        return ENVIRONMENTS[self.name]

    @cached_property
    def parsed(self) -> Settings:
        return parse_settings(self.kind.settings_type, self.settings, "env.")

    @cached_property
    def spec(self) -> Spec:
        return self.kind.declare(self.parsed)

    def build(self, lanes: int) -> Env:
        return self.kind(self.parsed, lanes)


class SerialEnvRecipe(EnvRecipe):
    """For a policy whose state we cannot see, and which so must play one episode after another."""

    one_at_a_time = True


class LearnerRecipe(Recipe):
    @property
    def kind(self) -> type[Learner]:
        return LEARNERS[self.name]

    @cached_property
    def parsed(self) -> Settings:
        return parse_settings(self.kind.settings_type, self.settings, "algo.")


def learner_recipes(name: str, values: Mapping[str, Any], spec: Spec) -> dict[str, LearnerRecipe]:
    """One recipe per team. A key such as `defenders.lr` holds for that team alone."""
    teams = {plain_key(team): team for team in spec.teams}
    common = {key: value for key, value in values.items() if "." not in key}
    by_team = {team: dict(common) for team in spec.teams}
    for key, value in values.items():
        team, dot, setting = key.rpartition(".")
        if dot:
            if team not in teams:
                raise unknown("team", team, spec.teams)
            by_team[teams[team]][setting] = value
    kind = LEARNERS[name].settings_type
    return {
        team: LearnerRecipe(
            name=name, settings=parse_settings(kind, own, "algo.").model_dump(mode="json")
        )
        for team, own in by_team.items()
    }
