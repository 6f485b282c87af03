"""`export`."""

from os import PathLike
from typing import TYPE_CHECKING

from teamlens.core.errors import import_extra
from teamlens.core.files import user_path
from teamlens.runs.opening import open_seed
from teamlens.runs.recipes import LearnerLike

if TYPE_CHECKING:
    from teamlens.exports.folder import Export


def export(
    run: str | PathLike[str],
    onnx: str | PathLike[str],
    *,
    seed: int | None = None,
    algo: LearnerLike | None = None,
) -> "Export":
    """Write each policy with its preprocessing as an ONNX file that takes raw observations.

    Args:
        run: A run, or one seed of it (`RUN/seed-3`).
        onnx: The folder for the files: `ROLE.onnx`, or `AGENT.onnx` where a role's agents differ.
        seed: Picks one of the run's seeds, by default the first.
        algo: The class of the run's learner, if that was your own subclass of a built-in one.
    """
    import_extra("onnx", "onnx", "Exporting to ONNX")
    from teamlens.exports.folder import write_models

    return write_models(*open_seed(run, seed, algo), user_path(onnx))
