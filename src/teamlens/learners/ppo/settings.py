"""The settings of `ppo`."""

from typing import Any

from pydantic import Field, model_validator

from teamlens.learners.deep.settings import NetworkSettings


class PpoSettings(NetworkSettings):
    team_spirit: float = Field(
        1.0,
        ge=0,
        le=1,
        description="What an agent learns from: its own reward (0), the team's mean (1) or a mix.",
    )
    lr: float = Field(
        1e-3, gt=0, description="Adam's learning rate; it falls to 0 over the budget."
    )
    gamma: float = Field(0.995, ge=0, le=1, description="Discount per decision.")
    gae_lambda: float = Field(0.93, ge=0, le=1, description="Lambda of the advantage estimate.")
    clip: float = Field(0.2, gt=0, le=1, description="How far a probability ratio may leave 1.")
    entropy: float = Field(0.007, ge=0, description="Weight of the entropy bonus.")
    value_weight: float = Field(0.5, ge=0, description="Weight of the critic's loss.")
    max_grad_norm: float = Field(0.5, gt=0, description="Gradients are scaled down to this norm.")
    lanes: int | None = Field(
        None,
        ge=1,
        le=2**16,
        description="Copies of the world. `auto` fills 1,024 seats, or 16,384 on a GPU.",
    )
    horizon: int = Field(
        32, ge=2, le=4096, description="Steps per lane between updates; 16 on a GPU."
    )
    epochs: int = Field(1, ge=1, le=100, description="Passes over each batch; 4 on a GPU.")
    minibatches: int = Field(32, ge=1, le=1024, description="Gradient steps per pass.")

    @model_validator(mode="before")
    @classmethod
    def _suit_the_device(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A call to a GPU costs a millisecond and its arithmetic next to nothing."""
        return {"horizon": 16, "epochs": 4, **values} if values.get("device") == "gpu" else values
