"""Training whose result is only looked at, and never written to a folder."""

from collections.abc import Iterator, Mapping
from contextlib import closing

from teamlens.core.env import PolicyMaker
from teamlens.runs.checkpoint import Checkpoint, Position
from teamlens.runs.manifest import Manifest
from teamlens.runs.replica import Pace, Replica
from teamlens.runs.training import seeds_together

ROWS = 10
_MOST_STEPS_AT_A_TIME = 200_000
"""Between which Ctrl-C is heard."""


def train_unsaved(
    manifest: Manifest,
    steps: int,
    fixed: PolicyMaker | None = None,
    teachers: Mapping[str, PolicyMaker] = {},
) -> Iterator[Checkpoint]:
    """Each seed's weights, and a curve of up to ROWS rows. The rest is as for a `Replica`."""
    lanes, together = (
        manifest.lanes,
        seeds_together(manifest.spec, manifest.learners, manifest.lanes),
    )
    for seeds in manifest.model_copy(update={"together": together}).cohorts:
        with closing(Replica(manifest, seeds, fixed, teachers)) as replica:
            done = 0
            for row in range(1, ROWS + 1):
                while (left := -((done - row * steps // ROWS) // lanes)) > 0:
                    turns = min(left, max(1, _MOST_STEPS_AT_A_TIME // (lanes * len(seeds))))
                    turns = turns if replica.is_bound else replica.period
                    replica.play(turns, Pace(done, steps, lanes * replica.is_bound))
                    done += turns * lanes
                replica.curve.add_row(Position(steps=max(done, 1)), {})
            whole = Checkpoint(
                "", Position(steps=done), replica.curve.table(), replica.weights(), {}
            )
        yield from (whole.of_seed(place, len(seeds)) for place in range(len(seeds)))
