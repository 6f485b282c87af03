"""The obvious tests, for comparison. Each returns whether it fires at 5%."""

import numpy as np
from scipy.special import chdtrc, xlogy

from teamlens.analysis.findings import mean_part
from teamlens.core.policy import Policy


def _dependent(first, second):
    """A G-test that takes every step for an independent sample."""
    table = np.bincount(3 * first + second, minlength=9).reshape(3, 3)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return (
        chdtrc(np.prod(np.array(table.shape) - 1), 2 * xlogy(table, table / expected).sum()) <= 0.05
    )


def _padded_actions(play):
    """By agent, episode and step. Dead agents idle, and -1 follows an episode's end."""
    actions = np.where(np.arange(play.lengths.max()) < play.lengths[:, None], 2, -1)[None].repeat(
        2, 0
    )
    actions[play.agent, play.episode, play.step] = play.action
    return actions


def roles(play):
    return _dependent(play.agent, play.action)


def influence(play, sender):
    actions = _padded_actions(play)
    now, following = actions[sender, :, :-1], actions[1 - sender, :, 1:]
    return _dependent(now[following >= 0], following[following >= 0])


class _Replay(Policy):
    def __init__(self, actions):
        self._actions = np.where(actions < 0, 2, actions)

    def act(self, batch, seats, memory, decision):
        steps = np.minimum(batch.tick, self._actions.shape[1] - 1)
        replayed = self._actions[(batch.episode + 1) % len(self._actions), steps]
        np.copyto(decision.actions[..., 0], replayed[:, None], where=seats)


def reliance(arena, play, agent):
    """Replays the teammate's actions from another episode."""
    mate = 1 - agent
    replayed = arena.replacing(np.arange(2)[None] == mate, _Replay(_padded_actions(play)[mate]))
    return (
        mean_part("", arena.intact[0] - arena.returns(replayed), 0, one_sided=True).p_value <= 0.05
    )
