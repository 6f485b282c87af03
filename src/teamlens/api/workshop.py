"""What `train`, `study` and `tune` share: a place to work in, and those who watch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from teamlens.reports.progress_bar import ProgressBar
from teamlens.runs.dispatch import Chore, train_chores
from teamlens.runs.folder import resume_command
from teamlens.runs.progress import Listener, Logger
from teamlens.runs.tensorboard import logging_to
from teamlens.studies.placing import Place, placed


@dataclass(frozen=True)
class Workshop:
    place: Place
    bar: ProgressBar
    listener: Listener
    logger: Logger | None

    def train(
        self,
        home: Path,
        chores: Sequence[Chore],
        on_failure: Callable[[Chore, Exception], None] | None = None,
    ) -> None:
        """`home` is the run or the study that holds them all."""
        try:
            with self.bar, self.place.workers([each.folder.manifest for each in chores]) as workers:
                self.bar.say(
                    f"Training in {home} (a first run compiles its code, which takes a while)"
                )
                self.bar.expect(len(chores))
                train_chores(chores, workers, self.listener, self.logger, on_failure)
        except KeyboardInterrupt:
            self.bar.say(f"Stopped. {resume_command(home)} goes on from the last checkpoint.")
            raise


@contextmanager
def workshop(
    jobs: int | None,
    ray: str | None,
    progress: bool | Listener,
    logger: Logger | None = None,
    tensorboard: bool = False,
) -> Iterator[Workshop]:
    bar = ProgressBar(shown=progress is True)
    with logging_to(logger, tensorboard) as log, placed(jobs, ray) as place:
        yield Workshop(place, bar, progress if callable(progress) else bar.update, log)
