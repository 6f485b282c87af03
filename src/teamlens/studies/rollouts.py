"""A foreign environment's workers on a Ray cluster.

Each actor runs an ordinary worker beside it, and the lanes' rows travel in place of the memory
that is shared on one computer.
"""

import pickle
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from teamlens.core.arrays import Array
from teamlens.core.workers.process import packed
from teamlens.envs.foreign.crew import Crew
from teamlens.envs.foreign.host import whereabouts
from teamlens.envs.foreign.shared import Shared, share
from teamlens.studies.cluster import answer, start_actor

_PLAYING = ("reset", "step")


def _orders(shared: Shared) -> list[Array]:
    return [shared.decision.actions, shared.decision.amounts, shared.upcoming]


def _results(shared: Shared) -> list[Array]:
    return [*shared.batch, shared.upcoming]


def _write(arrays: Sequence[Array], lanes: slice, rows: Sequence[Array | None]) -> None:
    for array, own in zip(arrays, rows, strict=False):
        if own is not None:
            array[lanes] = own


def _as_slice(lanes: range) -> slice:
    return slice(lanes.start, lanes.stop, lanes.step)


class RemoteMember:
    """Stands for the actor in a `Crew`."""

    def __init__(self, ray: Any) -> None:
        self._ray, self._actor = ray, start_actor(ray, f"{__name__}:Relay")

    def send(self, method: str, patience: float, arguments: Any) -> None:
        if method == "attach":
            plan, path, lanes, own = arguments
            self._shared, self._own = share(path, plan.spec, lanes, create=False), _as_slice(own)
        rows = [each[self._own] for each in _orders(self._shared)] if method in _PLAYING else []
        call = packed((method, patience, arguments, rows), "The environment", "no --ray")
        self._pending = self._actor.call.remote("relay", call)

    def receive(self) -> Any:
        result, rows = answer(self._ray, self._pending)
        if rows:
            _write(_results(self._shared), self._own, rows)
        return result

    def dismiss(self) -> None:
        pass

    def end(self, seconds: float) -> None:
        self._ray.kill(self._actor)


class Relay:
    def __init__(self) -> None:
        self._crew: Crew | None = None

    def relay(self, call: bytes) -> tuple[Any, list[Array | None]]:
        method, patience, arguments, rows = pickle.loads(call)
        self._crew = self._crew or Crew(1, patience)
        if method == "attach":
            self._attach(self._crew, *arguments)
            return None, []
        if method not in _PLAYING:
            return self._crew.call(method, [arguments])[0], []
        _write(_orders(self._shared), self._own, rows)
        (result,), batch = self._crew.call(method, [arguments]), self._shared.batch
        # Final observations are as large as the others, and seldom of use.
        finals = batch.final_observations, batch.final_images, batch.final_state
        skipped = [] if (batch.terminated | batch.truncated).any() else [*map(id, finals)]
        return result, [None if id(a) in skipped else a[self._own] for a in _results(self._shared)]

    def _attach(self, crew: Crew, plan: Any, _: Path, lanes: int, own: range) -> None:
        with TemporaryDirectory(prefix="teamlens-", ignore_cleanup_errors=True) as folder:
            path = Path(folder, "lanes")
            self._shared, self._own = share(path, plan.spec, lanes, create=True), _as_slice(own)
            crew.call("attach", [(plan, path, lanes, own)])
        busy = self._shared.busy
        crew.locate = lambda member: whereabouts(plan.spec, self._shared.batch, int(busy.argmax()))
