"""The groups of settings from which each tabular learner takes those that it has a use for."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from teamlens.core.learner import SpiritSettings, TeacherSettings
from teamlens.core.settings import Settings
from teamlens.learners.exploration import EpsilonSettings

SCHEDULES = ("falling", "constant", "geometric", "visits")


def _numbers(given: Any) -> Any:
    return re.findall(r"[^\s,;\[\]()]+", given) if isinstance(given, str) else given


Numbers = Annotated[tuple[Annotated[float, Field(ge=0)], ...] | None, BeforeValidator(_numbers)]


class TableSettings(Settings):
    state: str | None = Field(
        None, description="Which of the environment's discrete states to use. `auto`: its first."
    )
    lanes: int | None = Field(
        None, ge=1, le=2**16, description="Copies of the world. `auto` follows the cost of a step."
    )


class ValueSettings(TableSettings, EpsilonSettings, TeacherSettings):
    gamma: float = Field(0.95, ge=0, le=1, description="Discount per decision.")
    initial: float = Field(
        0.0, ge=-1e15, le=1e15, description="The value of what has not been tried."
    )


class RateSettings(ValueSettings):
    lr: float = Field(0.1, gt=0, le=1, description="The learning rate.")
    lr_schedule: Literal["falling", "constant", "geometric", "visits"] = Field(
        "falling",
        description="`falling`: to 0 over the budget, but not below 1 / visits. `geometric`: to a "
        "hundredth. `visits`: 1 / visits alone.",
    )


class CreditSettings(SpiritSettings, ValueSettings): ...


class UpdateSettings(SpiritSettings, RateSettings): ...


class SharingSettings(Settings):
    sharing: Literal["role", "agent"] = Field(
        "agent", description="One table for all teammates of a `role`, or one for each `agent`."
    )


class ChoiceSettings(Settings):
    explore: Literal["epsilon", "boltzmann"] = Field(
        "epsilon", description="Random actions with chance epsilon, or a softmax of the values."
    )
    temperature_start: float = Field(1.0, gt=0, description="Of the softmax, in units of value.")
    temperature_end: float = Field(0.01, gt=0, description="What the temperature falls towards.")
    cooling: float = Field(
        12.0,
        ge=0,
        le=700,
        description="Over the budget, the gap between them shrinks by e^cooling.",
    )


class StartSettings(Settings):
    strategy: Numbers = Field(
        None,
        description="The chance of each action at the start, such as 0.8,0.2. `auto`: in a matrix "
        "game, drawn anew for each seed.",
    )
