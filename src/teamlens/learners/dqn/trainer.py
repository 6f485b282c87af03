"""One DQN update: file the window in the replay buffer, then learn from draws out of it."""

from math import ceil

import jax
import numpy as np
import optax

from teamlens.core.arrays import Tree
from teamlens.core.transitions import NO_DECISION
from teamlens.learners.deep import scales
from teamlens.learners.deep.trainer import Progress, Trainer
from teamlens.learners.deep.window import Timeouts, Window
from teamlens.learners.dqn.loss import FIGURES, HUBER_FROM, Data, q_loss
from teamlens.learners.dqn.model import QNetwork
from teamlens.learners.dqn.replay import Replay
from teamlens.learners.dqn.returns import Returns, as_one_agent, n_step_returns

_follow = jax.jit(optax.incremental_update)


class DqnTrainer(Trainer):
    figure_names = FIGURES
    _replay: Replay | None = None

    def extend(self, parameters: Tree) -> tuple[Tree, Tree]:
        return parameters, {"target": parameters, "rewards": np.zeros(2)}

    def learn_from(self, progress: Progress, window: Window, remaining: float) -> Progress:
        settings, timeouts = self.settings, window.timeouts()
        if self._replay is None:
            self._replay = Replay(self.actor.senses, settings.replay, window, self.gpu)
        replay, returns = self._replay, self._returns(window, timeouts)
        replay.add(window, timeouts, returns)
        # Rewards are learned in units of their typical size, so that no setting depends on it.
        paid = returns.reward[returns.reward != 0].astype(np.float64)
        count, squares = rewards = progress.kept["rewards"] + [len(paid), paid @ paid]
        progress = progress._replace(kept=progress.kept | {"rewards": rewards})
        slots, lanes, members = window.decides.shape
        rows = ceil(settings.batch_size / members)
        if len(replay) < min(rows, settings.replay // members // 4, (slots - 1) * lanes // 4) + 1:
            return progress
        steps = ceil(settings.replay_ratio * (slots - 1) * lanes / rows)
        fixed = {n: each for n, each in progress.parameters.items() if n.startswith(scales.PREFIX)}
        target, typical = progress.kept["target"] | fixed, (squares / count) ** 0.5 if count else 1
        # Left on the host, the first target would have the update compiled a second time.
        target = jax.device_put(target, self._device)
        # Beside small costs at every step, the loss would take a rare prize for an outlier.
        unit = float(max(typical, np.abs(progress.kept["reward_range"]).max() / HUBER_FROM))
        # A mixer's reward is the team's sum, and the window holds its mean.
        possible = self.possible_values(progress) * (members if self._has_mixer else 1)
        data = Data(*replay.contents(), target, unit, possible)
        shape = (steps, *self.pieces(rows, members))
        drawn = replay.sample(shape, self.generator(progress.updates))
        after = self.descend(q_loss, progress, data, drawn, remaining)
        target = _follow(after.parameters, target, 1 - (1 - settings.target_rate) ** steps)
        return after._replace(kept=after.kept | {"target": target})

    @property
    def _has_mixer(self) -> bool:
        return isinstance(self.actor.model, QNetwork) and self.actor.model.mixer is not None

    def _returns(self, window: Window, timeouts: Timeouts) -> Returns:
        transitions, shape = window.transitions, window.decides.shape
        finals = np.zeros(shape, np.int64)
        rows, members = np.nonzero(timeouts.slots != NO_DECISION)
        where = timeouts.slots[rows, members], timeouts.lanes[rows], members
        finals[where] = shape[0] * shape[1] + rows
        if self._has_mixer:
            transitions, finals = as_one_agent(transitions, finals)
        return n_step_returns(transitions, finals, self.settings.n_step, self.settings.gamma)
