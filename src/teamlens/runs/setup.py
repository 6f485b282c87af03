"""What a caller says about where a team plays, and with which code."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from teamlens.core.settings import plain_key
from teamlens.envs import ENVIRONMENTS
from teamlens.envs.opening import env_name, is_matrix, is_trusted
from teamlens.envs.request import EnvLike
from teamlens.runs.keys import Sections, gather_keys, overridden
from teamlens.runs.recipes import EnvRecipe, LearnerLike


@dataclass(frozen=True, kw_only=True)
class FreshRun:
    """A run that this process trained, with the code that the caller gave for it then."""

    env: EnvLike | None = field(default=None, repr=False, compare=False)
    algo: LearnerLike | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Setup:
    """What the caller said about where a team plays, beyond what a run knows itself."""

    env: EnvLike | None = None
    settings: Mapping[str, Any] | None = None
    algo: LearnerLike | None = None
    workers: int | None = None

    @cached_property
    def keys(self) -> Sections:
        return gather_keys(self.settings, ["env", "spec"])

    def for_team(self, team: object) -> "Setup":
        if not isinstance(team, FreshRun):
            return self
        env = team.env if self.env is None else self.env
        return replace(self, env=env, algo=self.algo or team.algo)

    def recipe(self, for_callable: bool = False) -> EnvRecipe:
        assert self.env is not None
        options = {"facts": self.keys["spec"], "workers": self.workers}
        return EnvRecipe.checked(self.env, self.keys["env"], for_callable=for_callable, **options)

    def recipe_after(self, own: EnvRecipe) -> EnvRecipe:
        """A run's own environment keeps its settings. Another gets only its messages."""
        source = own.source if self.env is None else self.env
        # The same code may come under another name, such as a file's where it was a function's.
        names = own.name, env_name(source)
        is_own = not is_matrix(source) and (names[0] == names[1] or not any(map(is_trusted, names)))
        inherited = {k: v for k, v in own.values.items() if is_own or k == "messages"}
        if isinstance(source, str) and source in ENVIRONMENTS.paths:
            given = [*map(plain_key, self.keys["env"])]
            for key in ENVIRONMENTS[source].settings_type.displaced_by(given):
                inherited.pop(key, None)
        facts = overridden(own.facts if is_own else {}, self.keys["spec"])
        values = overridden(inherited, self.keys["env"])
        return EnvRecipe.checked(source, values, facts=facts, workers=self.workers)
