"""Reads off what a policy does in every state of a game."""

import numpy as np

from teamlens.core.arrays import Array, flatten
from teamlens.core.batch import empty_batch, empty_decision
from teamlens.core.game import Game
from teamlens.core.policy import Lineup, Policy
from teamlens.core.spec import Spec
from teamlens.learners.tabular.acting import SIGNALLED, TablePolicy
from teamlens.solvers.appraisal import strategies_in


def is_memoryless(policy: Policy) -> bool:
    return not any(array.size for array in flatten(policy.memory(1)).values())


class Reader:
    """Each state gets a lane of one batch."""

    def __init__(self, game: Game, spec: Spec) -> None:
        self._game, self._batch = game, empty_batch(spec, len(game.start))
        self._decision = empty_decision(spec, len(game.start))
        batch = self._batch
        batch.observations[:], batch.legal[:] = game.observations, game.legal
        batch.alive[:] = batch.acting[:] = True
        batch.episode[:] = 0

    def play(self, policy: Policy) -> Array:
        """By state: the chance of each joint action."""
        game, batch, parts = self._game, self._batch, self._game.joint.parts
        policy.act(batch, batch.acting, policy.memory(len(game.start)), self._decision)
        chances = self._decision.probabilities.astype(float)
        chances /= chances.sum(axis=2, keepdims=True)
        play, circles = np.ones((len(game.start), len(parts))), dict[int, dict[int, Array]]()
        for agent in range(len(game.players)):
            own = _policy_of(policy, agent)
            if isinstance(own, TablePolicy) and own.habit.manner == SIGNALLED:
                advice = own.habit.table[own.rows_for(game.observations, agent)]
                circles.setdefault(own.habit.circles[agent], {})[agent] = advice.cumsum(axis=1)
            else:
                play *= chances[:, agent, parts[:, agent]]
        for edges in circles.values():
            play *= _on_one_signal(edges, chances, parts)
        return play

    def model_error(self, policy: Policy, agent: int, play: Array) -> float | None:
        """How far the agent's beliefs are from what the others now do, in total variation: the
        mean over them, and over the states that it has seen. None if it keeps none."""
        own, game = _policy_of(policy, agent), self._game
        if not isinstance(own, TablePolicy) or own.beliefs is None:
            return None
        beliefs = own.beliefs[own.rows_for(game.observations, agent)].reshape(game.legal.shape)
        is_seen, strategies = beliefs.any(axis=(1, 2)), strategies_in(play, game.sizes)
        errors = [
            np.abs(beliefs[is_seen, other, : actual.shape[1]] - actual[is_seen]).sum(axis=1) / 2
            for other, actual in enumerate(strategies)
            if other != agent
        ]
        return float(np.mean(errors)) if is_seen.any() else None


def _policy_of(policy: Policy, agent: int) -> Policy:
    return policy.policy_of(agent) if isinstance(policy, Lineup) else policy


def _on_one_signal(edges: dict[int, Array], unadvised: Array, parts: Array) -> Array:
    """The chances of these agents' parts of each joint action. Each agent cuts the signal's range
    at its own `edges`, which need not be the same as another's."""
    cuts = np.sort(np.hstack([*edges.values(), np.ones((len(unadvised), 1))]).clip(0, 1), axis=1)
    widths = np.diff(cuts, prepend=0, axis=1)
    widest = np.argsort(-widths, axis=1)[:, : (widths > 0).sum(axis=1).max()]
    together = np.zeros((len(cuts), len(parts)))
    for piece in widest.T[..., None]:
        width = np.take_along_axis(widths, piece, axis=1)
        signal, share = np.take_along_axis(cuts, piece, axis=1) - width / 2, width
        for agent, own in edges.items():
            advised = (own <= signal).sum(axis=1, keepdims=True)
            obeys = parts[advised.clip(0, len(parts) - 1), agent] == parts[:, agent]
            share = share * np.where(
                advised < len(parts), obeys, unadvised[:, agent, parts[:, agent]]
            )
        together += share
    return together
