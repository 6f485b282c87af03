"""Spends a run's budget, saving as it goes."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, nullcontext
from math import ceil, sqrt
from threading import Event, Lock
from time import monotonic

from teamlens.core.errors import TeamlensError
from teamlens.core.machine import usable_cores
from teamlens.runs.checkpoint import Position
from teamlens.runs.folder import RunFolder
from teamlens.runs.interrupts import deferred_interrupts
from teamlens.runs.progress import Listener, Progress
from teamlens.runs.replica import Pace, Replica
from teamlens.runs.teachers import teachers_of

SECONDS_BETWEEN_CHECKPOINTS = 5.0
_ROUND_SECONDS, _MOST_ROWS, _LEAST_SPACING = 0.1, 500, 24
Interrupts = AbstractContextManager[Event]


def train_run(folder: RunFolder, listener: Listener) -> list[int]:
    """Returns the seeds that had nothing left to spend."""
    spent = [{*_train_period(each, listener)} for each in folder.periods]
    return sorted(set.intersection(*spent))


def _train_period(folder: RunFolder, listener: Listener) -> list[int]:
    cohorts = folder.manifest.cohorts
    if folder.manifest.is_bound and min(len(cohorts), usable_cores()) > 1:
        trained = _train_on_every_core(folder, listener)
    else:
        trained = [_train_cohort(folder, each, listener, deferred_interrupts()) for each in cohorts]
    return [seed for each, was in zip(cohorts, trained, strict=True) if not was for seed in each]


def _train_on_every_core(folder: RunFolder, listener: Listener) -> list[bool]:
    """Bound replicas run without the GIL."""
    cohorts, lock = folder.manifest.cohorts, Lock()
    # Compiling first keeps it from the threads, where Ctrl-C could not stop it.
    with closing(_replica(folder, cohorts[0][:1])) as first:
        first.play(1, Pace(0))

    def tell(progress: Progress) -> None:
        with lock:
            listener(progress)

    def train(seeds: range) -> bool:
        try:
            return stop.is_set() or _train_cohort(folder, seeds, tell, nullcontext(stop))
        except BaseException:
            stop.set()
            raise

    with (
        deferred_interrupts() as stop,
        ThreadPoolExecutor(usable_cores(), "teamlens-train") as pool,
    ):
        jobs = [pool.submit(train, each) for each in cohorts]
        # Waking up lets this thread hear a signal that the system gave to another.
        while wait(jobs, timeout=0.02).not_done:
            pass
        faults = [fault for job in jobs if (fault := job.exception())]
    if stop.is_set():
        raise next(
            (each for each in faults if not isinstance(each, KeyboardInterrupt)),
            KeyboardInterrupt(),
        )
    return [job.result() for job in jobs]


def _replica(folder: RunFolder, seeds: range) -> Replica:
    return Replica(folder.manifest, seeds, teachers=teachers_of(folder.manifest, folder.path))


def _train_cohort(
    folder: RunFolder, seeds: range, listener: Listener, interrupts: Interrupts
) -> bool:
    saved = folder.cohort_checkpoint(seeds)
    if saved and folder.is_finished(saved.position):
        return False
    with closing(_replica(folder, seeds)) as replica:
        if saved:
            replica.restore(saved)
        spender = _Spender(folder, seeds, replica, saved.position if saved else Position())
        if not saved:
            spender.save()
        try:
            spender.spend(listener, interrupts)
        except TeamlensError as error:
            kept = f"The checkpoint at step {spender.saved_steps:,} in {folder.path} is intact."
            raise TeamlensError(f"{error} {kept}") from error
    return True


class _Spender:
    def __init__(self, folder: RunFolder, seeds: range, replica: Replica, start: Position) -> None:
        self._folder, self._seeds, self._replica = folder, seeds, replica
        self._budget, self._lanes = folder.manifest.budget, folder.manifest.lanes
        self._position, self.saved_steps = start, start.steps
        if start.budget != (current := len(folder.manifest.budgets) - 1):
            before = {"steps_before_budget": start.steps, "seconds_before_budget": start.seconds}
            self._position = start.model_copy(update={"budget": current, **before})
        self._turns = 1 if replica.is_bound else replica.period

    def spend(self, listener: Listener, interrupts: Interrupts) -> None:
        # The first round and its save load or compile code. That is start-up, not learning time.
        self._play_round(clock_zero=None)
        if not self._replica.is_bound:
            self.save()
        clock_zero = monotonic() - self._position.seconds
        next_save = monotonic() + SECONDS_BETWEEN_CHECKPOINTS
        with interrupts as interrupted:
            self._tell(listener)
            while self._share() < 1 and not interrupted.is_set():
                began = monotonic()
                self._play_round(clock_zero)
                # Saving one round early keeps slow rounds from stretching the interval.
                if 2 * monotonic() - began >= next_save:
                    self.save()
                    next_save = monotonic() + SECONDS_BETWEEN_CHECKPOINTS
                self._tell(listener)
            self.save()
        if interrupted.is_set():
            raise KeyboardInterrupt

    def save(self) -> None:
        self._folder.save_cohort(self._seeds, self._replica.checkpoint(self._position))
        self.saved_steps = self._position.steps

    def _play_round(self, clock_zero: float | None) -> None:
        replica, before, began = self._replica, self._position, monotonic()
        turns, pace, to_row = self._turns, Pace(self._share()), None
        if replica.is_bound and self._budget.steps:
            to_row = self._turns_to_row(self._budget.steps)
            turns, pace = min(turns, to_row), Pace(before.spent[0], self._budget.steps, self._lanes)
        replica.play(turns, pace)
        if replica.is_bound:
            self._fit_turns(turns, monotonic() - began)
        seconds = before.seconds if clock_zero is None else monotonic() - clock_zero
        steps = before.steps + turns * self._lanes
        self._position = before.model_copy(update={"steps": steps, "seconds": seconds})
        is_last = self._share() == 1
        if turns == to_row or (to_row is None and replica.curve.is_due(self._position, is_last)):
            replica.curve.add_row(self._position, replica.figures())

    def _turns_to_row(self, steps: int) -> int:
        """A bound replica's rows fall at set steps, so its rounds' lengths change nothing."""
        whole, done = ceil(steps / self._lanes), self._position.spent[0] // self._lanes
        spacing = ceil(whole / min(2 * sqrt(whole), _MOST_ROWS))
        if self._folder.manifest.spec.payoffs:  # strategies move fastest at the start
            spacing = min(spacing, max(_LEAST_SPACING, 2 ** (done.bit_length() - 5)))
        return min(spacing - done % spacing, whole - done)

    def _fit_turns(self, turns: int, seconds: float) -> None:
        wanted = min(_ROUND_SECONDS, (self._budget.seconds or float("inf")) / _MOST_ROWS)
        self._turns = max(1, min(2 * self._turns, int(turns * wanted / max(seconds, 1e-6))))

    def _share(self) -> float:
        return self._budget.share_spent(*self._position.spent)

    def _tell(self, listener: Listener) -> None:
        place, seeds = self._position, self._seeds
        manifest, periods = self._folder.manifest, self._folder.manifest.spec.periods
        returns = self._replica.curve.latest_returns()
        listener(
            Progress(
                self._folder.path,
                seeds[0],
                self._share(),
                place.steps,
                place.seconds,
                returns,
                len(seeds),
                f"{manifest.period % periods + 1} of {periods}" * (periods > 1),
            )
        )
