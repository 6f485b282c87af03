"""What a search is about, and the run that each of its points stands for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.core.settings import plain_key
from teamlens.runs.entrants import Entrant
from teamlens.runs.evaluation import fit_to_budget, fresh_episodes
from teamlens.runs.keys import Sections, dotted_keys, overridden
from teamlens.runs.manifest import Budget, Manifest
from teamlens.runs.recipes import LearnerLike, LearnerRecipe
from teamlens.runs.sides import learner_recipes
from teamlens.runs.teachers import teachers_of
from teamlens.runs.training import plan_run, seeds_together
from teamlens.studies.tuning.space import search_space
from teamlens.studies.tuning.trial import Attempt

_BUDGET_SHARE = 0.25
_MOST_SEEDS_TOGETHER = 20
_EPISODES, _SECONDS_TO_SCORE = 200, 10
SEARCH_EPISODES, RECHECK_EPISODES = 1, 2
"""Seeds of episodes. Neither is that of `evaluate`, whose episodes so stay fresh."""


@dataclass(frozen=True)
class Problem:
    start: Manifest
    """With a trial's budget, and the first trial's seeds."""
    algo: LearnerLike | None
    keys: Sections
    team: str
    side: str
    prefix: str
    """Of the keys that are searched. Empty where all sides are alike, and are tuned together."""
    space: Mapping[str, list[Any]]
    episodes: int

    @classmethod
    def of(
        cls,
        plan: Manifest,
        algo: LearnerLike | None,
        keys: Sections,
        team: str | None,
        search: Mapping[str, Any],
        keep: Collection[str],
        budget: Budget | None,
        seeds: int | None,
    ) -> "Problem":
        recipe, spec = plan.env, plan.spec
        if spec.history:
            raise TeamlensError(
                "Tuning on real prices would pick the settings that fit the test periods, and the "
                "backtest would no longer be one. Tune on the simulated market."
            )
        random = Entrant("random", recipe, {None: recipe.blueprint.baselines["random"]})
        team = random.team_named(team)
        side, own = next(e for e in plan.learners.items() if spec.teams[team][0] in e[1].agents)
        alike = all(
            (e.name, e.settings) == (own.name, own.settings) for e in plan.learners.values()
        )
        is_plain = alike and not any("." in key for key in keys["algo"])
        whom = algo or recipe.blueprint.default_learner
        usual = next(
            each
            for each in learner_recipes(whom, {}, recipe.blueprint).values()
            if own.agents[0] in each.agents
        )
        space = search_space(usual, own.settings, search, keep, spec.time_limit == 1)
        if seeds is None:
            is_brief = spec.stakes is not None  # a classical game, in which luck decides much
            seeds = min(_MOST_SEEDS_TOGETHER, seeds_together(spec, plan.learners, plan.lanes))
            seeds = seeds if is_brief else 1
        budget = budget or (plan.budget if plan.is_bound else _shortened(plan.budget))
        start = plan_run(recipe, algo, keys["algo"], budget, plan.seeds[0], seeds)
        episodes = fit_to_budget(random, fresh_episodes(0, _EPISODES), _SECONDS_TO_SCORE, 3)
        prefix = "" if is_plain else f"{side}."
        return cls(start, algo, keys, team, side, prefix, space, len(episodes))

    @property
    def learner(self) -> LearnerRecipe:
        return self.start.learners[self.side]

    @property
    def first_point(self) -> dict[str, Any]:
        return {name: self.learner.settings[name] for name in self.space}

    def keys_at(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """All that `train` needs besides the names of the environment and the learner."""
        saved = {plain_key(k): v for k, v in self.start.env.values.items() if v is not None}
        env = {key: saved.get(plain_key(key), value) for key, value in self.keys["env"].items()}
        return dotted_keys(self.keys | {"env": env, "algo": self._values_at(point)})

    def attempt(
        self, name: str, point: Mapping[str, Any], seeds: range, episode_seed: int
    ) -> Attempt:
        start = self.start
        plan = plan_run(
            start.env, self.algo, self._values_at(point), start.budget, seeds[0], len(seeds)
        )
        together = min(len(seeds), seeds_together(plan.spec, plan.learners, plan.lanes))
        plan = plan.model_copy(update={"together": together})
        episodes = fresh_episodes(episode_seed, self.episodes)
        return Attempt(name, plan, teachers_of(plan, Path()), self.team, episodes)

    def _values_at(self, point: Mapping[str, Any]) -> dict[str, Any]:
        chosen = {self.prefix + k: "auto" if v is None else v for k, v in point.items()}
        return overridden(self.keys["algo"], chosen)


def _shortened(budget: Budget) -> Budget:
    return Budget(
        steps=budget.steps and ceil(budget.steps * _BUDGET_SHARE),
        seconds=budget.seconds and budget.seconds * _BUDGET_SHARE,
    )
