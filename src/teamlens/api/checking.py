"""`check`."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from teamlens.envs.foreign.crew import closing_workers
from teamlens.envs.request import EnvLike
from teamlens.runs.checkup import Checkup, check_up
from teamlens.runs.keys import TRAINING, gather_keys
from teamlens.runs.training import plan_from_keys


@closing_workers()
def check(
    env: EnvLike,
    *,
    settings: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
    workers: int | None = None,
) -> Checkup:
    """Show what we understand of an environment: spaces, teams, speed, memory and faults.

    The arguments are those of `train`. A fault that would stop training is raised.
    """
    keys = gather_keys(settings, TRAINING, config)
    return check_up(plan_from_keys(env, None, keys, workers))
