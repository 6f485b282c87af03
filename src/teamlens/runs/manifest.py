"""The contents of `run.json`."""

import json
import zlib
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil
from typing import Self

from pydantic import Field, model_validator

from teamlens.core.arrays import Tree
from teamlens.core.code import name_for
from teamlens.core.errors import TeamlensError
from teamlens.core.learner import BoundLearner
from teamlens.core.plain import PlainData
from teamlens.core.policy import Policy, seated
from teamlens.core.settings import Settings
from teamlens.core.spec import Spec
from teamlens.core.views import View
from teamlens.learners import LEARNERS
from teamlens.runs.league import League
from teamlens.runs.recipes import EnvRecipe, LearnerLike, LearnerRecipe, each_learner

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


def trains_bound(spec: Spec, learners: Mapping[str, LearnerRecipe]) -> bool:
    """Whether any step is a point to stop at, and many seeds can train at once."""
    is_bound = spec.is_bound and all(
        issubclass(each.kind, BoundLearner) for each in learners.values()
    )
    return is_bound and not spec.hint and not League.suits(spec, learners)


class Manifest(PlainData):
    format: int = FORMAT
    versions: dict[str, str]
    env: EnvRecipe
    learners: dict[str, LearnerRecipe]
    """By side: a team, or an agent that has a learner of its own."""
    lanes: int
    """Of each seed."""
    together: int = Field(1, ge=1)
    """So many seeds train at once, as a *cohort*, and share a checkpoint."""
    seeds: tuple[int, ...] = Field(min_length=1)
    added_from: tuple[int, ...] = ()
    """The first of each lot of seeds that a study added later. No cohort reaches across."""
    budgets: tuple[Budget, ...] = Field(min_length=1)
    """The first budget, then each extension. Only the last is still being spent."""
    spec: Spec
    period: int = Field(default=-1, exclude=True)
    """Which of the spec's periods this is the view of. The run's own checkpoints are the last's."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        seats = sorted(agent for recipe in self.learners.values() for agent in recipe.agents)
        if seats != list(range(len(self.spec.agents))):
            raise ValueError("the learners are not those of the environment's agents")
        if self.seeds != tuple(range(self.seeds[0], self.seeds[0] + len(self.seeds))):
            raise ValueError("the seeds do not follow one another")
        return self

    @property
    def cohorts(self) -> list[range]:
        lots = pairwise((self.seeds[0], *self.added_from, self.seeds[-1] + 1))
        size = self.together
        return [
            range(n, min(n + size, stop)) for first, stop in lots for n in range(first, stop, size)
        ]

    @property
    def budget(self) -> Budget:
        """What each period has of the one that is being spent."""
        whole, periods = self.budgets[-1], self.spec.periods
        steps, seconds = (
            whole.steps and ceil(whole.steps / periods),
            whole.seconds and whole.seconds / periods,
        )
        return Budget(steps=steps, seconds=seconds)

    @property
    def period_number(self) -> int:
        """From 1."""
        return self.period % self.spec.periods + 1

    @property
    def is_bound(self) -> bool:
        return trains_bound(self.spec, self.learners)

    @property
    def uses_gpu(self) -> bool:
        return any(each.settings.get("device") == "gpu" for each in self.learners.values())

    def using(self, algo: LearnerLike | None) -> Self:
        """With the learner's class, where that is the user's own."""
        given = [] if algo is None else each_learner(algo)
        names = list(dict.fromkeys(each.name for each in self.learners.values()))
        own_names = [name for name in names if name not in LEARNERS.paths]
        own = list(dict.fromkeys(each for each in given if each not in names or each in own_names))
        if stray := [each for each in own if each in LEARNERS.paths or not own_names]:
            raise TeamlensError(
                f"The run was trained with {' and '.join(names)}, not {name_for(stray[0])}. "
                "Leave out --algo."
            )
        # The same code may come under another name, so classes go by their order.
        classes = dict(zip(own_names, own, strict=False))
        learners = {
            side: each.using(classes.get(each.name)) for side, each in self.learners.items()
        }
        return self.model_copy(update={"learners": learners})

    def policy(self, weights: Tree) -> Policy:
        """Of one seed."""
        recipes = self.learners.values()
        policies = [each.frozen(self.spec, weights[str(n)]) for n, each in enumerate(recipes)]
        return seated(len(self.spec.agents), policies, (each.agents for each in recipes))

    def views(self, spec: Spec) -> list[Sequence[View] | None]:
        """What each learner would read in an environment with this `spec`."""
        return [
            recipe.kind.views(spec, recipe.agents, recipe.parsed)
            for recipe in self.learners.values()
        ]

    def fingerprint(self, seeds: range) -> str:
        """Ties a checkpoint to the settings and the seeds that it was trained with."""
        recipes = [(recipe.name, recipe.settings) for recipe in (self.env, *self.learners.values())]
        # Without defaults, a field that a later version adds leaves the fingerprint as it was.
        spec = self.spec.model_dump(mode="json", exclude_defaults=True)
        cohort = [seeds[0], len(seeds), *[self.period] * (self.period >= 0)]
        text = json.dumps([recipes, spec, self.lanes, *cohort], sort_keys=True)
        return f"{zlib.crc32(text.encode()):08x}"
