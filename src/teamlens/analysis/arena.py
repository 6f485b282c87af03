"""A policy, an environment and a fixed set of episodes, for trying changes to one team."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from teamlens.analysis.findings import ALPHA, mean_part
from teamlens.analysis.plausibility import Glimpses
from teamlens.analysis.play import Play, recorded_play
from teamlens.core.arrays import Array, Mask
from teamlens.core.env import Episodes, PolicyMaker
from teamlens.core.policy import Lineup, Policy, RandomPolicy
from teamlens.core.spec import Spec
from teamlens.runs.decision_log import record_decisions
from teamlens.runs.playing import play_episodes
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.wording import number

MARGIN = 0.05
"""Of the gap between the team and a random one: a change in return that is too small to matter."""


@dataclass(frozen=True)
class Arena:
    recipe: EnvRecipe
    team_name: str
    policy: PolicyMaker
    """Plays every seat, opponents too."""
    episodes: Episodes

    @cached_property
    def spec(self) -> Spec:
        return self.recipe.spec

    @cached_property
    def team(self) -> Sequence[int]:
        return self.spec.teams[self.team_name]

    @cached_property
    def intact(self) -> tuple[Array, Glimpses]:
        """The unchanged team's returns, and a sample of what its agents saw."""
        glimpses = Glimpses(self.spec, self.team, len(self.episodes))
        return self.returns(glimpses.of(self.policy)), glimpses

    @cached_property
    def random_team(self) -> PolicyMaker:
        return self.replacing(np.ones((1, len(self.team)), bool), RandomPolicy(self.spec))

    @cached_property
    def random_returns(self) -> Array:
        return self.returns(self.random_team)

    @cached_property
    def gap(self) -> float | None:
        """How much more than a random team it scores; None if that is not clearly above zero."""
        gap = mean_part("gap", self.intact[0] - self.random_returns, 0, one_sided=True)
        return gap.effect if gap.p_value <= ALPHA / 2 else None

    @property
    def margin(self) -> float:
        return MARGIN * (self.gap or 0)

    def amount(self, effect: float) -> str:
        share = f", {effect / self.gap:.0%} of the team's gain over random" if self.gap else ""
        return f"{number(effect)} per episode{share}"

    def first(self, count: int) -> "Arena":
        return (
            self
            if count == len(self.episodes)
            else replace(self, episodes=self.episodes.part(0, count))
        )

    def returns(self, policy: PolicyMaker, episodes: Episodes | None = None) -> Array:
        totals = play_episodes(self.recipe, policy, episodes or self.episodes)
        returns: Array = totals.returns[:, self.team].sum(axis=1)
        return returns

    def record(self, policy: PolicyMaker, episodes: Episodes | None = None) -> Play:
        recording = record_decisions(self.recipe, policy, episodes or self.episodes)
        return recorded_play(recording, self.team)

    def replacing(self, absent: Mask, stand_in: Policy) -> PolicyMaker:
        """In episode k, `stand_in` plays the members marked in row `k % len(absent)`."""
        seatings = np.zeros((len(absent), len(self.spec.agents)), np.int8)
        seatings[:, self.team] = absent
        return lambda env: Lineup([self.policy(env), stand_in], seatings)
