"""The settings of `kaz`. Names and defaults are PettingZoo's."""

from typing import Literal, Self

from pydantic import Field, model_validator

from teamlens.core.settings import Settings


class KazSettings(Settings):
    spawn_delay: int = Field(20, ge=1, le=10**6, description="Steps between new zombies.")
    num_archers: int = Field(2, ge=0, le=100, description="Archers at the start.")
    num_knights: int = Field(2, ge=0, le=100, description="Knights at the start.")
    max_zombies: int = Field(10, ge=1, le=500, description="Most zombies at one time.")
    max_arrows: int = Field(10, ge=0, le=500, description="Most arrows in the air, in all.")
    killable_knights: bool = Field(True, description="A zombie's touch kills a knight.")
    killable_archers: bool = Field(True, description="A zombie's touch kills an archer.")
    line_death: bool = Field(False, description="Walking into the top or bottom edge kills.")
    max_cycles: int = Field(900, ge=1, le=10**6, description="The time limit, in steps.")
    obs_method: Literal["vector", "vector-masked"] = Field(
        "vector", description="`vector-masked` starts each row with a one-hot entity type."
    )

    obs: Literal["vector", "pixels"] = Field(
        "vector",
        description="`pixels` shows the 512 pixels around the agent, as three 84×84 grey frames.",
    )

    @model_validator(mode="after")
    def _needs_a_player(self) -> Self:
        if self.num_archers + self.num_knights == 0:
            raise ValueError("env.num_archers and env.num_knights cannot both be 0.")
        return self
