"""From a finished window of experience to the next parameters."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.errors import TeamlensError
from teamlens.core.transitions import NO_DECISION, Transitions
from teamlens.learners.ppo.policy import Actor
from teamlens.learners.ppo.rollout import Choices, estimate_targets
from teamlens.learners.ppo.settings import PpoSettings
from teamlens.learners.ppo.update import FIGURES, Coefficients, Samples, update

_RETURN_MEMORY = 0.99
_SMALLEST_SPREAD = 1e-4


class Timeout(NamedTuple):
    """The lanes that hit the time limit in one step."""

    lanes: Array
    slots: Array
    """By lane and member: the slot of the truncated decision, or NO_DECISION."""
    features: Array
    """The final observations, encoded."""


@dataclass
class Window:
    transitions: Transitions
    choices: Choices
    timeouts: list[Timeout] = field(default_factory=list)


class Progress(NamedTuple):
    """Everything that an update changes."""

    parameters: Tree
    adam: Tree
    return_moments: Array
    """Decaying sums of 1, the return and its square. The critic predicts in standard units."""
    figures: Array
    updates: Array

    @property
    def return_scale(self) -> tuple[float, float]:
        weight, total, squares = self.return_moments.tolist()
        if weight == 0:
            return 0.0, 1.0
        mean = total / weight
        return mean, max(max(squares / weight - mean * mean, 0) ** 0.5, _SMALLEST_SPREAD)


class Trainer:
    def __init__(self, actor: Actor, settings: PpoSettings, key: int, device: Any) -> None:
        self._actor, self._settings, self._key, self._device = actor, settings, key, device

    def begin(self) -> Progress:
        parameters = self._actor.model.network.initial_parameters(self._generator(0))
        zeros = {name: np.zeros_like(array) for name, array in parameters.items()}
        adam = {"count": np.zeros((), np.int32), "mu": zeros, "nu": zeros}
        figures, updates = np.zeros(len(FIGURES), np.float32), np.zeros((), np.int64)
        return self.on_device(Progress(parameters, adam, np.zeros(3), figures, updates))

    def on_device(self, progress: Progress) -> Progress:
        parameters, adam = jax.device_put((progress.parameters, progress.adam), self._device)
        return progress._replace(parameters=parameters, adam=adam)

    def improve(self, before: Progress, window: Window, remaining: float) -> Progress:
        settings, choices = self._settings, window.choices
        final_values = self._final_values(before, window)
        targets = estimate_targets(
            window.transitions, choices.value, final_values, settings.gamma, settings.gae_lambda
        )
        after = before._replace(updates=before.updates + 1)
        if not targets.counts.any():
            return after
        returns = targets.value[targets.counts].astype(np.float64)
        moments = np.array([1, returns.mean(), (returns**2).mean()])
        after = after._replace(return_moments=_RETURN_MEMORY * before.return_moments + moments)
        mean, spread = after.return_scale
        columns = (
            *(choices.features, choices.legal, choices.actions, choices.probability),
            _standardised(targets.advantage, targets.counts),
            (targets.value - mean) / spread,
            targets.counts,
        )
        samples = Samples(*(column.reshape(-1, *column.shape[2:]) for column in columns))
        weights = Coefficients(
            lr=settings.lr * remaining,
            clip=settings.clip,
            entropy=settings.entropy,
            value_weight=settings.value_weight,
            max_grad_norm=settings.max_grad_norm,
        )
        minibatches = self._shuffle(len(samples.counts), int(after.updates))
        parameters, adam, figures = update(
            self._actor.model, before.parameters, before.adam, samples, minibatches, weights
        )
        if not all(np.isfinite(array).all() for array in (figures, *parameters.values())):
            raise TeamlensError(
                f"The loss turned NaN or infinite in update {after.updates}. Train again with a "
                f"lower algo.lr (it was {settings.lr:g}) or smaller loss weights."
            )
        return after._replace(parameters=parameters, adam=adam, figures=np.asarray(figures))

    def _final_values(self, progress: Progress, window: Window) -> Array:
        """Value the final observations, so that a time limit is not mistaken for an ending."""
        final_values = np.zeros_like(window.choices.value)
        if not window.timeouts:
            return final_values
        lanes, slots, features = (
            np.concatenate(part) for part in zip(*window.timeouts, strict=True)
        )
        # Blocks of the rollout's own shape reuse its compiled code.
        legal = np.ones_like(window.choices.legal[0])
        blocks = np.resize(
            features, (-(-len(lanes) // len(legal)), *window.choices.features.shape[1:])
        )
        values = [
            self._actor.predict(progress.parameters, block, legal)[..., -1] for block in blocks
        ]
        rows, members = np.nonzero(slots != NO_DECISION)
        mean, spread = progress.return_scale
        where = (slots[rows, members], lanes[rows], members)
        final_values[where] = mean + spread * np.concatenate(values)[rows, members]
        return final_values

    def _shuffle(self, samples: int, update_number: int) -> Array:
        """Equal minibatches of sample indices; the few left over fill up with repeats."""
        generator, count = self._generator(update_number), self._settings.minibatches
        shape = (count, -(-samples // count))
        passes = range(self._settings.epochs)
        return np.concatenate(
            [np.resize(generator.permutation(samples), shape) for _ in passes]
        ).astype(np.int32)

    def _generator(self, update_number: int) -> np.random.Generator:
        return np.random.default_rng([self._key, update_number])


def _standardised(values: Array, counts: Mask) -> Array:
    counted = values[counts]
    standard: Array = (values - counted.mean()) / (counted.std() + np.float32(1e-8))
    return standard
