"""The contents of `run.json`."""

import json
import zlib
from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from teamlens.core.plain import PlainData
from teamlens.core.settings import Settings
from teamlens.core.spec import Spec
from teamlens.core.views import View
from teamlens.runs.recipes import EnvRecipe, LearnerLike, LearnerRecipe

FORMAT = 1
LARGEST_SEED = 2**32 - 1


class Budget(Settings):
    steps: int | None = Field(None, ge=1, le=10**15)
    seconds: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _has_one_measure(self) -> Self:
        if (self.steps is None) == (self.seconds is None):
            raise ValueError("Give a budget in steps or in seconds, not both.")
        return self

    def share_spent(self, steps: int, seconds: float) -> float:
        return min(1.0, steps / self.steps if self.steps else seconds / (self.seconds or 1))


class Manifest(PlainData):
    format: int = FORMAT
    versions: dict[str, str]
    env: EnvRecipe
    learners: dict[str, LearnerRecipe]
    """By team."""
    lanes: int
    seeds: tuple[int, ...] = Field(min_length=1)
    budgets: tuple[Budget, ...] = Field(min_length=1)
    """The first budget, then each extension. Only the last is still being spent."""
    spec: Spec

    @model_validator(mode="after")
    def _every_team_has_a_learner(self) -> Self:
        if list(self.learners) != list(self.spec.teams):
            raise ValueError("the learners are not those of the environment's teams")
        return self

    def using(self, algo: LearnerLike | None) -> Self:
        """With the learner's class, where that is the user's own."""
        learners = {team: recipe.using(algo) for team, recipe in self.learners.items()}
        return self.model_copy(update={"learners": learners})

    def views(self, spec: Spec) -> list[Sequence[View] | None]:
        """What each learner would read in an environment with this `spec`."""
        return [
            recipe.kind.views(spec, self.spec.teams[team], recipe.parsed)
            for team, recipe in self.learners.items()
        ]

    def fingerprint(self, seed: int) -> str:
        """Ties a checkpoint to the settings and the seed that it was trained with."""
        recipes = [(recipe.name, recipe.settings) for recipe in (self.env, *self.learners.values())]
        # Without defaults, a field that a later version adds leaves the fingerprint as it was.
        spec = self.spec.model_dump(mode="json", exclude_defaults=True)
        text = json.dumps([recipes, spec, self.lanes, seed], sort_keys=True)
        return f"{zlib.crc32(text.encode()):08x}"
