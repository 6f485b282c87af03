"""The workers that hold a foreign environment's instances."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Protocol

from teamlens.core.errors import TeamlensError
from teamlens.core.machine import usable_cores
from teamlens.core.workers import worker
from teamlens.core.workers.process import SECONDS_TO_LEAVE, LostError, Process, packed


class Member(Protocol):
    def send(self, method: str, patience: float, arguments: Any) -> None: ...

    def receive(self) -> Any: ...

    def dismiss(self) -> None: ...

    def end(self, seconds: float) -> None: ...


class _Process(Process):
    def __init__(self) -> None:
        super().__init__("teamlens.envs.foreign.host:Host")

    def send(self, method: str, patience: float, arguments: Any) -> None:
        super().send(method, patience, packed(arguments, "The environment", "workers=0"))


class _InProcess:
    """For debugging: breakpoints work and exceptions keep their chain, but a hang is not caught."""

    def __init__(self) -> None:
        from teamlens.envs.foreign.host import Host

        self._host = Host(None)

    def send(self, method: str, patience: float, arguments: tuple[Any, ...]) -> None:
        with redirect_stdout(sys.stderr):
            self._answer = getattr(self._host, method)(*arguments)

    def receive(self) -> Any:
        return self._answer

    def dismiss(self) -> None:
        pass

    def end(self, seconds: float) -> None:
        if seconds:
            self._host.close()


class _Roster(threading.local):
    def __init__(self) -> None:
        self.started: list[Member] = []
        self.idle: list[Member] = []
        self.depth = 0
        self.remote: tuple[Callable[[], Member], int] | None = None


_roster = _Roster()


@contextmanager
def closing_workers() -> Iterator[None]:
    """Within it, workers are kept between jobs. When the outermost ends, none is left."""
    _roster.depth += 1
    try:
        yield
    finally:
        _roster.depth -= 1
        if not _roster.depth:
            _end(list(_roster.started), SECONDS_TO_LEAVE)


@contextmanager
def hiring(member: Callable[[], Member], count: int) -> Iterator[None]:
    """Within it, workers are made by `member`, and there is room for `count` of them."""
    _end(list(_roster.idle), SECONDS_TO_LEAVE)
    _roster.remote = member, count
    try:
        yield
    finally:
        _roster.remote = None
        _end(list(_roster.idle), SECONDS_TO_LEAVE)


def usual_workers() -> int:
    return _roster.remote[1] if _roster.remote else usable_cores()


class Crew:
    def __init__(self, workers: int, patience: float) -> None:
        """With no `workers`, the work is done in this process."""
        kind, room = _roster.remote or (_Process, workers)
        kind, workers = kind if workers else _InProcess, min(workers, room)
        idle = [e for e in _roster.idle if isinstance(e, _InProcess) != bool(workers)][
            : workers or 1
        ]
        _roster.idle[:] = [each for each in _roster.idle if each not in idle]
        hired = [kind() for _ in range((workers or 1) - len(idle))]
        _roster.started += hired
        self._members: list[Member] = [*idle, *hired]
        self._patience = patience
        self.locate: Callable[[int], str] = lambda member: "between two steps"

    def __len__(self) -> int:
        return len(self._members)

    def call(self, method: str, arguments: Sequence[tuple[Any, ...]] | None = None) -> list[Any]:
        """Each member gets its own `arguments`; where those run out, the rest stay idle."""
        calls = list(zip(self._members, arguments or [()] * len(self), strict=False))
        try:
            for member, own in calls:
                member.send(method, self._patience, own)
            return [self._answer_of(index) for index in range(len(calls))]
        except BaseException:
            members, self._members = self._members, []
            _end(members, 0)
            raise

    def release(self) -> None:
        members, self._members = self._members, []
        _roster.idle += members
        if not _roster.depth:
            _end(members, SECONDS_TO_LEAVE)

    def _answer_of(self, index: int) -> Any:
        member = self._members[index]
        try:
            return member.receive()
        except LostError as lost:
            assert isinstance(member, _Process)
            where, words = member.where or self.locate(index), _own_frames_dropped(str(lost))
            if words.startswith("Timeout"):
                raise TeamlensError(
                    f"The environment hung {where}: it gave no answer in {self._patience:g} s. If "
                    f"it is only slow, raise spec.timeout.\n\n{words.partition(chr(10))[2]}"
                ) from None
            raise TeamlensError(
                f"The environment's process died {where}, with {member.cause_of_death}."
                + (words and f"\n\n{words}")
            ) from None


def _own_frames_dropped(dump: str) -> str:
    ours, lines = (worker.__file__, str(Path(__file__).parent)), dump.splitlines(keepends=True)
    return "".join(line for line in lines if not any(place in line for place in ours))


def _end(members: Sequence[Member], seconds: float) -> None:
    for listing in (_roster.started, _roster.idle):
        listing[:] = [each for each in listing if each not in members]
    for member in members:
        member.dismiss()
    for member in members:
        member.end(seconds)
