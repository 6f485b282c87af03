"""Learners that best-respond to how often they have seen the others play each action."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.game import Joint
from teamlens.core.kernels import Record, inlined, kernel, unsigned
from teamlens.core.profile import Profile
from teamlens.core.spec import Spec
from teamlens.learners.tabular.acting import GREEDY, MIXED
from teamlens.learners.tabular.learner import ACTIONS, BELIEFS, JOINT, TableLearner
from teamlens.learners.tabular.lessons import Lesson, joint_error
from teamlens.learners.tabular.rules.known_payoffs import Matrix, MatrixLearner, expected_values
from teamlens.learners.tabular.rules.stages import CoordinationSettings, set_stage, team_method
from teamlens.learners.tabular.settings import (
    ChoiceSettings,
    StartSettings,
    TableSettings,
    UpdateSettings,
)
from teamlens.solvers.stage.game import Stage
from teamlens.solvers.stage.methods import solve_stage, stage_for
from teamlens.solvers.stage.team import UNAIDED, Team


@inlined
def _watch(
    joint: Joint, step: Record, recency: float, beliefs: Array, seen: Array, shares: Array
) -> None:
    """Update the row's frequencies, and copy them into `shares`, by agent and action."""
    seen[step.row, 0] += 1
    rate = (1 + recency) / (seen[step.row, 0] + recency)
    for agent, played in enumerate(joint.parts[step.joint]):
        for action in range(shares.shape[1]):
            cell = step.row, unsigned(agent * shares.shape[1] + action)
            beliefs[cell] += rate * ((action == played) - beliefs[cell])
            shares[agent, action] = beliefs[cell]


@kernel
def _fictitious_play(
    lesson: Lesson, game: Matrix, shares: Array, beliefs: Array, seen: Array, values: Array
) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        _watch(game.joint, step, 0.0, beliefs, seen, shares)
        expected_values(game.payoffs[step.agent], game.joint, step.agent, shares, values[step.row])


@kernel
def _best_respond(
    lesson: Lesson,
    recency: float,
    team: Team,
    stage: Stage,
    shares: Array,
    q: Array,
    beliefs: Array,
    seen: Array,
    values: Array,
    worth: Array,
) -> None:
    for step in lesson.steps[: lesson.filled[0]]:
        own = q[step.row]
        own[step.joint] += step.lr * joint_error(own, worth, 0, step.reward, step, lesson)
        _watch(stage.joint, step, recency, beliefs, seen, shares)
        if team.mechanism != UNAIDED:
            _expect_agreement(team, stage, own, step, lesson, shares)
        expected_values(own, stage.joint, step.agent, shares, values[step.row])
        best = -np.inf
        for action in range(step.actions):
            is_legal = lesson.offered[step.lane, step.agent, action]
            best = max(best, values[step.row, action]) if is_legal else best
        worth[step.row, 0] = best


@inlined
def _expect_agreement(
    team: Team, stage: Stage, q: Array, step: Record, lesson: Lesson, shares: Array
) -> None:
    """The others will keep to the agreement, whatever they did before."""
    count = set_stage(stage, team.order, q, step, lesson)
    solve_stage(team, stage, count, step.agent, step.luck)
    shares[:] = 0
    for cell in range(count):
        for agent, action in enumerate(stage.joint.parts[stage.cells[cell]]):
            shares[agent, action] += stage.chances[cell]


class FictitiousSettings(StartSettings, TableSettings): ...


class FictitiousPlay(MatrixLearner):
    """Best-responds to the others' frequencies so far. It ends on its own frequencies."""

    profile = Profile(
        is_static=True,
        awareness="tracking",
        knows="own payoffs",
        observes=("actions",),
        ends_on_average=True,
        paper="Brown, 1951",
    )
    settings_type, least_steps = FictitiousSettings, 10_000
    tables: ClassVar = {"beliefs": BELIEFS, "seen": 1, "values": ACTIONS}
    rule, acts_on, manner, ends_on = _fictitious_play, "values", GREEDY, ("visits", MIXED)

    def constants(self) -> tuple[Any, ...]:
        return (*super().constants(), np.zeros(self.spec.possible.shape))

    def prepare(self) -> None:
        self.start_strategies("values")


class TrackerSettings(ChoiceSettings, UpdateSettings): ...


class JalSettings(CoordinationSettings, TrackerSettings): ...


class NscpSettings(TrackerSettings):
    recency: float = Field(
        3.0, ge=0, le=1000, description="The nth visit to a state counts about n^recency times."
    )


class _Tracker(TableLearner):
    settings_type: ClassVar[type[TrackerSettings]] = TrackerSettings
    tables: ClassVar = {"q": JOINT, "beliefs": BELIEFS, "seen": 1, "values": ACTIONS, "worth": 1}
    rule, acts_on, counts_joint = _best_respond, "values", True
    starts_at_initial = ("q", "values", "worth")

    def constants(self) -> tuple[Any, ...]:
        team, shares = team_method(self.spec, self.settings), np.zeros(self.spec.possible.shape)
        recency = float(getattr(self.settings, "recency", 0))
        return recency, team, stage_for(self.spec.sizes, team), shares


_TRACKS: dict[str, Any] = {"awareness": "tracking", "observes": ("actions",)}


class Jal(_Tracker):
    """A joint-action learner, which expects its teammates to play as they have so far."""

    profile = Profile(
        task="cooperative", is_static=True, paper="Claus and Boutilier, 1998", **_TRACKS
    )
    settings_type = JalSettings
    usual: ClassVar[Mapping[str, Any]] = {"explore": "boltzmann"}

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        team_method(spec, settings)
        return super().plan_lanes(spec, agents, settings)


class OpponentQ(_Tracker):
    """Minimax-Q's tables, played against the opponent's observed frequencies, not its best."""

    profile = Profile(task="competitive", players=2, paper="Uther and Veloso, 1997", **_TRACKS)


class Nscp(_Tracker):
    """Learns a best response to opponents whose strategies drift towards a limit."""

    profile = Profile(paper="Weinberg and Rosenschein, 2004", **_TRACKS)
    settings_type = NscpSettings
