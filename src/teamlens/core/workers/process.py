"""A worker process, seen from the one that started it.

It is started afresh, never forked, since JAX does not survive a fork. Unlike multiprocessing's,
it does not import the user's script, which so needs no `__main__` guard.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.core.workers import worker

_QUIET_AND_SINGLE_THREADED = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_VIDEODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "PYTHONUNBUFFERED": "1",
}
SECONDS_TO_LEAVE = 3


class LostError(Exception):
    """A worker has ended. The argument is what it wrote last."""


class Process:
    def __init__(self, host: str, variables: Mapping[str, str] = {}) -> None:
        """`host` names the class whose methods it offers, as `module:Class`."""
        self.where: str | None = None
        self.process = subprocess.Popen(
            # By its path and with -P, so that no folder's files can stand in for Python's own.
            [sys.executable, "-P", worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_QUIET_AND_SINGLE_THREADED | dict(os.environ) | dict(variables),
            # Ctrl-C then reaches only the trainer, which still needs its workers in order to save.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._write(pickle.dumps((sys.path, host)))

    def send(self, method: str, patience: float, arguments: bytes) -> None:
        """It is ended if it takes more than `patience` seconds, unless that is 0."""
        self.where = None
        self._write(pickle.dumps((method, patience, arguments)))

    def receive(self, reply: Callable[[Any], Any] = lambda question: None) -> Any:
        answers: Any = self.process.stdout
        while (kind := answers.read(1)) in (worker.NOTE, worker.QUESTION):
            try:
                content = pickle.load(answers)
            except (EOFError, pickle.UnpicklingError):  # it died in mid-sentence
                continue
            if kind == worker.NOTE:
                self.where = content
            else:
                self._write(pickle.dumps(reply(content)))
        if kind == worker.FAULT:
            raise TeamlensError(pickle.load(answers))
        if kind != worker.ANSWER:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(SECONDS_TO_LEAVE)
            self.kill()
            raise LostError((kind + answers.read()).decode(errors="replace"))
        return pickle.load(answers)

    def dismiss(self) -> None:
        with suppress(OSError):
            self.process.stdin.close()  # type: ignore[union-attr]

    def end(self, seconds: float) -> None:
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        self.kill()
        self.process.wait()
        self.process.stdout.close()  # type: ignore[union-attr]

    @property
    def cause_of_death(self) -> str:
        code = self.process.wait()
        return signal.Signals(-code).name if code < 0 else f"exit code {code}"

    def kill(self) -> None:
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


def packed(content: Any, subject: str, remedy: str) -> bytes:
    import cloudpickle

    try:
        result: bytes = cloudpickle.dumps(content)
    except (pickle.PicklingError, TypeError) as error:
        raise TeamlensError(
            f"{subject} cannot be sent to a worker process: {error}. Create such things inside the "
            f"function that makes it, or use {remedy}."
        ) from error
    return result
