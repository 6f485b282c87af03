"""Eight seeds on two cores beside one, and a study on a Ray cluster."""

import os
import tempfile
from pathlib import Path

from benchmarks.processes import timed
from benchmarks.results import NotHereError, Result
from tests import cluster
from tests.conftest import weights_of

_LEAST_GAIN, _STEPS = 1.8, 2e6
_ROUNDS = 3


def _trained(out, cores, *options):
    def confine():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    line = "train", "kaz", "--steps", _STEPS, "--no-report", "--out", out, *options
    return timed(*line, preexec_fn=confine)[0], weights_of(out)


def run():
    if not cluster.can_isolate():
        raise NotHereError("Ray needs a network namespace of its own.")
    with tempfile.TemporaryDirectory() as scratch:
        _, alone = _trained(Path(scratch, "alone"), 2, "--seed", 7)
        rounds = [
            [_trained(Path(scratch, f"{n}-{cores}"), cores, "--seeds", 8) for cores in (1, 2)]
            for n in range(_ROUNDS)
        ]
        rounds.sort(key=lambda pair: pair[0][0] / pair[1][0])
        (slow, in_turn), (quick, at_once) = rounds[_ROUNDS // 2]
        yield Result(
            "Eight seeds: one core, two cores",
            f"{slow:.0f} s, {quick:.0f} s: {slow / quick:.2f}×",
            f"{_LEAST_GAIN}×",
            slow / quick >= _LEAST_GAIN,
        )
        is_same = in_turn == at_once and alone[7] == at_once[7]
        yield _check("The weights on two cores, on one, and of seed 7 alone", is_same)
        found = cluster.isolated("tests.test_cluster:everything_on_two_nodes", scratch)
    yield _check(
        "A study on two Ray nodes, one killed in mid-run, and locally", found["a node lost"]
    )
    yield _check("A Python environment's lanes on those nodes, and locally", found["rollouts"])


def _check(measure, is_same):
    return Result(measure, "equal" if is_same else "different", "equal", is_same)
