"""Trains some seeds without saving them, and scores them. It may do so in another process."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.env import Episodes, PolicyMaker
from teamlens.runs.checkpoint import Checkpoint, seed_weights
from teamlens.runs.entrants import always
from teamlens.runs.manifest import Manifest
from teamlens.runs.progress import Progress
from teamlens.runs.spending import Job
from teamlens.runs.workers import Tell
from teamlens.studies.scoring import episode_scores


@dataclass(frozen=True)
class Attempt:
    name: str
    manifest: Manifest
    teachers: Mapping[str, PolicyMaker]
    team: str
    episodes: Episodes

    def __call__(self, tell: Tell) -> Array | None:
        """By seed and episode, or None if it was told to stop."""
        manifest, scores = self.manifest, []
        for seeds in manifest.cohorts:
            if not (saved := self._train(seeds, tell)):
                return None
            for place in range(len(seeds)):
                policy = always(manifest.policy(seed_weights(saved.weights, place, len(seeds))))
                scores.append(episode_scores(manifest.env, policy, self.team, self.episodes))
        return np.array(scores)

    def _train(self, seeds: range, tell: Tell) -> Checkpoint | None:
        latest, share = None, 0.0

        def hear(news: Progress | Checkpoint) -> bool | None:
            nonlocal latest, share
            if isinstance(news, Checkpoint):
                latest = news
                return None
            share = news.share
            return tell(news)

        Job(Path(self.name), self.manifest, seeds, None, self.teachers)(hear)
        return latest if share >= 1 else None
