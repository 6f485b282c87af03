"""Q-learning's update, from one decision of a seat to its next."""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import Batch
from teamlens.core.kernels import inlined, kernel, unsigned
from teamlens.core.transitions import credited, mean_reward
from teamlens.learners.tabular.tables import VALUE, VISITS, Outlook, Rates, TablePolicy, difficulty

NO_ROW = -1


class Open(NamedTuple):
    """By member and lane: the decision that still waits for its update."""

    row: Array
    columns: Array
    """With the head in between."""
    reward: Array
    lr: Array


class Work(NamedTuple):
    table: Array
    visited: Mask
    agents: Array
    edges: Array
    open: Open
    errors: Array
    """The number of updates, and the sum of their errors' sizes."""


def empty_work(policy: TablePolicy, lanes: int) -> Work:
    agents = policy.index.members["agent"].copy()
    waiting = Open(
        np.full((len(agents), lanes), NO_ROW, np.int32),
        np.zeros((len(agents), len(policy.edges) - 1, lanes), np.uint32),
        *np.zeros((2, len(agents), lanes), np.float32),
    )
    return Work(policy.table, policy.visited, agents, policy.edges, waiting, np.zeros(2))


@inlined
def _move_value(work: Work, place: int, lane: int, future: float) -> None:
    """Q(s, a) moves towards the reward plus `future`, which is gamma × max Q(s', ·)."""
    waiting, row = work.open, unsigned(work.open.row[place, lane])
    target = waiting.reward[place, lane] + future
    for head in range(waiting.columns.shape[1]):
        column = waiting.columns[place, head, lane]
        visits = work.table[row, VISITS, column] = work.table[row, VISITS, column] + 1
        error = target - work.table[row, VALUE, column]
        work.table[row, VALUE, column] += error * max(waiting.lr[place, lane], 1 / visits)
        work.errors[0], work.errors[1] = work.errors[0] + 1, work.errors[1] + abs(error)
    work.visited[row], waiting.row[place, lane] = True, NO_ROW


@kernel
def update(work: Work, best: Array, seats: Mask, lanes: Array, gamma: float) -> None:
    """Complete the open decisions of `seats`. `best` has an entry for each of `lanes`."""
    heads = best.shape[1]
    for place, agent in enumerate(work.agents):
        for entry, lane in enumerate(lanes):
            if seats[lane, agent] and work.open.row[place, lane] != NO_ROW:
                worth = best[place, 0, entry]
                for head in range(1, heads):
                    worth += best[place, head, entry]
                _move_value(work, place, lane, gamma / heads * worth)


@kernel
def open_decisions(work: Work, outlook: Outlook, seats: Mask, actions: Array, rates: Rates) -> None:
    waiting = work.open
    for place, agent in enumerate(work.agents):
        for lane in range(len(seats)):
            if seats[lane, agent]:
                waiting.row[place, lane], waiting.reward[place, lane] = outlook.rows[place, lane], 0
                waiting.lr[place, lane] = rates.lr / difficulty(outlook, place, lane, rates)
        for head in range(actions.shape[2]):
            for lane in range(len(seats)):
                if seats[lane, agent]:
                    waiting.columns[place, head, lane] = (
                        work.edges[head] + actions[lane, agent, head]
                    )


@kernel
def collect(work: Work, batch: Batch, team_spirit: float) -> bool:
    """Credit a step's rewards, and update where the game ended. True if a time limit struck."""
    any_truncated = False
    for lane in range(len(batch.rewards)):
        team_mean = mean_reward(batch, lane, work.agents)
        for place, agent in enumerate(work.agents):
            own = batch.rewards[lane, agent]
            work.open.reward[place, lane] += credited(own, team_mean, team_spirit)
            any_truncated |= batch.truncated[lane, agent]
            if batch.terminated[lane, agent] and work.open.row[place, lane] != NO_ROW:
                _move_value(work, place, lane, 0.0)
    return any_truncated
