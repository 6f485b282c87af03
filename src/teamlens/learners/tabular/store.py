"""A learner's tables, side by side in one array, so that a state's entries lie together."""

from collections.abc import Mapping
from itertools import accumulate

import numpy as np

from teamlens.core.arrays import Array, Tree

MOST_DENSE_ROWS = 2**13
"""Of a larger table, only the rows that were visited are saved, and one seed trains at a time."""


class Store:
    def __init__(self, widths: Mapping[str, int], rows: int, seeds: int = 1) -> None:
        # Memory is taken only as rows are written. The spare row and column keep every table a
        # strided view, so that kernels compile for one kind of array.
        whole = np.zeros((seeds * rows + 1, sum(widths.values()) + (len(widths) == 1)))
        edges = zip(widths.items(), accumulate(widths.values()), strict=True)
        self.tables = {name: whole[:, stop - width : stop] for (name, width), stop in edges}
        self.visited = np.zeros(len(whole), bool)
        self._shape = (seeds, rows, -1) if seeds > 1 else (rows, -1)
        self._is_dense = rows <= MOST_DENSE_ROWS

    def saved(self, names: Mapping[str, str]) -> Tree:
        """A copy of some tables, from the names to save them under to their own."""
        if self._is_dense:
            return {
                key: self.tables[n][:-1].reshape(self._shape).copy() for key, n in names.items()
            }
        rows = np.flatnonzero(self.visited).astype(np.int32)
        return {"rows": rows} | {key: self.tables[name][rows] for key, name in names.items()}

    def load(self, saved: Tree) -> None:
        rows: Array | slice = saved.get("rows", slice(-1))
        for name in self.tables.keys() & saved.keys():
            self.tables[name][rows] = saved[name].reshape(-1, self.tables[name].shape[1])
        self.visited[rows] = True
