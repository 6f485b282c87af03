"""Worker processes, seen from the process that trains.

They are started afresh, never forked, since JAX does not survive a fork. Unlike multiprocessing's,
they do not import the user's script, which so needs no `__main__` guard.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.envs.foreign import worker

_QUIET_AND_SINGLE_THREADED = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_VIDEODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "PYTHONUNBUFFERED": "1",
}
_SECONDS_TO_LEAVE = 3


class _LostError(Exception):
    """A worker has ended. The argument is what it wrote last."""


class _Process:
    def __init__(self) -> None:
        self.where: str | None = None
        self.process = subprocess.Popen(
            # By its path and with -P, so that no folder's files can stand in for Python's own.
            [sys.executable, "-P", worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_QUIET_AND_SINGLE_THREADED | dict(os.environ),
            # Ctrl-C then reaches only the trainer, which still needs its workers in order to save.
            start_new_session=True,
        )
        self._write(pickle.dumps(sys.path))

    def send(self, method: str, patience: float, arguments: tuple[Any, ...]) -> None:
        self.where = None
        self._write(pickle.dumps((method, patience, _packed(arguments))))

    def receive(self) -> Any:
        answers: Any = self.process.stdout
        while (kind := answers.read(1)) == worker.NOTE:
            self.where = pickle.load(answers)
        if kind == worker.FAULT:
            raise TeamlensError(pickle.load(answers))
        if kind != worker.ANSWER:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_SECONDS_TO_LEAVE)
            self._kill_group()
            raise _LostError((kind + answers.read()).decode(errors="replace"))
        return pickle.load(answers)

    def dismiss(self) -> None:
        with suppress(OSError):
            self.process.stdin.close()  # type: ignore[union-attr]

    def end(self, seconds: float) -> None:
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        self._kill_group()
        self.process.wait()
        self.process.stdout.close()  # type: ignore[union-attr]

    def _kill_group(self) -> None:
        """The group holds whatever the environment has started."""
        with suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()

    def _write(self, message: bytes) -> None:
        calls: Any = self.process.stdin
        with suppress(OSError):  # `receive` finds out why
            calls.write(message)
            calls.flush()


class _InProcess:
    """For debugging: breakpoints work and exceptions keep their chain, but a hang is not caught."""

    where = None

    def __init__(self) -> None:
        from teamlens.envs.foreign.host import Host

        self._host = Host(lambda where: None)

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


_Member = _Process | _InProcess


class _Roster(threading.local):
    def __init__(self) -> None:
        self.started: list[_Member] = []
        self.idle: list[_Member] = []
        self.depth = 0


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
            _end(list(_roster.started), _SECONDS_TO_LEAVE)


class Crew:
    def __init__(self, workers: int, patience: float) -> None:
        """With no `workers`, the work is done in this process."""
        kind = _Process if workers else _InProcess
        idle = [each for each in _roster.idle if isinstance(each, kind)][: workers or 1]
        _roster.idle[:] = [each for each in _roster.idle if each not in idle]
        hired = [kind() for _ in range((workers or 1) - len(idle))]
        _roster.started += hired
        self._members: list[_Member] = [*idle, *hired]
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
            _end(members, _SECONDS_TO_LEAVE)

    def _answer_of(self, index: int) -> Any:
        member = self._members[index]
        try:
            return member.receive()
        except _LostError as lost:
            assert isinstance(member, _Process)
            where, words = member.where or self.locate(index), _own_frames_dropped(str(lost))
            if words.startswith("Timeout"):
                raise TeamlensError(
                    f"The environment hung {where}: it gave no answer in {self._patience:g} s. If "
                    f"it is only slow, raise spec.timeout.\n\n{words.partition(chr(10))[2]}"
                ) from None
            code = member.process.wait()
            cause = signal.Signals(-code).name if code < 0 else f"exit code {code}"
            raise TeamlensError(
                f"The environment's process died {where}, with {cause}."
                + (words and f"\n\n{words}")
            ) from None


def _packed(arguments: tuple[Any, ...]) -> bytes:
    import cloudpickle

    try:
        packed: bytes = cloudpickle.dumps(arguments)
    except (pickle.PicklingError, TypeError) as error:
        raise TeamlensError(
            f"The environment cannot be sent to a worker process: {error}. Create such things "
            "inside the function that makes it, or use workers=0."
        ) from error
    return packed


def _own_frames_dropped(dump: str) -> str:
    folder = os.path.dirname(worker.__file__)  # noqa: PTH120
    return "".join(line for line in dump.splitlines(keepends=True) if folder not in line)


def _end(members: Sequence[_Member], seconds: float) -> None:
    for listing in (_roster.started, _roster.idle):
        listing[:] = [each for each in listing if each not in members]
    for member in members:
        member.dismiss()
    for member in members:
        member.end(seconds)
