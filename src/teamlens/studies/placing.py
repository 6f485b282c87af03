"""Chooses where work is done: on this computer, or on a Ray cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from teamlens.envs.foreign.crew import hiring
from teamlens.runs.dispatch import local_workers
from teamlens.runs.manifest import Manifest
from teamlens.runs.workers import Workers
from teamlens.studies.cluster import Cluster, connected, room_on
from teamlens.studies.rollouts import RemoteMember


@dataclass(frozen=True)
class Place:
    jobs: int | None
    ray: Any
    """The module, once it is connected."""

    @contextmanager
    def workers(self, manifests: Sequence[Manifest]) -> Iterator[Workers]:
        """For one task of each manifest. A lone one in a Python environment stays here, and the
        cluster plays its lanes."""
        local = local_workers(manifests, self.jobs)
        if self.ray is None or not manifests:
            with local:
                yield local
        elif len(manifests) == 1 and manifests[0].spec.step_cost:
            with hiring(partial(RemoteMember, self.ray), room_on(self.ray)):
                yield local
        else:
            with Cluster(self.ray, self.jobs, any(each.uses_gpu for each in manifests)) as cluster:
                yield cluster


@contextmanager
def placed(jobs: int | None, address: str | None) -> Iterator[Place]:
    local_workers([], jobs)  # which refuses a wrong number before any folder is made
    if address is None:
        yield Place(jobs, None)
    else:
        with connected(address.strip()) as ray:
            yield Place(jobs, ray)
