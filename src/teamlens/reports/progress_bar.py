"""Training progress on stderr: a live bar in a terminal or notebook, and plain lines elsewhere."""

from collections.abc import Sequence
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
    def __init__(self, seeds: Sequence[int], shown: bool) -> None:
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
        self._seeds = seeds
        self._tasks: dict[str, TaskID] = {}
        self._next_update = 0.0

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
        label = self._label(progress) + f", period {progress.period}" * bool(progress.period)
        details = _details(progress)
        if not self._live:
            self.say(f"{label} {progress.share:4.0%}  {details}")
            return
        if label not in self._tasks:
            self._tasks[label] = self._display.add_task(label, total=1, details="")
        task = self._tasks[label]
        self._display.update(task, completed=progress.share, details=details, refresh=True)

    def _label(self, progress: Progress) -> str:
        seed = progress.seed
        if progress.seeds > 1:
            return f"seeds {seed} to {seed + progress.seeds - 1}"
        place = f" ({self._seeds.index(seed) + 1}/{len(self._seeds)})"
        return f"seed {seed}{place if len(self._seeds) > 1 else ''}"


def _details(progress: Progress) -> str:
    parts = [f"{progress.seconds:.0f} s", f"{count(progress.steps)} steps"]
    if progress.seconds >= 1:
        parts.append(f"{count(progress.seeds * progress.steps / progress.seconds)}/s")
    if progress.returns:
        parts.append("return " + " : ".join(map(number, progress.returns.values())))
    return "  ".join(parts)
