"""Spends the budget of some seeds, wherever that is done. It touches no file."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from math import ceil, sqrt
from pathlib import Path
from time import monotonic

from teamlens.core.env import PolicyMaker
from teamlens.runs.checkpoint import Checkpoint, Position
from teamlens.runs.manifest import Manifest
from teamlens.runs.progress import Progress
from teamlens.runs.replica import Pace, Replica
from teamlens.runs.workers import Tell

SECONDS_BETWEEN_CHECKPOINTS = 5.0
_ROUND_SECONDS, _MOST_ROWS, _LEAST_SPACING = 0.1, 500, 24


@dataclass(frozen=True)
class Job:
    run: Path
    manifest: Manifest
    seeds: range
    saved: Checkpoint | None
    teachers: Mapping[str, PolicyMaker]

    def __call__(self, tell: Tell) -> None:
        """Tells each `Progress` and `Checkpoint`, and ends early if the answer says so."""
        with closing(Replica(self.manifest, self.seeds, teachers=self.teachers)) as replica:
            if self.saved:
                replica.restore(self.saved)
            spender = _Spender(self, replica, tell)
            if not self.saved:
                spender.save()
            spender.spend()


class _Spender:
    def __init__(self, job: Job, replica: Replica, tell: Tell) -> None:
        self._job, self._replica, self._tell = job, replica, tell
        self._budget, self._lanes = job.manifest.budget, job.manifest.lanes
        self._position = start = job.saved.position if job.saved else Position()
        if start.budget != (current := len(job.manifest.budgets) - 1):
            before = {"steps_before_budget": start.steps, "seconds_before_budget": start.seconds}
            self._position = start.model_copy(update={"budget": current, **before})
        self._turns = 1 if replica.is_bound else replica.period

    def spend(self) -> None:
        # The first round and its save load or compile code. That is start-up, not learning time.
        self._play_round(clock_zero=None)
        if not self._replica.is_bound:
            self.save()
        clock_zero = monotonic() - self._position.seconds
        next_save = monotonic() + SECONDS_BETWEEN_CHECKPOINTS
        while not self._tell(self._progress()) and self._share() < 1:
            began = monotonic()
            self._play_round(clock_zero)
            # Saving one round early keeps slow rounds from stretching the interval.
            if 2 * monotonic() - began >= next_save:
                self.save()
                next_save = monotonic() + SECONDS_BETWEEN_CHECKPOINTS
        self.save()

    def save(self) -> None:
        self._tell(self._replica.checkpoint(self._position))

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
        if self._job.manifest.spec.payoffs:  # strategies move fastest at the start
            spacing = min(spacing, max(_LEAST_SPACING, 2 ** (done.bit_length() - 5)))
        return min(spacing - done % spacing, whole - done)

    def _fit_turns(self, turns: int, seconds: float) -> None:
        wanted = min(_ROUND_SECONDS, (self._budget.seconds or float("inf")) / _MOST_ROWS)
        self._turns = max(1, min(2 * self._turns, int(turns * wanted / max(seconds, 1e-6))))

    def _share(self) -> float:
        return self._budget.share_spent(*self._position.spent)

    def _progress(self) -> Progress:
        job, place, periods = self._job, self._position, self._job.manifest.spec.periods
        return Progress(
            job.run,
            job.seeds[0],
            self._share(),
            place.steps,
            place.seconds,
            self._replica.curve.latest_returns(),
            len(job.seeds),
            f"{job.manifest.period_number} of {periods}" * (periods > 1),
        )
