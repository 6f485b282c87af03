"""The learning curve: mean results of the training episodes that ended between two points."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from teamlens.core.arrays import Tree
from teamlens.core.spec import Spec
from teamlens.runs.checkpoint import Checkpoint, Position
from teamlens.runs.tally import Totals

if TYPE_CHECKING:
    import polars as pl

# Each row covers at least this share of the steps so far, so a curve grows with their logarithm.
_LEAST_SHARE = 0.005


class Curve:
    def __init__(self, spec: Spec, lanes: int) -> None:
        self.rows: list[dict[str, Any]] = []
        self._spec = spec
        self._enough_episodes = max(1, lanes // 4)
        self._columns = [
            "episode_steps",
            *(f"team/{team}" for team in spec.teams),
            *(f"agent/{agent}" for agent in spec.names),
        ]
        self._episodes, self._sums = np.zeros((), np.int64), np.zeros(len(self._columns))

    def add(
        self, totals: Totals, position: Position, figures: Mapping[str, float], last: bool
    ) -> None:
        teams = totals.team_returns(self._spec).values()
        self._sums += np.column_stack([totals.steps, *teams, totals.returns]).sum(axis=0)
        self._episodes += len(totals.episode)
        covered = position.steps - (self.rows[-1]["steps"] if self.rows else 0)
        due = self._episodes >= self._enough_episodes and covered >= _LEAST_SHARE * position.steps
        if due or (last and self._episodes):
            means = dict(zip(self._columns, (self._sums / self._episodes).tolist(), strict=True))
            place = {"steps": position.steps, "seconds": position.seconds}
            self.rows.append({**place, "episodes": int(self._episodes), **means, **figures})
            self._episodes[...] = self._sums[:] = 0

    def latest_returns(self) -> dict[str, float]:
        return {team: row[f"team/{team}"] for row in self.rows[-1:] for team in self._spec.teams}

    def unfinished_row(self) -> Tree:
        """The arrays, not copies, in which the next row adds up."""
        return {"episodes": self._episodes, "sums": self._sums}


def curves_table(checkpoints: Mapping[int, Checkpoint]) -> "pl.DataFrame":
    """The curves of several seeds, one under another. Without rows it has no columns."""
    import polars as pl

    rows = [{"seed": seed, **row} for seed, saved in checkpoints.items() for row in saved.curve]
    return pl.DataFrame(rows)
