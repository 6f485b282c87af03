"""Where tasks are done: in this thread, in several, or in a process for each core."""

import os
import pickle
import traceback
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from threading import Event, RLock
from time import monotonic
from typing import Any, Self, TypeAlias, TypeVar

from teamlens.core.code import files_behind, run_file
from teamlens.core.errors import TeamlensError
from teamlens.core.machine import usable_cores
from teamlens.core.workers.process import SECONDS_TO_LEAVE, LostError, Process, packed
from teamlens.core.workers.worker import Line
from teamlens.envs.foreign.crew import closing_workers
from teamlens.runs.interrupts import deferred_interrupts
from teamlens.runs.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
Tell: TypeAlias = Callable[[Any], bool | None]
"""Takes a task's news, and answers whether it should stop."""
Task: TypeAlias = Callable[[Tell], Result]

_SECONDS_BETWEEN_PROGRESS, _MOST_ATTEMPTS = 0.1, 4


class NodeLostError(TeamlensError):
    """The task was sound as far as anyone knows, and may be tried again."""


class Workers:
    """Threads of this process, which suit only work that runs without the GIL."""

    def __init__(self, size: int = 1) -> None:
        self.size, self.lock, self._stop = size, RLock(), Event()
        self._on_progress: Callable[[], None] = lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    @property
    def is_stopping(self) -> bool:
        return self._stop.is_set()

    def map(self, chore: Callable[[Item], None], items: Iterable[Item]) -> None:
        """Do `size` chores at a time. After a Ctrl-C or an exception, tasks are told to stop."""
        if type(self) is Workers and self.size == 1:
            for item in items:
                self._do_here(chore, item)
        else:
            self._do_side_by_side(chore, items)

    def call(
        self, task: Task[Result], hear: Tell, again: Callable[[], Task[Result]] | None = None
    ) -> Result:
        """For a chore: do one task. Only one chore hears news at a time. If its node is lost,
        `again` gives what is left of it."""

        def tell(news: Any) -> bool:
            with self.lock:
                if isinstance(news, Warning):
                    warnings.warn(news, stacklevel=1)
                    return self.is_stopping
                if isinstance(news, Progress):
                    self._on_progress()
                return bool(hear(news)) or self.is_stopping

        for _ in range(_MOST_ATTEMPTS - 1):
            with suppress(NodeLostError):
                return self._perform(task, tell)
            task = again() if again else task
        return self._perform(task, tell)

    def _perform(self, task: Task[Result], tell: Tell) -> Result:
        return task(tell)

    def _abandon(self) -> None:
        """Make the tasks under way end at once."""

    def _do_here(self, chore: Callable[[Item], None], item: Item) -> None:
        with ExitStack() as stack:

            def defer() -> None:  # not sooner, so that Ctrl-C still stops a compiler
                self._on_progress = lambda: None
                stack.enter_context(deferred_interrupts(self._stop))

            self._on_progress = defer
            chore(item)
        if self.is_stopping:
            raise KeyboardInterrupt

    def _do_side_by_side(self, chore: Callable[[Item], None], items: Iterable[Item]) -> None:
        def do(item: Item) -> None:
            try:
                if not self.is_stopping:
                    chore(item)
            except BaseException:
                self._stop.set()
                raise

        with ThreadPoolExecutor(self.size, "teamlens-train") as pool:
            try:
                with deferred_interrupts(self._stop):
                    chores = [pool.submit(do, item) for item in items]
                    # Waking up lets this thread hear a signal that the system gave to another.
                    while wait(chores, timeout=0.02).not_done:
                        pass
            except BaseException:
                self._stop.set()
                self._abandon()
                raise
        if self.is_stopping:
            raise next(filter(None, (each.exception() for each in chores)), KeyboardInterrupt())


class Processes(Workers):
    """Each is kept from task to task, with the code that it has loaded."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._started, self._idle = list[Process](), SimpleQueue[Process]()

    def __exit__(self, *exception: object) -> None:
        for process in self._started:
            process.dismiss()
        for process in self._started:
            process.end(SECONDS_TO_LEAVE)

    def _perform(self, task: Task[Result], tell: Tell) -> Result:
        parcel = pickle.dumps((pack(task),))
        try:
            process = self._idle.get_nowait()
        except Empty:
            cores = {"TEAMLENS_CORES": str(max(1, usable_cores() // self.size))}
            self._started.append(process := Process(f"{__name__}:Performer", cores))
        process.send("perform", 0, parcel)
        try:
            result: Result = process.receive(tell)
        except LostError as lost:
            hint = " If memory ran out, lower --jobs." * (process.cause_of_death == "SIGKILL")
            raise TeamlensError(
                f"Its process died, with {process.cause_of_death}.{hint} {lost}".strip()
            ) from None
        except BaseException:
            process.kill()
            raise
        self._idle.put(process)
        return result

    def _abandon(self) -> None:
        for process in self._started:
            process.kill()


def pack(task: Task[Any]) -> bytes:
    pickled = packed(task, "This run", "--jobs 1")
    return pickle.dumps((files_behind(pickled), pickled))


def perform(parcel: bytes, tell: Tell) -> Any:
    """In another process: do a task that was packed."""
    files, task = pickle.loads(parcel)
    for file in files:
        run_file(*file)
    next_progress = 0.0

    def tell_sparingly(news: Any) -> bool | None:
        nonlocal next_progress
        if isinstance(news, Progress):
            if monotonic() < next_progress and news.share < 1:
                return False
            next_progress = monotonic() + _SECONDS_BETWEEN_PROGRESS
        return tell(news)

    with warnings.catch_warnings(), closing_workers():
        warnings.showwarning = lambda warning, *place: tell(warning)  # type: ignore[assignment]
        return pickle.loads(task)(tell_sparingly)


def describe(error: BaseException) -> str:
    if isinstance(error, TeamlensError):
        return str(error)
    return "".join(traceback.format_exception(error)).rstrip()


class Performer:
    """What a process of `Processes` offers."""

    def __init__(self, line: Line) -> None:
        self._line, self._lock = line, RLock()

    def perform(self, parcel: bytes) -> Any:
        return perform(parcel, self._tell)

    def describe(self, error: Exception) -> str:
        return describe(error)

    def close(self) -> None:
        os._exit(0)  # it holds nothing, and JAX takes a second to leave

    def _tell(self, news: Any) -> bool:
        with self._lock:
            return bool(self._line.ask(news))
