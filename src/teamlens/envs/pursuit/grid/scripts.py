"""The scripted Assassins. They see the whole world, and a Samurai seat follows its field."""

from typing import TYPE_CHECKING

import numpy as np

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.kernels import inlined, kernel
from teamlens.core.policy import Policy, draw_actions
from teamlens.envs.pursuit.grid.atlas import LEFT, UP, Atlas, inward, routes_from, way
from teamlens.envs.pursuit.grid.samurai import follow_field
from teamlens.envs.pursuit.grid.world import Rules, Scratch, World, Worlds, offset, world_in

if TYPE_CHECKING:
    from teamlens.envs.pursuit.grid.env import Pursuit


class Greedy(Policy):
    """Takes the open move that ends nearest to the Samurai, as the crow flies."""

    knows_paths = False

    def __init__(self, env: "Pursuit") -> None:
        self._state = env.worlds, env.atlas, env.rules, env.scratch
        self._edges = np.array(env.spec.head_edges)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        _weigh_actions(*self._state, self.knows_paths, seats, decision.probabilities)
        draw_actions(batch, seats, self._edges, decision)


class ShortestPath(Greedy):
    """The same, among the moves that lie on a shortest path to the Samurai."""

    knows_paths = True


@kernel
def _weigh_actions(
    worlds: Worlds,
    atlas: Atlas,
    rules: Rules,
    scratch: Scratch,
    knows_paths: bool,
    seats: Mask,
    probabilities: Array,
) -> None:
    for lane, agent in np.ndindex(seats.shape):
        if not seats[lane, agent]:
            continue
        world, chances = world_in(worlds, lane), probabilities[lane, agent]
        for action in range(len(chances)):
            chances[action] = 0
        if agent < len(world.assassins):
            _close_in(world, atlas, agent, knows_paths, chances)
        else:
            for turn in range(4):
                chances[follow_field(world, atlas, rules, scratch, turn)] += 0.25


@inlined
def _close_in(world: World, atlas: Atlas, agent: int, knows_paths: bool, chances: Array) -> None:
    status, cell = world.status, world.assassins[agent].cell
    ways = atlas.maps[status.slot, cell].ways
    if knows_paths:
        ways = inward(atlas.routes[routes_from(atlas, status.slot, status.samurai), cell])
    least, best, ties = 2**62, 0, 0
    for move in range(UP, LEFT + 1):
        if ways & way(move):
            right, down = offset(atlas, cell + atlas.steps[move], status.samurai)
            gap = right * right + down * down
            if gap < least:
                least, best, ties = gap, 0, 0
            if gap == least:
                best, ties = best | way(move), ties + 1
    for move in range(UP, LEFT + 1):
        chances[move] = 1 / ties if best & way(move) else 0
