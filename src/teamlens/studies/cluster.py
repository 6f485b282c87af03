"""An existing Ray cluster as `Workers`. Ray places the actors; all that they need travels with
the task, so no disk is shared."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from teamlens.core.errors import TeamlensError, import_extra
from teamlens.runs.workers import (
    NodeLostError,
    Result,
    Task,
    Tell,
    Workers,
    describe,
    pack,
    perform,
)

_SECONDS_TO_CONNECT, _SECONDS_A_POLL = 5, 0.25
_USUAL_PORTS = {"": 6379, "ray": 10001}
_NEWS, _DONE, _FAILED = range(3)


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yields the module `ray`. A connection that the user has made is used and left open."""
    ray = import_extra("ray", "ray", "--ray")
    if ray.is_initialized():
        yield ray
        return
    try:
        if address != "auto":
            # Ray itself would keep trying for minutes.
            place = urlsplit(address if "://" in address else f"//{address}")
            port = place.port or _USUAL_PORTS.get(place.scheme, 0)
            socket.create_connection((place.hostname, port), _SECONDS_TO_CONNECT).close()
            address = address if place.port else f"{address}:{port}"
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().splitlines()[0].rstrip(".")
        raise TeamlensError(
            f"Cannot reach a Ray cluster at {address}: {cause}. Give the HOST:PORT that `ray start "
            "--head` printed, or from outside the cluster ray://HOST:10001. Leave out --ray to "
            "train on this computer."
        ) from None
    try:
        yield ray
    finally:
        ray.shutdown()


def room_on(ray: Any, resource: str = "CPU") -> int:
    if not (room := int(ray.cluster_resources().get(resource, 0))):
        remedy = " Set algo.device=cpu." * (resource == "GPU")
        raise TeamlensError(f"The Ray cluster offers no {resource}.{remedy}")
    return room


def start_actor(ray: Any, kind: str, **resources: int) -> Any:
    """`kind` is `module:Class`. A node without teamlens can still say so, since the actor's own
    class travels by value."""
    wanted = version("teamlens")

    class Actor:
        def call(self, method: str, *arguments: Any) -> Any:
            from importlib import metadata
            from pkgutil import resolve_name

            if not hasattr(self, "inner"):
                found = [each.version for each in metadata.distributions(name="teamlens")]
                if found[:1] != [wanted]:
                    return False, f"Install teamlens {wanted} on every node of the Ray cluster."
                self.inner = resolve_name(kind)()
            return True, getattr(self.inner, method)(*arguments)

    return ray.remote(num_cpus=1, **resources)(Actor).remote()


def answer(ray: Any, pending: Any) -> Any:
    try:
        is_sound, content = ray.get(pending)
    except (ray.exceptions.RayError, ConnectionError) as error:
        if isinstance(cause := getattr(error, "cause", None), TeamlensError):
            raise TeamlensError(str(cause)) from None
        first_line = str(cause or error).strip().splitlines()[0]
        raise NodeLostError(f"A worker of the Ray cluster was lost: {first_line}") from None
    if not is_sound:
        raise TeamlensError(content)
    return content


class Cluster(Workers):
    def __init__(self, ray: Any, most: int | None, uses_gpu: bool) -> None:
        room = room_on(ray, "GPU" if uses_gpu else "CPU")
        super().__init__(min(room, most or room))
        self._ray, self._resources = ray, {"num_gpus": int(uses_gpu)}
        self._started, self._idle = list[Any](), SimpleQueue[Any]()

    def __exit__(self, *exception: object) -> None:
        self._abandon()

    def _abandon(self) -> None:
        for actor in self._started:
            self._ray.kill(actor)

    def _perform(self, task: Task[Result], tell: Tell) -> Result:
        parcel, actor, stop = pack(task), self._ready_actor(), False
        try:
            answer(self._ray, actor.call.remote("begin", parcel))
            while True:
                for kind, content in answer(self._ray, actor.call.remote("poll", stop)):
                    if kind == _FAILED:
                        raise TeamlensError(content)
                    if kind == _DONE:
                        self._idle.put(actor)
                        result: Result = content
                        return result
                    stop = bool(tell(content)) or stop
        except BaseException:
            self._ray.kill(actor)
            raise

    def _ready_actor(self) -> Any:
        """Once a node is gone, a new actor may wait for a core that an idle one holds."""
        fresh = None
        while not self.is_stopping:
            try:
                idle = self._idle.get_nowait()
            except Empty:
                if fresh is None:
                    fresh = start_actor(self._ray, f"{__name__}:Performer", **self._resources)
                    self._started.append(fresh)
                    greeting = fresh.call.remote("poll", False, 0)
                if self._ray.wait([greeting], timeout=_SECONDS_A_POLL)[0]:
                    return fresh
            else:
                if fresh is not None:
                    self._ray.kill(fresh)
                return idle
        raise KeyboardInterrupt


class Performer:
    """Does a task in a thread of an actor, which the driver polls."""

    def __init__(self) -> None:
        os.environ["TEAMLENS_CORES"] = "1"
        self._outbox, self._stop = SimpleQueue[tuple[int, Any]](), False

    def begin(self, parcel: bytes) -> None:
        self._stop = False
        threading.Thread(target=self._work, args=(parcel,), daemon=True).start()

    def poll(self, stop: bool, seconds: float = _SECONDS_A_POLL) -> list[tuple[int, Any]]:
        self._stop = stop
        try:
            first = self._outbox.get(timeout=seconds)
        except Empty:
            return []
        return [first, *(self._outbox.get() for _ in range(self._outbox.qsize()))]

    def _work(self, parcel: bytes) -> None:
        try:
            self._outbox.put((_DONE, perform(parcel, self._tell)))
        except BaseException as error:
            self._outbox.put((_FAILED, describe(error)))

    def _tell(self, news: Any) -> bool:
        self._outbox.put((_NEWS, news))
        return self._stop
