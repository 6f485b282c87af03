"""Training progress on stderr: a live bar in a terminal or notebook, and plain lines elsewhere."""

from pathlib import Path
from time import monotonic
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn
from rich.progress import Progress as Display

from teamlens.runs.progress import Progress
from teamlens.runs.wording import count, number

_SECONDS_BETWEEN_FRAMES = 0.25
_SECONDS_BETWEEN_LINES = 5.0


class ProgressBar:
    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._live = shown and (self._console.is_terminal or self._console.is_jupyter)
        # Drawn from the training thread, since a refresh thread would fight it for the GIL.
        self._display = Display(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=12),
            TaskProgressColumn(),
            TextColumn("{task.fields[details]}", markup=False),
            console=self._console,
            auto_refresh=False,
            disable=not self._live,
            redirect_stdout=False,
        )
        self.names_runs, self._tasks = False, dict[tuple[Path, int], TaskID]()
        self.names_seeds = True
        self._whole: TaskID | None = None
        self._next_update, self._done, self._total = 0.0, 0, 0

    def expect(self, total: int) -> None:
        """So many will train, and each is shown only while it does."""
        self._done, self._total = 0, total
        if self._whole is not None:
            self._display.remove_task(self._whole)
            self._whole = None
        if total > 1:
            self._whole = self._display.add_task("all", total=total, details="")

    def __enter__(self) -> Self:
        self._display.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._display.stop()

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True, emoji=False)

    def update(self, progress: Progress) -> None:
        if monotonic() < self._next_update and progress.share < 1:
            return
        pause = _SECONDS_BETWEEN_FRAMES if self._live else _SECONDS_BETWEEN_LINES
        self._next_update = monotonic() + pause
        label, details = self._label(progress), _details(progress)
        self._done += progress.share >= 1
        tally = f"{self._done} of {self._total} done" * (self._total > 1)
        if not self._live:
            self.say(f"{label} {progress.share:4.0%}  {details}{tally and f'  ({tally})'}")
            return
        if (key := (progress.run, progress.seed)) not in self._tasks:
            self._tasks[key] = self._display.add_task(label, total=1, details="")
        if self._whole is not None:
            self._display.update(self._whole, completed=self._done, details=tally)
        self._display.update(
            self._tasks[key], description=label, completed=progress.share, details=details
        )
        if self._total != 1 and progress.share >= 1:
            self._display.remove_task(self._tasks.pop(key))
        self._display.refresh()

    def retire(self, run: Path, seed: int) -> None:
        """It ends short of its budget."""
        self._done += 1
        if (run, seed) in self._tasks:
            self._display.remove_task(self._tasks.pop((run, seed)))

    def _label(self, progress: Progress) -> str:
        first, last = progress.seed, progress.seed + progress.seeds - 1
        parts = (
            progress.run.name * self.names_runs,
            (f"seeds {first} to {last}" if last > first else f"seed {first}") * self.names_seeds,
            f"period {progress.period}" * bool(progress.period),
        )
        return ", ".join(filter(None, parts))


def _details(progress: Progress) -> str:
    parts = [f"{progress.seconds:.0f} s", f"{count(progress.steps)} steps"]
    if progress.seconds >= 1:
        parts.append(f"{count(progress.seeds * progress.steps / progress.seconds)}/s")
    if progress.returns:
        parts.append("return " + " : ".join(map(number, progress.returns.values())))
    return "  ".join(parts)
