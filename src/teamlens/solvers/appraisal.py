"""What a way of playing a game is worth, exactly: as it is, to a deviator, and under attack.

A *play* gives, by state, the chance of each joint action, so the players may be correlated.
"""

from collections.abc import Sequence

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.game import Branches, Game, Joint
from teamlens.core.kernels import inlined, kernel
from teamlens.solvers.stochastic import Patience, backed_up, patience_for

_FOLLOWING, _DEVIATING, _ATTACKED = range(3)


def state_values(game: Game, plays: Array) -> Array:
    """By play, player and state: the discounted return."""
    return _appraised(game, plays, _FOLLOWING)


def values_of(game: Game, plays: Array) -> Array:
    """By play and player: the discounted return from the start."""
    return _from_start(game, state_values(game, plays))


def best_response_values(game: Game, plays: Array) -> Array:
    """The same, for a player who alone does its best, knowing which action it was to play."""
    return _from_start(game, _appraised(game, plays, _DEVIATING))


def guaranteed_values(game: Game, plays: Array) -> Array:
    """The same, for a player who keeps to its strategy while all others do their worst."""
    return _from_start(game, _appraised(game, plays, _ATTACKED))


def independent_play(strategies: Sequence[Array]) -> Array:
    """The chances of joint actions, from each player's on the last axis."""
    play = strategies[0]
    for strategy in strategies[1:]:
        play = (play[..., None] * strategy[..., None, :]).reshape(*strategy.shape[:-1], -1)
    return play


def strategies_in(play: Array, sizes: tuple[int, ...]) -> list[Array]:
    """Each player's own chances, from those of joint actions on the last axis."""
    table, axes = play.reshape(*play.shape[:-1], *sizes), range(-len(sizes), 0)
    return [table.sum(axis=tuple(other for other in axes if other != own)) for own in axes]


def _appraised(game: Game, plays: Array, question: int) -> Array:
    values = np.zeros((len(plays), len(game.players), len(game.start)))
    rules = game.branches, game.joint, game.legal, patience_for(game)
    _iterate(
        *rules, np.ascontiguousarray(plays, float), question, np.zeros(max(game.sizes)), values
    )
    return values


def _from_start(game: Game, values: Array) -> Array:
    from_start: Array = values @ game.start
    return from_start


@kernel
def _iterate(
    branches: Branches,
    joint: Joint,
    legal: Mask,
    patience: Patience,
    plays: Array,
    question: int,
    own: Array,
    values: Array,
) -> None:
    for which, player in np.ndindex(values.shape[:2]):
        worths = values[which, player]
        for _ in range(patience.sweeps):
            change = 0.0
            for state, chances in enumerate(plays[which]):
                here = (branches, state * len(chances), player, patience.gamma, worths)
                if question == _FOLLOWING:
                    value = _following(here, chances)
                elif question == _DEVIATING:
                    value = _deviating(here, chances, joint, legal[state], own)
                else:
                    value = _attacked(here, chances, joint, legal[state], own)
                change, worths[state] = max(change, abs(value - worths[state])), value
            if change <= patience.enough:
                break


_Here = tuple[Branches, int, int, float, Array]


@inlined
def _worth(here: _Here, action: int) -> float:
    branches, first_cell, player, gamma, values = here
    return backed_up(branches, first_cell + action, player, gamma, values)


@inlined
def _following(here: _Here, chances: Array) -> float:
    value = 0.0
    for action, chance in enumerate(chances):
        value += chance * _worth(here, action) if chance else 0.0
    return value


@inlined
def _find_own_chances(chances: Array, joint: Joint, player: int, own: Array) -> None:
    own[:] = 0
    for action, chance in enumerate(chances):
        own[joint.parts[action, player]] += chance


@inlined
def _deviating(here: _Here, chances: Array, joint: Joint, legal: Mask, own: Array) -> float:
    player, value = here[2], 0.0
    size, stride = joint.sizes[player], joint.strides[player]
    _find_own_chances(chances, joint, player, own)
    for advised in range(size):
        best = -np.inf if own[advised] else 0.0
        for instead in range(size if own[advised] else 0):
            earned = 0.0 if legal[player, instead] else -np.inf
            for block in range(advised * stride, len(chances), size * stride):
                for action in range(block, block + stride):
                    if chances[action]:
                        changed = action + (instead - advised) * stride
                        earned += chances[action] * _worth(here, changed)
            best = max(best, earned)
        value += best
    return value


@inlined
def _attacked(here: _Here, chances: Array, joint: Joint, legal: Mask, own: Array) -> float:
    player, worst = here[2], np.inf
    _find_own_chances(chances, joint, player, own)
    for action, parts in enumerate(joint.parts):
        is_attack = parts[player] == 0
        for other, part in enumerate(parts):
            is_attack &= other == player or legal[other, part]
        if is_attack:
            earned = 0.0
            for part in range(joint.sizes[player]):
                if own[part]:
                    earned += own[part] * _worth(here, action + part * joint.strides[player])
            worst = min(worst, earned)
    return worst
