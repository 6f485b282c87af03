"""Learning curves as TensorBoard's event files, in each run's folder."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from teamlens.core.errors import import_extra
from teamlens.runs.progress import Logger

_NOT_PLOTTED = ("run", "period", "seed", "steps")
_MOST_OPEN_FILES = 32


@contextmanager
def logging_to(callback: Logger | None, tensorboard: bool) -> Iterator[Logger | None]:
    if not tensorboard:
        yield callback
        return
    library, writers = (
        import_extra("tensorboardX", "tensorboard", "--tensorboard"),
        dict[Any, Any](),
    )

    def log(row: dict[str, Any]) -> None:
        period = f"-period-{row['period']}" if "period" in row else ""
        folder = row["run"] / "tensorboard" / f"seed-{row['seed']}{period}"
        if folder not in writers:
            if len(writers) == _MOST_OPEN_FILES:
                writers.pop(next(iter(writers))).close()
            # A file is named by the second, which a resumed run may share with its first part.
            suffix = f".{row['steps']}"
            writers[folder] = library.SummaryWriter(
                str(folder), flush_secs=5, filename_suffix=suffix
            )
        for name, value in row.items():
            if name not in _NOT_PLOTTED and math.isfinite(value):
                writers[folder].add_scalar(name, value, row["steps"])
        if callback:
            callback(row)

    try:
        yield log
    finally:
        for writer in writers.values():
            writer.close()
