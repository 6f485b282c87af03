"""The settings that every deep learner has."""

from typing import Literal

from pydantic import Field

from teamlens.core.settings import Settings

Sharing = Literal["shared", "conditioned", "heads", "role", "agent"]


class NetworkSettings(Settings):
    sharing: Sharing = Field(
        "heads",
        description="What a team's agents share: one network blind to role (`shared`), told the "
        "role (`conditioned`) or with a head per role (`heads`); or a network per `role` or "
        "`agent`.",
    )
    device: Literal["cpu", "gpu"] = Field(
        "cpu", description="Where the network trains. A GPU pays off for wide networks."
    )
    width: int = Field(64, ge=1, le=4096, description="Units in each hidden layer.")
    depth: int = Field(2, ge=1, le=16, description="Hidden layers.")
    entities: int = Field(
        4,
        ge=0,
        le=1000,
        description="Most entities of each kind that an agent attends to: the nearest, or the "
        "first where the environment ranks them.",
    )
