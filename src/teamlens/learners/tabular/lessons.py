"""Turns a batch's step into the completed transitions that an update rule reads.

A transition runs from one decision of a seat to its next, or to the end of its game.
"""

from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import Batch, Decision
from teamlens.core.game import ENDED
from teamlens.core.kernels import Record, inlined, kernel, prefetch, signed, unsigned
from teamlens.core.streams import Key, shared_key
from teamlens.core.transitions import credited, mean_reward
from teamlens.learners.tabular.acting import difficulty
from teamlens.learners.tabular.states import Index, Sight, find_member_rows

_WHOLE = ("place", "agent", "first", "actions", "lane", "row", "action", "joint", "cell")
STEP = np.dtype(
    [
        ("luck", np.uint64),
        *((name, float) for name in ("reward", "lr", "chance")),
        *((name, np.uint32) for name in _WHOLE),
        ("next_row", np.int32),
        ("is_open", bool),
        ("timed_out", bool),
    ],
    align=True,
)
"""`first` and `actions` place the member's columns in a legal mask. `chance` is that of its
`action`. `cell` is the action that its visits count: its own or the `joint` one. `luck` is a
stream that all agents share. `next_row` may be ENDED."""


class Lesson(NamedTuple):
    steps: Array
    filled: Array
    """The transitions are `steps[: filled[0]]`."""
    visits: Array
    """By row and cell, with these transitions counted."""
    gamma: float
    offered: Mask
    """What was legal when the decision was made, for a learner that asks for it."""
    batch: Batch
    decision: Decision
    """Both as the step has left them."""
    errors: Array
    """By lane: the number of updates, and the sum of their errors' sizes."""
    spare: Array
    """Vectors as long as any agent's actions."""


class Desk(NamedTuple):
    open: Array
    """By member and lane: the latest decision."""
    deciding: Mask
    """The seats that the learner chose for in the last step."""
    teammates: Array
    team_edges: Array
    """Member m's team is `teammates[team_edges[m, 0]:team_edges[m, 1]]`."""
    team_spirit: float
    strides: Array
    """Of joint actions. Empty for a learner that does not see them."""
    counts_joint: int
    visited: Mask
    final: Sight


@inlined
def best_next(values: Array, step: Record, lesson: Lesson) -> float:
    """The highest value of a legal action in the next state, or 0 if the game has ended."""
    if step.next_row == ENDED:
        return 0.0
    row, best = unsigned(step.next_row), -np.inf
    if step.timed_out:
        # Nothing tells what would have been legal, apart from what was played there before.
        for action in range(step.actions):
            best = max(best, values[row, action]) if lesson.visits[row, action] else best
        return best if best > -np.inf else values[row, 0]
    legal = lesson.batch.legal[step.lane, step.agent]
    for action in range(step.actions):
        value = values[row, action]
        best = max(best, value if legal[unsigned(step.first + action)] else -np.inf)
    return best


@inlined
def q_error(q: Array, step: Record, lesson: Lesson) -> float:
    """Q-learning's: r + γ max Q(s′, ·) − Q(s, a)."""
    target = step.reward + lesson.gamma * best_next(q, step, lesson)
    return noted(target - q[step.row, step.action], step, lesson)


@inlined
def joint_error(
    q: Array, worth: Array, player: int, reward: float, step: Record, lesson: Lesson
) -> float:
    """r + γ V(s′) − Q(s, a) for the joint action, where `worth` holds each row's V."""
    future = 0.0 if step.next_row == ENDED else worth[unsigned(step.next_row), player]
    return noted(reward + lesson.gamma * future - q[step.joint], step, lesson)


@inlined
def noted(error: float, step: Record, lesson: Lesson) -> float:
    lesson.errors[step.lane, 0] += 1
    lesson.errors[step.lane, 1] += abs(error)
    return error


@inlined
def row_visits(step: Record, lesson: Lesson) -> float:
    total = 0.0
    for visits in lesson.visits[step.row]:
        total += visits
    return total


@inlined
def own_luck(step: Record) -> Key:
    return shared_key(step.luck, step.place + (signed(step.agent) << 32))


@kernel
def open_decisions(
    members: Array, desk: Desk, sight: Sight, rates: Array, batch: Batch, seats: Mask
) -> None:
    for place, member in enumerate(members):
        for lane in range(len(seats)):
            deciding = seats[lane, member.agent] and batch.acting[lane, member.agent]
            desk.deciding[place, lane] = deciding
            if deciding:
                step = desk.open[place, lane]
                step.row, step.reward, step.is_open = sight.rows[place, lane], 0.0, True
                step.lr = rates[0].lr / difficulty(sight, place, lane, rates[0])
                step.luck = ~batch.key[lane] + Key(batch.tick[lane])


@kernel
def note_offered(batch: Batch, offered: Mask) -> None:
    """One who is gone counts as playing its first action."""
    for lane in range(offered.shape[0]):
        for agent in range(offered.shape[1]):
            is_alive = batch.alive[lane, agent]
            for column in range(
                offered.shape[2] if batch.acting[lane, agent] or not is_alive else 0
            ):
                offered[lane, agent, column] = (
                    batch.legal[lane, agent, column] if is_alive else column == 0
                )


@kernel
def complete(index: Index, desk: Desk, sight: Sight, rates: Array, lesson: Lesson) -> None:
    """`sight` is of what the agents face now."""
    batch, count = lesson.batch, 0
    for place, member in enumerate(index.members):
        agent = member.agent
        team = desk.teammates[desk.team_edges[place, 0] : desk.team_edges[place, 1]]
        for lane in range(len(batch.rewards)):
            step = desk.open[place, lane]
            if not step.is_open:
                continue
            if desk.deciding[place, lane]:
                _note_action(step, member, desk, lesson)
            own = batch.rewards[lane, agent]
            is_shared = len(team) > 1 and desk.team_spirit > 0
            step.reward += (
                credited(own, mean_reward(batch, lane, team), desk.team_spirit)
                if is_shared
                else own
            )
            step.timed_out = batch.truncated[lane, agent]
            if batch.terminated[lane, agent]:
                step.next_row = ENDED
            elif step.timed_out:
                find_member_rows(index, place, batch.final_observations, desk.final, lane, lane + 1)
                step.next_row = desk.final.rows[place, lane]
            elif batch.acting[lane, agent]:
                step.next_row = sight.rows[place, lane]
                prefetch(lesson.visits, sight.rows[place, lane])
            else:
                continue
            lesson.visits[step.row, step.cell] += 1
            step.lr = max(step.lr, rates[0].floor / lesson.visits[step.row, step.cell])
            step.is_open, desk.visited[step.row] = False, True
            lesson.steps[unsigned(count)], count = step, count + 1
    lesson.filled[0] = count


@inlined
def _note_action(step: Record, member: Record, desk: Desk, lesson: Lesson) -> None:
    """Only now, since a teacher may have overruled the learner."""
    actions, joint = lesson.decision.actions[step.lane], 0
    for agent, stride in enumerate(desk.strides):
        action = unsigned(actions[agent, 0])
        joint += stride * action if lesson.offered[step.lane, agent, action] else 0
    step.action, step.joint = actions[step.agent, member.head], joint
    step.cell = step.joint if desk.counts_joint else step.action
    step.chance = lesson.decision.probabilities[
        step.lane, step.agent, unsigned(step.first + step.action)
    ]
