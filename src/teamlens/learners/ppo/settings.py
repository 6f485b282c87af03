"""The settings of `ppo` and `mappo`."""

from typing import Literal

from pydantic import Field

from teamlens.learners.deep.settings import DeepSettings

Critic = Literal["shared", "separate", "central"]
_CRITIC = (
    "The value comes from the actor's network (`shared`), from its own (`separate`), or from one "
    "that sees the whole team and the global state (`central`)."
)


class PpoSettings(DeepSettings):
    critic: Critic = Field("shared", description=_CRITIC)
    gru: bool = Field(False, description="Give each agent a memory of its episode.")
    gae_lambda: float = Field(0.93, ge=0, le=1, description="Lambda of the advantage estimate.")
    clip: float = Field(0.2, gt=0, le=1, description="How far a probability ratio may leave 1.")
    entropy: float = Field(0.007, ge=0, description="Weight of the entropy bonus.")
    entropy_falls: bool = Field(False, description="That weight falls to 0 over the budget.")
    value_weight: float = Field(0.5, ge=0, description="Weight of the critic's loss.")
    epochs: int = Field(1, ge=1, le=100, description="Passes over each batch.")
    minibatches: int = Field(32, ge=1, le=1024, description="Gradient steps per pass.")


class MappoSettings(PpoSettings):
    critic: Critic = Field("central", description=_CRITIC)
