"""The settings of tabular learners."""

from typing import Literal

from pydantic import Field

from teamlens.core.learner import HintSettings, SelfPlaySettings
from teamlens.learners.exploration import EpsilonSettings


class TabularSettings(EpsilonSettings, HintSettings, SelfPlaySettings):
    state: str | None = Field(
        None, description="Which of the environment's discrete states to use. `auto`: its first."
    )
    sharing: Literal["role", "agent"] = Field(
        "role", description="One table for each `role`, or for each `agent`."
    )
    team_spirit: float = Field(
        1.0,
        ge=0,
        le=1,
        description="What an agent learns from: its own reward (0), the team's mean (1) or a mix.",
    )
    lr: float = Field(
        0.1,
        gt=0,
        le=1,
        description="The learning rate; it falls to 0 over the budget, but not below 1 / visits.",
    )
    gamma: float = Field(0.95, ge=0, le=1, description="Discount per decision.")
    adapt: float = Field(
        1.0,
        ge=0,
        le=100,
        description="Where a world tells its complexity c, from 0 to 1: epsilon is multiplied by "
        "1 + adapt × c, and the learning rate divided by it.",
    )
    lanes: int | None = Field(
        None, ge=1, le=2**16, description="Copies of the world. `auto` follows the cost of a step."
    )
