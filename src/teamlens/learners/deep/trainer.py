"""From a finished window of experience to the next parameters."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np

from teamlens.core.arrays import Array, Tree
from teamlens.core.errors import TeamlensError
from teamlens.core.spec import Spec
from teamlens.core.streams import root_key
from teamlens.learners.deep.acting import Actor
from teamlens.learners.deep.descent import (
    Loss,
    Step,
    descend,
    fresh_adam,
)
from teamlens.learners.deep.devices import LEARNING, device_for, explaining_a_full_device
from teamlens.learners.deep.layers import initial_parameters
from teamlens.learners.deep.scales import Scales
from teamlens.learners.deep.window import Window, as_samples

_PIECE_SEATS, _PIECE_IMAGES = 1100, 128


class Progress(NamedTuple):
    """Everything that an update changes."""

    parameters: Tree
    adam: Tree
    figures: Array
    updates: Array
    kept: Tree
    """What else the learner carries from one update to the next."""


class Trainer(ABC):
    figure_names: ClassVar[tuple[str, ...]]

    def __init__(
        self, spec: Spec, agents: Sequence[int], actor: Actor, settings: Any, seed: int
    ) -> None:
        self.actor, self.settings = actor, settings
        self._scales = Scales(spec, agents, actor.senses.sizes, settings.standardise)
        self._key = int(root_key(seed, f"learner/{spec.agents[agents[0]].team}"))
        self._device = device_for(settings.device, LEARNING)
        self.gpu = self._device if settings.device == "gpu" else None

    @abstractmethod
    def extend(self, parameters: Tree) -> tuple[Tree, Tree]:
        """The first parameters with what the layers do not give, and the first `kept`."""

    @abstractmethod
    def learn_from(self, progress: Progress, window: Window, remaining: float) -> Progress: ...

    def begin(self) -> Progress:
        sums = self._scales.begin()
        parameters = initial_parameters(self.actor.model.layers, self.generator(0))
        parameters, kept = self.extend(parameters | self._scales.parameters(sums))
        kept |= sums | {"reward_range": np.zeros(2)}
        figures, updates = np.zeros(len(self.figure_names), np.float32), np.zeros((), np.int64)
        first = Progress(parameters, fresh_adam(parameters), figures, updates, kept)
        return self.on_device(first)

    def on_device(self, progress: Progress) -> Progress:
        parameters, adam = jax.device_put((progress.parameters, progress.adam), self._device)
        return progress._replace(parameters=parameters, adam=adam)

    @explaining_a_full_device()
    def improve(self, before: Progress, window: Window, remaining: float) -> Progress:
        sums = self._scales.updated(
            before.kept,
            window.samples,
            as_samples(window.decides),
            window.frames.planes[1 : window.frames.used],
        )
        scales = jax.device_put(self._scales.parameters(sums), self._device)
        rewards = np.append(before.kept["reward_range"], window.transitions.reward)
        rescaled = before._replace(
            parameters=before.parameters | scales,
            updates=before.updates + 1,
            kept=before.kept | sums | {"reward_range": np.array([rewards.min(), rewards.max()])},
        )
        return self.learn_from(rescaled, window, remaining)

    def descend(
        self, loss: Loss, progress: Progress, data: Any, minibatches: Array, remaining: float
    ) -> Progress:
        parameters, adam, figures = descend(
            loss,
            self.actor.model,
            progress.parameters,
            progress.adam,
            data,
            minibatches.astype(np.int32),
            Step(self.settings.lr * remaining, self.settings.max_grad_norm),
        )
        results = jax.device_get([figures, *parameters.values()])
        if not all(np.isfinite(array).all() for array in results):
            raise TeamlensError(
                f"The loss turned NaN or infinite in update {progress.updates}. Train again with a "
                f"lower algo.lr (it was {self.settings.lr:g}) or smaller loss weights."
            )
        return progress._replace(parameters=parameters, adam=adam, figures=results[0])

    def possible_values(self, progress: Progress) -> Array:
        """The least and the most that the rewards seen so far can add up to.

        Nothing trains the value of a final observation that shows the clock, since no decision is
        ever made there. Without this bound, bootstrapping from it can run away.
        """
        bounds: Array = progress.kept["reward_range"] / max(1 - self.settings.gamma, 1e-4)
        return bounds

    def pieces(self, samples: int, seats_each: int) -> tuple[int, int]:
        """How many pieces a minibatch of `samples` is cut into, and the samples in each."""
        most_seats = _PIECE_IMAGES if self.actor.senses.sizes.patching.channels else _PIECE_SEATS
        count = -(-samples // max(1, most_seats // seats_each))
        count = count if self.gpu is None else 1
        return count, -(-samples // count)

    def generator(self, update_number: Any) -> np.random.Generator:
        return np.random.default_rng([self._key, int(update_number)])
