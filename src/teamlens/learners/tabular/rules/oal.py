"""Optimal adaptive learning: a learned model, and biased adaptive play among its best actions."""

import math
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from teamlens.core.arrays import Array, Mask
from teamlens.core.game import ENDED, Joint, joint_actions, typical_spread
from teamlens.core.kernels import Record, inlined, kernel, signed, unsigned
from teamlens.core.profile import Profile
from teamlens.core.spec import Spec
from teamlens.core.streams import uniform
from teamlens.learners.tabular.acting import MIXED, weigh_values
from teamlens.learners.tabular.learner import ACTIONS, JOINT, TableLearner
from teamlens.learners.tabular.lessons import Lesson, noted, own_luck
from teamlens.learners.tabular.settings import CreditSettings


class _Play(NamedTuple):
    joint: Joint
    tolerance: float
    may_be_masked: int
    is_optimal: Mask
    sample: Array
    """Both are scratch. The sample is in the order of play."""


@kernel
def _adapt(
    lesson: Lesson,
    play: _Play,
    q: Array,
    worth: Array,
    earned: Array,
    successors: Array,
    history: Array,
    policy: Array,
) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        cell, width = (step.row, step.joint), successors.shape[1] // q.shape[1]
        slots = successors[step.row, step.joint * width : (step.joint + 1) * width]
        earned[cell] += step.reward + lesson.gamma * _count_successor(slots, step.next_row, worth)
        total = earned[cell]
        for slot in range(0, width, 2):
            total += lesson.gamma * slots[slot + 1] * worth[int(slots[slot]), 0]
        q[cell] += noted(total / lesson.visits[cell] - q[cell], step, lesson)
        worth[step.row, 0], visits = _mark_optimal(play, q[step.row], step, lesson)
        past = history[step.row]
        past[(visits - 1) % len(past)] = step.joint
        if visits >= len(past):
            _draw_sample(play.sample, past, visits % len(past), step)
            _respond(play, step, lesson, policy[step.row])


@inlined
def _count_successor(slots: Array, row: int, worth: Array) -> float:
    """Slots pair a row with its count. Returns the worth of a successor that finds none free."""
    for slot in range(0, 0 if row == ENDED else len(slots), 2):
        if slots[slot] == row or slots[slot + 1] == 0:
            slots[slot], slots[slot + 1] = row, slots[slot + 1] + 1
            return 0.0
    return 0.0 if row == ENDED else worth[row, 0]


@inlined
def _mark_optimal(play: _Play, q: Array, step: Record, lesson: Lesson) -> tuple[float, int]:
    """The virtual game pays 1 within ε of the best. Returns the best, and the state's visits."""
    best, fewest, total = -np.inf, np.inf, 0.0
    for joint in range(len(q)):
        is_legal, visits = True, lesson.visits[step.row, joint]
        for agent in range(play.joint.parts.shape[1] if play.may_be_masked else 0):
            is_legal &= lesson.offered[step.lane, agent, play.joint.parts[joint, agent]]
        play.is_optimal[joint], total = is_legal, total + visits
        best = max(best, q[joint] if is_legal else -np.inf)
        fewest = min(fewest, visits if is_legal else np.inf)
    enough = best - play.tolerance / math.sqrt(math.sqrt(max(fewest, 1)))
    for joint in range(len(q)):
        play.is_optimal[joint] &= q[joint] >= enough
    return best, int(total)


@inlined
def _draw_sample(sample: Array, past: Array, oldest: int, step: Record) -> None:
    """Without replacement, and in order. A place is written over until its draw is taken."""
    taken, luck = 0, own_luck(step)
    for age in range(len(past)):
        sample[unsigned(taken)] = past[oldest + age - len(past)]
        taken += uniform(luck, age) * (len(past) - age) < len(sample) - taken
        if taken == len(sample):
            return


@inlined
def _respond(play: _Play, step: Record, lesson: Lesson, own: Array) -> None:
    """If the others have kept to their parts of a best joint action, keep to ours. If not,
    best-respond to the sample in the virtual game."""
    parts, agent, stride = play.joint.parts, step.agent, play.joint.strides[step.agent]
    scores, is_steady, kept, first = lesson.spare[0], True, -1, unsigned(play.sample[0])
    scores[:] = 0
    for joint in range(len(parts)):
        # Among equal responses, one that belongs to a best joint action comes first.
        if play.is_optimal[joint]:
            scores[parts[joint, agent]] = 0.5
    for place in range(len(play.sample)):
        seen = unsigned(play.sample[place])
        others = seen - parts[seen, agent] * stride
        is_steady &= others == first - parts[first, agent] * stride
        kept = signed(parts[seen, agent]) if play.is_optimal[seen] else kept
        for action in range(step.actions):
            scores[action] += play.is_optimal[unsigned(others + signed(action) * stride)]
    if is_steady and kept >= 0:
        scores[kept] = np.inf
    weigh_values(scores, lesson.offered[step.lane, step.agent], step.actions, 0.0, own)


class OalSettings(CreditSettings):
    memory: int = Field(12, ge=1, le=1000, description="The joint actions remembered per state.")
    sample: int = Field(3, ge=1, description="How many of them each agent looks at.")
    tolerance: float = Field(
        0.5,
        ge=0,
        description="Values within tolerance × N^(−1/4) of the best count as best, where N is the "
        "state's smallest count. In a matrix game the default follows the size of the payoffs.",
    )
    successors: int = Field(
        32,
        ge=1,
        le=10_000,
        description="The next states counted per state and joint action. A further one adds its "
        "value of the moment.",
    )

    @model_validator(mode="after")
    def _sample_fits(self) -> Self:
        if self.sample > self.memory:
            raise ValueError("algo.sample cannot be larger than algo.memory.")
        return self


class Oal(TableLearner):
    """Learns the game, and comes to agree on a best joint action with no convention or talk."""

    profile = Profile(
        task="cooperative",
        awareness="aware",
        observes=("actions",),
        is_homogeneous=True,
        paper="Wang and Sandholm, 2002",
    )
    settings_type = OalSettings
    usual: ClassVar[Mapping[str, Any]] = {"epsilon_end": 0, "exploration": 0.8}
    tables: ClassVar = {
        "q": JOINT,
        "worth": 1,
        "earned": JOINT,
        "successors": 0,
        "history": 0,
        "policy": ACTIONS,
    }
    rule, acts_on, manner = _adapt, "policy", MIXED
    counts_joint, starts_at_initial = True, ("q", "worth")

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: Any) -> dict[str, Any]:
        static = (
            {"tolerance": typical_spread(np.array(spec.payoffs)) / 4, "successors": 1}
            if spec.payoffs
            else {}
        )
        return {**cls.usual, **static}

    @classmethod
    def widths(cls, spec: Spec, settings: Any) -> dict[str, int]:
        own = {"successors": 2 * settings.successors * prod(spec.sizes), "history": settings.memory}
        return super().widths(spec, settings) | own

    def constants(self) -> tuple[Any, ...]:
        joint, settings = joint_actions(self.spec.sizes), self.settings
        scratch = np.zeros(len(joint.parts), bool), np.zeros(settings.sample, np.int64)
        return (_Play(joint, float(settings.tolerance), int(not self.spec.payoffs), *scratch),)
