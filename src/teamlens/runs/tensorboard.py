"""Learning curves as TensorBoard's event files, in each run's folder."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from time import time
from typing import Any

from teamlens.core.errors import import_extra
from teamlens.core.files import writing
from teamlens.runs.progress import Logger

_NOT_PLOTTED = ("run", "period", "seed", "steps")
_MOST_OPEN_FILES = 32


@contextmanager
def logging_to(callback: Logger | None, tensorboard: bool) -> Iterator[Logger | None]:
    if not tensorboard:
        yield callback
        return
    import_extra("tensorboardX", "tensorboard", "--tensorboard")
    writers: dict[Path, Any] = {}

    def log(row: dict[str, Any]) -> None:
        period = f"-period-{row['period']}" if "period" in row else ""
        folder = row["run"] / "tensorboard" / f"seed-{row['seed']}{period}"
        with writing(folder):
            if folder not in writers:
                if len(writers) == _MOST_OPEN_FILES:
                    writers.pop(next(iter(writers))).close()
                writers[folder] = _open_writer(folder, row["steps"])
            writers[folder].write_event(_event(row))
            writers[folder].flush()
        if callback:
            callback(row)

    try:
        yield log
    finally:
        for writer in writers.values():
            with suppress(OSError):  # each row is flushed, so a failure has been told already
                writer.close()


def _open_writer(folder: Path, steps: int) -> Any:
    """`SummaryWriter` writes in a thread, and waits for ever once a full disk ends that."""
    folder.mkdir(parents=True, exist_ok=True)
    # A file is named by the second, which a resumed run may share with its first part.
    return import_module("tensorboardX.event_file_writer").EventsWriter(
        str(folder.absolute() / "events"), f".{steps}"
    )


def _event(row: dict[str, Any]) -> Any:
    scalar = import_module("tensorboardX.summary").scalar
    event = import_module("tensorboardX.proto.event_pb2").Event(wall_time=time(), step=row["steps"])
    for name, value in row.items():
        if name not in _NOT_PLOTTED and math.isfinite(value):
            event.summary.MergeFrom(scalar(name, value))
    return event
