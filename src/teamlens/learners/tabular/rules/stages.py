"""From a row of joint-action values to a stage game, and the settings of a team's agreement."""

from typing import Literal

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.kernels import Record, inlined, unsigned
from teamlens.core.settings import Settings
from teamlens.core.spec import Spec
from teamlens.learners.tabular.lessons import Lesson
from teamlens.solvers.stage.game import Stage, arrange
from teamlens.solvers.stage.team import MECHANISMS, Team


class CoordinationSettings(Settings):
    coordination: Literal["none", "convention", "roles", "communication"] = Field(
        "none", description="How teammates agree among joint actions that are equally good."
    )
    roles: str | None = Field(
        None,
        description="For coordination=roles: each role's actions, such as `a,b; c`. `auto`: a "
        "leader keeps to its first best action.",
    )


def team_method(spec: Spec, settings: Settings) -> Team:
    mechanism, text = getattr(settings, "coordination", "none"), getattr(settings, "roles", None)
    if text and mechanism != "roles":
        raise TeamlensError("algo.roles needs algo.coordination=roles.")
    actions = [[choice.lower() for choice in agent.heads[0].choices] for agent in spec.agents]
    known = dict.fromkeys(name for own in actions for name in own)
    roles = [
        {name.strip() for name in each.split(",")} - {""}
        for each in (text or "").lower().split(";")
    ]
    roles = [role for role in roles if role]
    for name in (name for role in roles for name in role if name not in known):
        raise unknown("action in algo.roles", name, known)
    allowed = np.zeros((len(roles), *spec.possible.shape), bool)
    for own, role in zip(allowed, roles, strict=True):
        own[spec.possible] = [name in role for names in actions for name in names]
    return Team(np.arange(len(spec.agents)), MECHANISMS.index(mechanism), allowed)


@inlined
def set_stage(stage: Stage, order: Array, q: Array, step: Record, lesson: Lesson) -> int:
    """`q` holds one player's values, or every player's in turn. Returns the number of cells."""
    count, width = arrange(stage, lesson.offered[step.lane], order), len(stage.cells)
    for player in range(1 if len(q) == width else len(order)):
        for cell in range(unsigned(count)):
            stage.payoffs[player, cell] = q[unsigned(player * width + stage.cells[cell])]
    return count
