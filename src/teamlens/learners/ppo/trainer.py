"""One PPO update."""

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.transitions import NO_DECISION
from teamlens.learners.deep.network import Sequences
from teamlens.learners.deep.trainer import Progress, Trainer
from teamlens.learners.deep.window import Window, as_samples
from teamlens.learners.ppo.advantages import estimate_targets
from teamlens.learners.ppo.loss import FIGURES, Coefficients, Data, Samples, ppo_loss
from teamlens.learners.ppo.model import RETURN_SCALE, ActorCritic

_RETURN_MEMORY = 0.99
_SMALLEST_SPREAD = 1e-4


class PpoTrainer(Trainer):
    figure_names = FIGURES

    def extend(self, parameters: Tree) -> tuple[Tree, Tree]:
        assert isinstance(self.actor.model, ActorCritic)
        return parameters | self.actor.model.other_parameters(), {"returns": np.zeros(3)}

    def learn_from(self, progress: Progress, window: Window, remaining: float) -> Progress:
        settings, choices = self.settings, window.choices
        final_values = self._final_values(progress, window)
        targets = estimate_targets(
            window.transitions, choices.value, final_values, settings.gamma, settings.gae_lambda
        )
        if not targets.counts.any():
            return progress
        progress, mean, spread = _rescaled(progress, targets.value[targets.counts])
        columns = (
            *(choices.actions, choices.amounts, choices.log_probability),
            _standardised(targets.advantage, targets.counts),
            (targets.value - mean) / spread,
            targets.counts,
        )
        entropy = settings.entropy * (remaining if settings.entropy_falls else 1)
        data = Data(
            window.samples,
            window.planes(),
            Samples(*map(as_samples, columns)),
            _sequences(window) if settings.gru else None,
            Coefficients(settings.clip, entropy, settings.value_weight),
        )
        return self.descend(
            ppo_loss, progress, data, self._shuffle(targets.counts, progress), remaining
        )

    def _final_values(self, progress: Progress, window: Window) -> Array:
        """Value the final observations, so that a time limit is not mistaken for an ending."""
        final_values = np.zeros_like(window.choices.value)
        lanes, slots, inputs = window.timeouts()
        # Blocks of the window's own width reuse the code that was compiled for acting.
        width = final_values.shape[1]
        for start in range(0, len(lanes), width):
            block = np.arange(start, start + width) % len(lanes)
            values = self.actor.predict(progress.parameters, inputs.at(block), window.planes())
            rows, members = np.nonzero(slots[block] != NO_DECISION)
            where = (slots[block][rows, members], lanes[block][rows], members)
            final_values[where] = values[rows, members, self.actor.value_column]
        low, high = self.possible_values(progress).tolist()
        return final_values.clip(low, high, out=final_values)

    def _shuffle(self, counts: Mask, progress: Progress) -> Array:
        """Equal minibatches of samples, or for a GRU of lanes. Repeats fill up the last."""
        slots, lanes, members = counts.shape
        if self.settings.gru:
            usable, room, seats_each = counts.any(axis=(0, 2)), lanes, slots * members
        else:
            usable, room, seats_each = counts.any(axis=2).ravel(), (slots - 1) * lanes, members
        steps, generator = min(self.settings.minibatches, room), self.generator(progress.updates)
        # Where teams take turns, most samples are empty. Few sizes keep compilations few.
        chosen, size = np.flatnonzero(usable), -(-room // steps)
        size = -(-size // 2) if len(chosen) <= 0.55 * room else size
        shape = (steps, *self.pieces(size, seats_each))
        passes = range(self.settings.epochs)
        return np.concatenate([np.resize(generator.permutation(chosen), shape) for _ in passes])


def _rescaled(progress: Progress, returns: Array) -> tuple[Progress, float, float]:
    returns = returns.astype(np.float64)
    sums = _RETURN_MEMORY * progress.kept["returns"] + [1, returns.mean(), (returns**2).mean()]
    mean, square = (sums[1:] / sums[0]).tolist()
    spread = max(max(square - mean**2, 0) ** 0.5, _SMALLEST_SPREAD)
    parameters = progress.parameters | {RETURN_SCALE: np.array([mean, spread], np.float32)}
    kept = progress.kept | {"returns": sums}
    return progress._replace(parameters=parameters, kept=kept), mean, spread


def _sequences(window: Window) -> Sequences:
    successor = window.transitions.successor
    follows = np.zeros(successor.shape, bool)
    _, lanes, members = np.nonzero(successor > 0)
    follows[successor[successor > 0], lanes, members] = True
    return Sequences(window.decides, follows)


def _standardised(values: Array, counts: Mask) -> Array:
    counted = values[counts]
    standard: Array = (values - counted.mean()) / (counted.std() + np.float32(1e-8))
    return standard
