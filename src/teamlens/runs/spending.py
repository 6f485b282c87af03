"""Spends one seed's budget, saving as it goes."""

from contextlib import closing
from time import monotonic

from teamlens.core.errors import TeamlensError
from teamlens.runs.checkpoint import Position
from teamlens.runs.folder import RunFolder
from teamlens.runs.interrupts import deferred_interrupts
from teamlens.runs.progress import Listener, Progress
from teamlens.runs.replica import Replica

SECONDS_BETWEEN_CHECKPOINTS = 5.0


def train_seed(folder: RunFolder, seed: int, listener: Listener) -> bool:
    """False if the seed had nothing left to spend."""
    saved = folder.checkpoint(seed)
    if saved and folder.is_finished(saved.position):
        return False
    with closing(Replica(folder.manifest, seed)) as replica:
        if saved:
            replica.restore(saved)
        spender = _Spender(folder, seed, replica, saved.position if saved else Position())
        if not saved:
            spender.save()
        try:
            spender.spend(listener)
        except TeamlensError as error:
            kept = f"The checkpoint at step {spender.saved_steps:,} in {folder.path} is intact."
            raise TeamlensError(f"{error} {kept}") from error
    return True


class _Spender:
    def __init__(self, folder: RunFolder, seed: int, replica: Replica, start: Position) -> None:
        self._folder, self._seed, self._replica = folder, seed, replica
        self._budget = folder.manifest.budgets[-1]
        self._position, self.saved_steps = start, start.steps
        if start.budget != (current := len(folder.manifest.budgets) - 1):
            before = {"steps_before_budget": start.steps, "seconds_before_budget": start.seconds}
            self._position = start.model_copy(update={"budget": current, **before})

    def spend(self, listener: Listener) -> None:
        # The first round and its save load or compile code. That is start-up, not learning time.
        self._play_round(clock_zero=None)
        self.save()
        clock_zero = monotonic() - self._position.seconds
        next_save = monotonic() + SECONDS_BETWEEN_CHECKPOINTS
        with deferred_interrupts() as interrupted:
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
        self._folder.save_seed(self._seed, self._replica.checkpoint(self._position))
        self.saved_steps = self._position.steps

    def _play_round(self, clock_zero: float | None) -> None:
        replica, before = self._replica, self._position
        totals = replica.play_round(1 - self._share())
        seconds = before.seconds if clock_zero is None else monotonic() - clock_zero
        steps = before.steps + replica.steps_per_round
        self._position = before.model_copy(update={"steps": steps, "seconds": seconds})
        replica.curve.add(totals, self._position, replica.figures(), last=self._share() == 1)

    def _share(self) -> float:
        return self._budget.share_spent(*self._position.spent)

    def _tell(self, listener: Listener) -> None:
        steps, seconds = self._position.steps, self._position.seconds
        returns = self._replica.curve.latest_returns()
        listener(Progress(self._folder.path, self._seed, self._share(), steps, seconds, returns))
