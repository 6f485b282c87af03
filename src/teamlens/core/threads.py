"""Shares the lanes of one call among threads. Kernels release the GIL, so they run side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any


class LaneThreads:
    def __init__(self, count: int) -> None:
        self.count = count
        self._helpers = ThreadPoolExecutor(max(1, count - 1), "teamlens-lanes")

    def share(self, work: Callable[..., None], *by_lane: Any, least: int) -> None:
        """Call `work` on parts of `by_lane`: an array, then arrays or named tuples of them.

        A part has at least `least` lanes, which should outweigh the waking of a thread.
        """
        lanes = len(by_lane[0])
        parts = min(self.count, lanes // least)
        if parts <= 1:
            return work(*by_lane)

        def do(start: int, stop: int) -> None:
            work(*(_cut(each, slice(start, stop)) for each in by_lane))

        own, *others = pairwise(lanes * part // parts for part in range(parts + 1))
        handed_out = [self._helpers.submit(do, *part) for part in others]
        try:
            do(*own)
        finally:
            wait(handed_out)
        for each in handed_out:
            each.result()
        return None

    def close(self) -> None:
        self._helpers.shutdown()


ONE_THREAD = LaneThreads(1)


def _cut(arrays: Any, lanes: slice) -> Any:
    if isinstance(arrays, tuple):
        return type(arrays)(*[each[lanes] for each in arrays])
    return arrays[lanes]
