"""A team's best joint actions, and the explicit ways to agree on one of them (Boutilier, 1996;
Spaan, Vlassis and Groen, 2002)."""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import inlined
from teamlens.core.streams import Key, uniform
from teamlens.solvers.stage.game import Stage
from teamlens.solvers.stage.pivoting import normalise

MECHANISMS = ("none", "convention", "roles", "communication")
UNAIDED, CONVENTION, ROLES, COMMUNICATION = range(4)
_TIE = 1e-9


class Team(NamedTuple):
    order: Array
    mechanism: int = CONVENTION
    roles: Mask = np.zeros((0, 1, 1), bool)
    """By role, player and action; the most important role first. Without any, the one role is
    that of a leader, who keeps to its first best action."""

    def program_size(self, sizes: tuple[int, ...]) -> tuple[int, int]:
        return 0, 0


def agree(method: Team, stage: Stage, count: int, player: int, luck: Key) -> bool:
    """Spread the chances evenly over the best joint actions that the mechanism leaves. All agents
    must have the same `luck`."""
    mechanism, roles = method.mechanism, method.roles
    stage.chances[:count] = 1
    if mechanism == ROLES:
        _assign_roles(stage, count, roles)
    _keep_best(stage, count)
    bound_players = 0 if mechanism == UNAIDED else len(stage.sizes)
    for speaker in range(int(len(roles) == 0) if mechanism == ROLES else bound_players):
        # Each speaks in turn, choosing among what goes best with the choices that it has heard.
        place = uniform(luck, speaker) if mechanism == COMMUNICATION else 0.0
        action = stage.joint.parts[stage.cells[_remaining_cell(stage, count, place)], speaker]
        for cell in range(count):
            stage.chances[cell] *= stage.joint.parts[stage.cells[cell], speaker] == action
    normalise(stage.chances[:count])
    return True


@inlined
def _keep_best(stage: Stage, count: int) -> None:
    best = -np.inf
    for cell in range(count):
        best = max(best, stage.payoffs[0, cell]) if stage.chances[cell] else best
    for cell in range(count):
        stage.chances[cell] *= stage.payoffs[0, cell] >= best - _TIE * abs(best)


@inlined
def _remaining_cell(stage: Stage, count: int, place: float) -> int:
    """The one at `place`, from 0 to 1, among those that remain."""
    remaining = 0.0
    for cell in range(count):
        remaining += stage.chances[cell]
    cell, passed = 0, stage.chances[0]
    while passed <= place * remaining:
        cell += 1
        passed += stage.chances[cell]
    return cell


@inlined
def _assign_roles(stage: Stage, count: int, roles: Mask) -> None:
    """Each role goes to the free agent with which it leaves the team the highest value."""
    taken, parts = 0, stage.joint.parts
    for allowed in roles:
        holder, best = -1, -np.inf
        for player, cell in np.ndindex(len(stage.sizes), count):
            is_open = stage.chances[cell] > 0 and not taken >> player & 1
            value = stage.payoffs[0, cell]
            if is_open and allowed[player, parts[stage.cells[cell], player]] and value > best:
                holder, best = player, value + _TIE * abs(value)
        for cell in range(count if holder >= 0 else 0):
            stage.chances[cell] *= allowed[holder, parts[stage.cells[cell], holder]]
            taken |= 1 << holder
