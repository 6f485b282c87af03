"""The settings that every deep learner has."""

from typing import Literal

from pydantic import Field, field_validator

from teamlens.core.learner import HintSettings, SelfPlaySettings, SpiritSettings
from teamlens.learners.deep.devices import has_gpu

Sharing = Literal["shared", "conditioned", "heads", "role", "agent"]


class DeepSettings(SpiritSettings, HintSettings, SelfPlaySettings):
    sharing: Sharing = Field(
        "heads",
        description="What a team's agents share: one network blind to role (`shared`), told the "
        "role (`conditioned`) or with a head per role (`heads`); or a network per `role` or "
        "`agent`.",
    )
    device: Literal["auto", "cpu", "gpu"] = Field(
        "auto",
        validate_default=True,
        description="Where the network trains. `auto`: on a GPU, if JAX finds one.",
    )
    width: int = Field(64, ge=1, le=4096, description="Units in each hidden layer.")
    depth: int = Field(2, ge=1, le=16, description="Hidden layers.")
    activation: Literal["relu", "tanh"] = Field(
        "relu", description="The hidden layers' activation."
    )
    encoder: Literal["entities", "flat"] = Field(
        "entities",
        description="`entities` follows the observation's layout, if any; `flat` ignores it.",
    )
    entities: int = Field(
        4,
        ge=0,
        le=1000,
        description="Most entities of each kind that an agent attends to: the nearest, or the "
        "first where the environment ranks them.",
    )
    standardise: bool = Field(
        True, description="Scale each input by its mean and deviation in training so far."
    )
    patches: int = Field(7, ge=1, le=64, description="An image is cut into this many each way.")
    patch_features: int = Field(16, ge=1, le=512, description="What each patch is reduced to.")
    lr: float = Field(
        1e-3, gt=0, description="Adam's learning rate; it falls to 0 over the budget."
    )
    gamma: float = Field(0.995, ge=0, le=1, description="Discount per decision.")
    max_grad_norm: float = Field(0.5, gt=0, description="Gradients are scaled down to this norm.")
    lanes: int | None = Field(
        None,
        ge=1,
        le=2**16,
        description="Copies of the world. `auto` follows the cost of a step.",
    )
    horizon: int = Field(32, ge=2, le=4096, description="Steps per lane between updates.")

    @field_validator("device")
    @classmethod
    def _as_found(cls, device: str) -> str:
        return ("gpu" if has_gpu() else "cpu") if device == "auto" else device
