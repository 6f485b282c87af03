"""The scripted baseline of `kaz`."""

import math
from typing import TYPE_CHECKING

from teamlens.core.arrays import Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import Record, inlined, kernel
from teamlens.core.policy import Policy, commit_action
from teamlens.envs.kaz.weapons import ARROW_SPEED
from teamlens.envs.kaz.world import (
    ATTACK,
    TURN_LEFT,
    TURN_RIGHT,
    WAIT,
    ZOMBIE_HEIGHT,
    ZOMBIE_WIDTH,
    World,
    centre_of,
    world_in,
)
from teamlens.envs.kaz.zombies import ZOMBIE_SPEED

if TYPE_CHECKING:
    from teamlens.envs.kaz.env import Kaz

# A little over half a turn, so that a staggering zombie does not keep the archer turning.
_CLOSE_ENOUGH = math.radians(8)


class Aim(Policy):
    """Each archer shoots at where one of the oldest zombies will be. Knights swing on the spot."""

    def __init__(self, env: "Kaz") -> None:
        self._worlds = env.worlds
        self._archers = env.rules.archers

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        _aim(self._worlds, self._archers, seats, decision)


@kernel
def _aim(worlds: World, archers: int, seats: Mask, decision: Decision) -> None:
    for lane in range(len(seats)):
        world = world_in(worlds, lane)
        rank = 0
        for agent in range(len(world.players)):
            player, action = world.players[agent], ATTACK
            if agent < archers and player.alive:
                zombies = world.status.zombies
                action = _engage(player, world.zombies[rank % zombies]) if zombies else WAIT
                rank += 1
            if seats[lane, agent]:
                commit_action(decision, lane, agent, action)


@inlined
def _engage(archer: Record, zombie: Record) -> int:
    x, y = centre_of(archer)
    dx, dy = zombie.x + ZOMBIE_WIDTH // 2 - x, zombie.y + ZOMBIE_HEIGHT // 2 - y
    dy += math.hypot(dx, dy) / ARROW_SPEED * ZOMBIE_SPEED
    ahead = archer.heading_x * dx + archer.heading_y * dy
    rightwards = archer.heading_x * dy - archer.heading_y * dx
    bearing = math.atan2(rightwards, ahead)
    if abs(bearing) <= _CLOSE_ENOUGH:
        return ATTACK
    return TURN_RIGHT if bearing > 0 else TURN_LEFT
