"""What a log's rows must satisfy. Each message names the first row at fault."""

from collections.abc import Sequence
from typing import SupportsInt

import numpy as np
import polars as pl

from teamlens.analysis.logs.columns import TIME
from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.tables.files import LINE, Table

FILE = " file"
_SUM_TOLERANCE = 0.03
"""Allows for probabilities that were rounded to two decimals."""
_MOST_STEPS = 2**31 - 10


class Checker:
    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables

    def place(self, rows: pl.DataFrame, row: SupportsInt) -> str:
        table: Table = self._tables[rows[FILE][int(row)]]
        return table.place(rows[LINE][int(row)])

    def refuse(self, rows: pl.DataFrame, faulty: pl.Expr, problem: str) -> None:
        found = rows.select(faulty.arg_true().first()).item()
        if found is not None:
            raise TeamlensError(f"{self.place(rows, found)}: {problem}.")

    def check_values(self, rows: pl.DataFrame) -> None:
        for name in ("episode", "step", "agent", "action", TIME):
            if name in rows.columns:
                self.refuse(rows, pl.col(name).is_null(), f"the {name.strip()} is missing")
        for name in rows.select(pl.selectors.float()).columns:
            self.refuse(rows, pl.col(name).is_infinite(), f"{name.split()[-1]} is infinite")

    def check_steps(self, rows: pl.DataFrame) -> None:
        step = pl.col("step")
        self.refuse(
            rows, step != step.floor(), "the step is not a whole number. For timestamps, use --time"
        )
        self.refuse(
            rows,
            step - step.min().over("episode") > _MOST_STEPS,
            "the episode has over 2 billion steps",
        )

    def check_no_repeats(
        self, rows: pl.DataFrame, order: Array, sorted_keys: Sequence[Array], when: str
    ) -> None:
        repeated = np.logical_and.reduce([key[1:] == key[:-1] for key in sorted_keys])
        if repeated.any():
            first, second = sorted(order[repeated.argmax() :][:2].tolist())
            agent, episode = rows["agent"][second], rows["episode"][second]
            raise TeamlensError(
                f"{self.place(rows, second)} is a duplicate of {self.place(rows, first)}: agent "
                f"{agent!r} decides twice at the same {when} of episode {episode!r}."
            )

    def checked_probabilities(self, rows: pl.DataFrame, chances: Array, action: Array) -> Array:
        """Scaled, in place, to sum to exactly 1."""
        sums = chances.sum(axis=1)
        for faulty, problem in (
            (chances.min(axis=1) < 0, "a probability is negative"),
            (np.abs(sums - 1) > _SUM_TOLERANCE, "the probabilities sum to {:.4g}, not 1"),
        ):
            if faulty.any():
                row = faulty.argmax()
                raise TeamlensError(f"{self.place(rows, row)}: {problem.format(sums[row])}.")
        chances /= sums[:, None]
        # Rounding explains a few actions of probability 0. Many mean that the columns are wrong.
        impossible = chances[np.arange(len(action)), action] == 0
        if impossible.mean() > 0.01:
            raise TeamlensError(
                f"{self.place(rows, impossible.argmax())}: the action has probability 0, as in "
                f"{impossible.mean():.0%} of rows. Log the probabilities that it was drawn from."
            )
        return chances
