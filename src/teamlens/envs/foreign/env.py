"""A foreign environment as an Env: each worker steps its share of the lanes in shared memory."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from teamlens.core.arrays import Array, Tree
from teamlens.core.batch import Decision
from teamlens.core.drawing import Artwork, Film, Stamp
from teamlens.core.env import Env, Episodes, check_legal
from teamlens.core.errors import TeamlensWarning
from teamlens.envs.foreign.crew import Crew, usual_workers
from teamlens.envs.foreign.host import whereabouts
from teamlens.envs.foreign.lane import Deal, Plan
from teamlens.envs.foreign.shared import share

_UNKNOWN_COLOUR = "#8a91a0"


class ForeignEnv(Env):
    """Lane l plays episodes l, l + lanes, and so on, so no worker waits to be dealt one."""

    keeps_episodes = False

    def __init__(
        self, plan: Plan, workers: int | None, measured: list[int], warned: set[str], lanes: int
    ) -> None:
        """`measured` are the numbers of an observation that serve as features. `warned` holds
        the kinds of warning that have been given."""
        self._measured, self._warned = measured, warned
        self._edges = np.array(plan.spec.head_edges)
        self._crew = crew = Crew(
            min(usual_workers() if workers is None else workers, lanes), plan.patience
        )
        # Once all have mapped the file, it needs no name.
        with TemporaryDirectory(prefix="teamlens-", ignore_cleanup_errors=True) as folder:
            path = Path(folder, "lanes")
            self._shared = share(path, plan.spec, lanes, create=True)
            shares = [range(first, lanes, len(crew)) for first in range(len(crew))]
            crew.call("attach", [(plan, path, lanes, own) for own in shares])
        super().__init__(plan.spec, self._shared.batch)
        crew.locate = lambda member: self._locate(shares[member])

    def reset(self, episodes: Episodes) -> None:
        self._deal = Deal(episodes.seed, episodes.split == "test", self.lanes, episodes.stop)
        self._start(episodes.first + np.arange(self.lanes))

    def step(self, decision: Decision) -> None:
        check_legal(self.spec, self.batch, decision.actions, self._edges)
        self._shared.decision.actions[:] = decision.actions
        self._shared.decision.amounts[:] = decision.amounts
        self._warn(self._crew.call("step"))

    def snapshot(self) -> Tree:
        return {"upcoming": self._shared.upcoming.copy(), "deal": np.array(self._deal, np.int64)}

    def restore(self, snapshot: Tree) -> None:
        self._deal = Deal(*snapshot["deal"].tolist())
        self._start(snapshot["upcoming"])

    def features(self, features: Array, contexts: Array) -> None:
        features[:] = self.batch.observations[..., self._measured]

    def artist(self, lane: int) -> "_Camera":
        return _Camera(self, self._crew)

    def close(self) -> None:
        self._crew.call("detach")
        self._crew.release()

    def _start(self, episodes: Array) -> None:
        self._shared.upcoming[:] = episodes
        self._warn(self._crew.call("reset", [(self._deal,)] * len(self._crew)))

    def _warn(self, by_worker: list[dict[str, str]]) -> None:
        for kind, message in (pair for each in by_worker for pair in each.items()):
            if kind not in self._warned:
                self._warned.add(kind)
                warnings.warn(message, TeamlensWarning, stacklevel=1)

    def _locate(self, lanes: range) -> str:
        busy = [lane for lane in lanes if self._shared.busy[lane]]
        return whereabouts(self.spec, self.batch, busy[0]) if busy else "between two steps"


class _Camera:
    """An artist whose every sprite is a whole picture from the environment's own `render`."""

    def __init__(self, env: Env, crew: Crew) -> None:
        self._crew, self._film, self._rate = crew, Film(), 10.0
        self._colours = dict.fromkeys(env.spec.names, _UNKNOWN_COLOUR)

    @property
    def artwork(self) -> Artwork:
        return Artwork(self._backdrop, self._film, max(2, round(self._rate)), self._colours)

    def stamps(self) -> list[Stamp]:
        ((picture, self._rate),) = self._crew.call("render")
        name = self._film.add(picture)
        if len(self._film) == 1:
            self._backdrop = self._film[name]
        return [Stamp(name, self._backdrop.width / 2, self._backdrop.height / 2)]
