"""Q-learning on joint actions, where a state is worth an equilibrium of its stage game.

The learners here differ only in the solver, and in whose values they keep.
"""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.kernels import inlined, kernel, signed, unsigned
from teamlens.core.profile import Profile
from teamlens.core.spec import Spec
from teamlens.learners.tabular.acting import MIXED, SIGNALLED
from teamlens.learners.tabular.learner import JOINT, TableLearner
from teamlens.learners.tabular.lessons import Lesson, joint_error
from teamlens.learners.tabular.rules.stages import CoordinationSettings, set_stage, team_method
from teamlens.learners.tabular.settings import RateSettings, UpdateSettings
from teamlens.solvers.stage.correlated import OBJECTIVES, Correlated
from teamlens.solvers.stage.game import Stage
from teamlens.solvers.stage.methods import Method, solve_stage, stage_for
from teamlens.solvers.stage.nash import SELECTIONS, Nash
from teamlens.solvers.stage.zero_sum import Maximin, friends_first

MOST_PROGRAM_ENTRIES = 50_000


@kernel
def _back_up(
    lesson: Lesson,
    methods: tuple[Method, ...],
    stage: Stage,
    is_signalled: int,
    has_fixed_masks: int,
    q: Array,
    worth: Array,
    policy: Array,
) -> None:
    """`worth` has a column for each player whose values are kept. A stage game that the solver
    fails on leaves the state's last solution in place."""
    width, players = len(stage.cells), worth.shape[1]
    for step in lesson.steps[: lesson.filled[0]]:
        is_unchanged = has_fixed_masks > 0 and lesson.visits[step.row, step.joint] > 1
        for player in range(players):
            reward = step.reward if players == 1 else lesson.batch.rewards[step.lane, player]
            values = q[step.row, player * width :]
            error = joint_error(values, worth, player, reward, step, lesson)
            values[step.joint], is_unchanged = (
                values[step.joint] + step.lr * error,
                is_unchanged and error == 0,
            )
        if is_unchanged:
            continue
        method = methods[step.place if len(methods) > 1 else 0]
        count = set_stage(stage, method.order, q[step.row], step, lesson)
        if solve_stage(method, stage, count, step.agent, step.luck):
            _adopt(
                stage,
                count,
                -1 if is_signalled else signed(step.agent),
                worth[step.row],
                policy[step.row],
            )


@inlined
def _adopt(stage: Stage, count: int, agent: int, worth: Array, policy: Array) -> None:
    """`policy` gets the chances of the agent's own actions, or for -1 those of joint actions."""
    worth[:], policy[:] = 0, 0
    for cell in range(unsigned(count)):
        chance, joint = stage.chances[cell], stage.cells[cell]
        if chance:
            policy[joint if agent < 0 else stage.joint.parts[joint, agent]] += chance
            for player in range(len(worth)):
                worth[player] += chance * stage.payoffs[player, cell]


class _Equilibrium(TableLearner):
    settings_type: ClassVar[type[RateSettings]] = UpdateSettings
    usual: ClassVar[Mapping[str, Any]] = {"epsilon_end": 0.2, "exploration": 0.75}
    tables: ClassVar = {"q": JOINT, "worth": 1, "policy": JOINT}
    rule, acts_on, manner = _back_up, "policy", MIXED
    counts_joint, starts_at_initial = True, ("q", "worth")

    @classmethod
    @abstractmethod
    def method(cls, spec: Spec, agent: int, settings: Any) -> Method: ...

    @classmethod
    def widths(cls, spec: Spec, settings: Any) -> dict[str, int]:
        kept = len(spec.agents) if "rewards" in cls.profile.observes else 1
        own = {"q": kept * prod(spec.sizes), "worth": kept}
        if cls.manner_for(spec, (), settings) == MIXED:
            own["policy"] = max(spec.sizes)
        return super().widths(spec, settings) | own

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        for agent in agents:
            if (
                prod(cls.method(spec, agent, settings).program_size(spec.sizes))
                > MOST_PROGRAM_ENTRIES
            ):
                raise TeamlensError(
                    f"Each step would solve a linear program of over {MOST_PROGRAM_ENTRIES:,} "
                    "entries. Choose a smaller game, or a learner such as regret-matching or q."
                )
        return super().plan_lanes(spec, agents, settings)

    def constants(self) -> tuple[Any, ...]:
        spec, settings = self.spec, self.settings
        methods = tuple(self.method(spec, int(n), settings) for n in self.index.members["agent"])
        methods = methods if isinstance(methods[0], Maximin) else methods[:1]
        is_signalled = self.manner_for(spec, (), settings) == SIGNALLED
        return methods, stage_for(spec.sizes, *methods), int(is_signalled), int(spec.is_bound)


class TeamQSettings(CoordinationSettings, UpdateSettings): ...


class TeamQ(_Equilibrium):
    """Plays its part of the best joint action. If several tie, it needs `algo.coordination`."""

    profile = Profile(
        task="cooperative", observes=("actions",), is_homogeneous=True, paper="Littman, 2001"
    )
    settings_type = TeamQSettings

    @classmethod
    def method(cls, spec: Spec, agent: int, settings: Any) -> Method:
        return team_method(spec, settings)


class MinimaxQ(_Equilibrium):
    """Plays the mixture that earns most against the worst that the opponent could do."""

    profile = Profile(task="competitive", observes=("actions",), players=2, paper="Littman, 1994")

    @classmethod
    def method(cls, spec: Spec, agent: int, settings: Any) -> Method:
        return friends_first(2, [agent])


class FriendOrFoeSettings(CoordinationSettings, UpdateSettings):
    friends: str = Field(
        "team",
        description="Who helps the learner: its `team`, `all`, `none`, or agents by name. The "
        "others are foes.",
    )


class FriendOrFoeQ(_Equilibrium):
    """Counts on friends to do what is best for it, and on foes to do what is worst."""

    profile = Profile(knows="friends", observes=("actions",), paper="Littman, 2001")
    settings_type = FriendOrFoeSettings

    @classmethod
    def method(cls, spec: Spec, agent: int, settings: Any) -> Method:
        count, team = len(spec.agents), team_method(spec, settings)
        friends = [_friends(spec, each, settings.friends) for each in range(count)]
        return team if min(map(len, friends)) == count else friends_first(count, friends[agent])

    @classmethod
    def manner_for(cls, spec: Spec, agents: Sequence[int], settings: Any) -> int:
        """Friends who mix against foes must draw their joint action together."""
        methods = (cls.method(spec, agent, settings) for agent in range(len(spec.agents)))
        mixes = any(isinstance(each, Maximin) and each.friends > 1 for each in methods)
        return SIGNALLED if mixes else MIXED

    @classmethod
    def circles(cls, spec: Spec, agents: Sequence[int], settings: Any) -> Array:
        return np.array([min(_friends(spec, n, settings.friends)) for n in range(len(spec.agents))])


def _friends(spec: Spec, agent: int, text: str) -> list[int]:
    """With the agent itself."""
    names = [name.lower() for name in spec.names]
    groups = {"team": spec.teams[spec.agents[agent].team], "all": range(len(names)), "none": ()}
    groups |= {name: [seat] for seat, name in enumerate(names)}
    words = [word.strip() for word in re.split("[,;]", text.lower())]
    for word in (word for word in words if word not in groups):
        raise unknown("friend", word, groups)
    return sorted({agent, *(seat for word in words for seat in groups[word])})


class NashSettings(RateSettings):
    selection: Literal["best", "first", "second"] = Field(
        "best",
        description="Which equilibrium: the pure one of highest total if there is any, or the "
        "first or second that Lemke and Howson's method finds.",
    )


_SEES_ALL: dict[str, Any] = {"observes": ("actions", "rewards"), "is_homogeneous": True}


class NashQ(_Equilibrium):
    """Keeps both players' values, and plays a Nash equilibrium of them."""

    profile = Profile(players=2, paper="Hu and Wellman, 2003", **_SEES_ALL)
    settings_type = NashSettings

    @classmethod
    def method(cls, spec: Spec, agent: int, settings: Any) -> Method:
        return Nash(SELECTIONS.index(settings.selection))


class CorrelatedSettings(RateSettings):
    objective: Literal["utilitarian", "egalitarian", "republican", "libertarian"] = Field(
        "utilitarian",
        description="Raise the total, the least or the most of the players' values, or one's own.",
    )


class CorrelatedQ(_Equilibrium):
    """Keeps all players' values, and plays a correlated equilibrium of them on a shared signal."""

    profile = Profile(paper="Greenwald and Hall, 2003", **_SEES_ALL)
    settings_type, manner = CorrelatedSettings, SIGNALLED

    @classmethod
    def method(cls, spec: Spec, agent: int, settings: Any) -> Method:
        return Correlated(np.arange(len(spec.agents)), OBJECTIVES.index(settings.objective))
