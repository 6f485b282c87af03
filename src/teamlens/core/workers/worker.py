"""A worker process. It answers pickled calls from its standard input until that closes.

Each message back starts with one of the bytes below. Anything else is the traceback that
`faulthandler` wrote as the process hung or crashed.
"""

import faulthandler
import os
import pickle
import sys
from pkgutil import resolve_name
from time import monotonic
from typing import Any

ANSWER, FAULT, NOTE, QUESTION = b"\x01", b"\x02", b"\x03", b"\x04"
_SECONDS_BETWEEN_REWINDS = 0.2


class Line:
    """The private copies of the standard streams, out of reach of an environment's prints."""

    def __init__(self) -> None:
        self.calls, self._answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        faulthandler.enable(self._answers)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._hang_up)
        self._patience = self._wound = 0.0

    def _hang_up(self) -> None:
        """A helper that the environment forks must not keep the line open after our death."""
        for stream in (self.calls, self._answers):
            os.dup2(0, stream.fileno(), inheritable=False)

    def send(self, kind: bytes, content: Any) -> None:
        self._answers.write(kind + pickle.dumps(content))
        self._answers.flush()

    def watch(self, patience: float) -> None:
        """The watchdog is a thread in C, so it ends even a hang that holds the GIL."""
        self._patience, self._wound = patience, monotonic()
        if patience:
            faulthandler.dump_traceback_later(patience, exit=True, file=self._answers)

    def ask(self, content: Any) -> Any:
        self.send(QUESTION, content)
        return pickle.load(self.calls)

    def note(self, where: str | None) -> None:
        if where is not None:
            self.send(NOTE, where)
        if monotonic() > self._wound + _SECONDS_BETWEEN_REWINDS:
            self.watch(self._patience)


def serve() -> None:
    line = Line()
    sys.path[:], host_name = pickle.load(line.calls)
    from teamlens.core.errors import TeamlensError

    host = resolve_name(host_name)(line)
    while line.calls.peek(1):
        method, patience, arguments = pickle.load(line.calls)
        line.watch(patience)
        try:
            line.send(ANSWER, getattr(host, method)(*pickle.loads(arguments)))
        except (BrokenPipeError, EOFError):
            break
        except TeamlensError as error:
            line.send(FAULT, str(error))
        except Exception as error:
            line.send(FAULT, host.describe(error))
        faulthandler.cancel_dump_traceback_later()
    line.watch(5)
    host.close()


if __name__ == "__main__":
    serve()
