"""The results of an evaluation."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.display import html_table, html_text
from teamlens.core.intervals import Estimate, estimate_crossed_mean
from teamlens.core.plain import PlainData
from teamlens.core.spec import Spec
from teamlens.runs import wording
from teamlens.runs.measuring import Paired, estimate_measures
from teamlens.runs.tally import Totals, join_totals


class Scores(PlainData):
    episodes: int
    steps: int
    teams: dict[str, Estimate]
    """Return per episode, summed over the team's agents."""
    agents: dict[str, Estimate]
    outcomes: dict[str, float]
    """The share of episodes that ended each way."""
    events: dict[str, dict[str, float]]
    """By agent: the mean count per episode."""
    measures: dict[str, Estimate | None]
    """Those that the environment declares. None where no episode has one."""
    intervals_over: Literal["episodes", "seeds"]


class SeedScores(Scores):
    trained_steps: int
    finished: bool
    """Whether the seed has spent its whole budget."""


class Evaluation(Scores):
    team: str
    env: str
    seed: int
    """Chooses the episodes, which are the same for every training seed and baseline."""
    cut_short: bool
    """The budget allowed fewer episodes than the default."""
    seeds: dict[int, SeedScores]
    baselines: dict[str, Scores]
    """Empty for a scripted policy."""
    paired: dict[str, dict[str, Paired]]
    """By baseline and measure, such as the time to a capture."""
    against: dict[str, dict[str, Scores]]
    """Where teams compete, by baseline and team: the games in which it plays all the others."""

    def _repr_html_(self) -> str:
        scores = ["", *wording.contenders(self)], wording.score_rows(self)
        tables = (html_table(*each) for each in (scores, *wording.further_tables(self)))
        return html_text(wording.scores_caption(self)) + "".join(tables)

    def beside(self, baseline: str, team: str) -> Scores:
        """The games in which `team` has the same opponents as in that baseline's own."""
        return self.against.get(baseline, {}).get(team, self)


def score(spec: Spec, by_seed: Sequence[Totals]) -> Scores:
    pooled = join_totals(by_seed)

    def estimate(per_episode: Array) -> Estimate:
        return estimate_crossed_mean(per_episode.reshape(len(by_seed), -1))

    shares = np.bincount(pooled.outcome, minlength=len(spec.outcomes)) / len(pooled.outcome)
    return Scores(
        episodes=len(pooled.episode),
        steps=int(pooled.steps.sum()),
        teams={team: estimate(returns) for team, returns in pooled.team_returns(spec).items()},
        agents={name: estimate(pooled.returns[:, seat]) for seat, name in enumerate(spec.names)},
        outcomes=dict(zip(spec.outcomes, shares.tolist(), strict=True)),
        events={
            name: dict(zip(spec.events, counts, strict=True))
            for name, counts in zip(spec.names, pooled.events.mean(axis=0).tolist(), strict=True)
        },
        measures=estimate_measures(spec, by_seed),
        intervals_over="seeds" if len(by_seed) > 1 else "episodes",
    )
