"""A finite game with simultaneous moves, written out: a matrix game, or a stochastic one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from teamlens.core.arrays import Array, Mask

Stakes: TypeAlias = Literal["common-payoff", "zero-sum", "general-sum"]
ENDED = -1
TOLERANCE = 1e-7
"""Of the size of a player's payoffs: the most that it may gain by leaving an equilibrium."""


class Branches(NamedTuple):
    """What may follow each state and joint action, which own `first[cell]:first[cell + 1]`.
    Their `cell` is state × joint actions + joint action."""

    first: Array
    chance: Array
    successor: Array
    """A state, or ENDED."""
    rewards: Array
    """By branch and player."""
    outcome: Array
    """Where the game ends: an index into `Game.outcomes`."""


class Joint(NamedTuple):
    """Joint actions are numbered with the last player's action varying fastest."""

    sizes: Array
    strides: Array
    parts: Array
    """By joint action and player: that player's action."""


def joint_actions(sizes: tuple[int, ...]) -> Joint:
    strides = np.array([prod(sizes[player + 1 :]) for player in range(len(sizes))])
    parts = np.arange(prod(sizes))[:, None] // strides % sizes
    return Joint(np.array(sizes), strides, parts.astype(np.uint32))


@dataclass(frozen=True, eq=False)
class Game:
    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    """By player."""
    branches: Branches
    start: Array
    """By state: the chance that an episode starts there."""
    legal: Mask
    observations: Array
    """Both by state and player."""
    gamma: float
    """The discount for which its values are exact. 0 for a game of one round."""
    outcomes: tuple[str, ...] = ("timeout", "ended")

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.actions))

    @cached_property
    def joint(self) -> Joint:
        return joint_actions(self.sizes)

    @property
    def is_static(self) -> bool:
        return self.gamma == 0

    @cached_property
    def rewards_by_player(self) -> Array:
        """Every mean payoff of a static game, and otherwise every reward."""
        return (
            self.payoffs.reshape(len(self.players), -1)
            if self.is_static
            else self.branches.rewards.T
        )

    @cached_property
    def stakes(self) -> Stakes:
        rewards = self.branches.rewards
        noise = 1e-12 * np.abs(rewards).max()
        if np.ptp(rewards, axis=1).max() <= noise:
            return "common-payoff"
        # In a game of one round, a constant sum is as good as none.
        totals = rewards.sum(axis=1) - self.is_static * rewards[0].sum()
        is_opposed = len(self.players) == 2 and np.abs(totals).max() <= noise
        return "zero-sum" if is_opposed else "general-sum"

    @cached_property
    def payoffs(self) -> Array:
        """Of a static game: the mean reward, by player and then by each player's action."""
        weighted = self.branches.rewards * self.branches.chance[:, None]
        means: Array = np.add.reduceat(weighted, self.branches.first[:-1])
        return means.T.reshape(-1, *self.sizes)


def typical_spread(payoffs: Array) -> float:
    """Like the range, but one huge penalty or prize does not set it: twice the median distance of
    the different payoffs from their median. 1 if all are alike."""
    distinct = np.unique(payoffs)
    distances = np.abs(distinct - np.median(distinct))
    return 2 * float(np.median(distances)) or 1.0


def numbered_players(count: int) -> tuple[str, ...]:
    return tuple(f"player_{number}" for number in range(count))


def matrix_game(
    actions: Sequence[Sequence[str]], *payoffs: ArrayLike, players: Sequence[str] = ()
) -> Game:
    """Each round pays by one of `payoffs`, drawn evenly. Each is by player, then by action."""
    count = len(actions)
    rewards = np.array(payoffs, float).reshape(len(payoffs), count, -1).transpose(2, 0, 1)
    total = len(rewards) * len(payoffs)
    branches = Branches(
        first=np.arange(0, total + 1, len(payoffs)),
        chance=np.full(total, 1 / len(payoffs)),
        successor=np.full(total, ENDED),
        rewards=rewards.reshape(total, count).copy(),
        outcome=np.ones(total, np.int64),
    )
    sizes = np.array([len(own) for own in actions])
    return Game(
        players=tuple(players) or numbered_players(count),
        actions=tuple(map(tuple, actions)),
        branches=branches,
        start=np.ones(1),
        legal=np.arange(sizes.max()) < sizes[None, :, None],
        observations=np.zeros((1, count, 1), np.float32),
        gamma=0.0,
    )
