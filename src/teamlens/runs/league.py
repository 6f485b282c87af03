"""Self-play against a pool of past opponents, which keeps competing teams from going in circles."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree, fill_tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.learner import Learner, SelfPlaySettings
from teamlens.core.policy import Policy
from teamlens.core.spec import Spec
from teamlens.runs.recipes import LearnerRecipe

_GOLDEN_SHARE = (5**0.5 - 1) / 2
"""Its multiples fall evenly on 0 to 1, along any stride of episode numbers."""


class _Pool:
    """One team's learner, and its weights at even shares of the budget, from the untrained on."""

    def __init__(self, spec: Spec, team: str, learner: Learner, recipe: LearnerRecipe) -> None:
        assert isinstance(recipe.parsed, SelfPlaySettings)
        self.learner, self.settings = learner, recipe.parsed
        self.seats = np.isin(range(len(spec.agents)), spec.teams[team])
        self._freeze = partial(recipe.frozen, spec)
        self.weights: Tree = {}
        self.past: dict[int, Policy] = {}
        self.keep(0, learner.weights())

    def keep(self, place: int, weights: Tree) -> None:
        self.weights[str(place)], self.past[place] = weights, self._freeze(weights)


class League(Policy):
    """Seats the learners. In a share of episodes, one of them meets past versions of the others."""

    def __init__(
        self, spec: Spec, learners: Mapping[str, Learner], recipes: Mapping[str, LearnerRecipe]
    ) -> None:
        self._pools = [_Pool(spec, team, learners[team], recipes[team]) for team in spec.teams]
        shares = [pool.settings.past_share / len(self._pools) for pool in self._pools]
        self._share_edges = np.cumsum(shares)
        self._clock = {"rounds": np.zeros((), np.int64), "spent": np.zeros(())}

    @staticmethod
    def suits(spec: Spec, recipes: Mapping[str, LearnerRecipe]) -> bool:
        settings = [recipe.parsed for recipe in recipes.values()]
        shares = [each.past_share for each in settings if isinstance(each, SelfPlaySettings)]
        return list(recipes) == list(spec.teams) and len(shares) == len(recipes) > 1 and any(shares)

    def is_even_match(self, episodes: Array) -> Mask:
        """Whether each episode was played by the learners alone."""
        return np.equal(self._challengers(episodes), len(self._pools))

    def begin_round(self, remaining: float) -> None:
        before, spent = float(self._clock["spent"]), 1 - remaining
        for pool in self._pools:
            size = pool.settings.pool
            if int(before * size) < (place := int(spent * size)) < size:
                pool.keep(min(place, len(pool.past)), pool.learner.weights())
        self._clock["spent"][...] = spent
        self._clock["rounds"] += 1

    def memory(self, lanes: int) -> Tree:
        return {
            str(team): {
                "present": pool.learner.memory(lanes),
                "past": pool.past[0].memory(lanes),
                "version": np.zeros(lanes, np.int64),
            }
            for team, pool in enumerate(self._pools)
        }

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        challengers, starting = self._challengers(batch.episode), batch.tick == 0
        for team, pool in enumerate(self._pools):
            own, team_seats = memory[str(team)], seats & pool.seats
            # Episodes that start in one round meet one version, so few networks run at a time.
            own["version"][starting] = self._clock["rounds"] % len(pool.past)
            replaced = (challengers != team) & (challengers != len(self._pools))
            pool.learner.act(batch, team_seats & ~replaced[:, None], own["present"], decision)
            for version in set(own["version"][replaced].tolist()):
                lanes = replaced & (own["version"] == version)
                pool.past[version].act(batch, team_seats & lanes[:, None], own["past"], decision)

    def snapshot(self) -> Tree:
        pools = {str(team): dict(pool.weights) for team, pool in enumerate(self._pools)}
        return {"clock": {name: each.copy() for name, each in self._clock.items()}, **pools}

    def restore(self, snapshot: Tree) -> None:
        fill_tree(self._clock, snapshot["clock"])
        for team, pool in enumerate(self._pools):
            for place, weights in snapshot[str(team)].items():
                pool.keep(int(place), weights)

    def _challengers(self, episodes: Array) -> Array:
        """The team that meets past opponents; past the last team's index, none does."""
        return np.searchsorted(self._share_edges, episodes * _GOLDEN_SHARE % 1, "right")
