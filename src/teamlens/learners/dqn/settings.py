"""The settings of `dqn`, `vdn` and `qmix`."""

from pydantic import Field

from teamlens.learners.deep.settings import DeepSettings
from teamlens.learners.exploration import EpsilonSettings


class DqnSettings(EpsilonSettings, DeepSettings):
    gamma: float = Field(0.98, ge=0, le=1, description="Discount per decision.")
    max_grad_norm: float = Field(10, gt=0, description="Gradients are scaled down to this norm.")
    replay: int = Field(
        300_000,
        ge=1,
        le=2**31 - 1,
        description="Decisions kept, of all the team's agents together; with images, new planes.",
    )
    n_step: int = Field(5, ge=1, le=1000, description="Rewards added up before bootstrapping.")
    double: bool = Field(True, description="The learning network picks the next action.")
    batch_size: int = Field(512, ge=1, le=2**20, description="Decisions per gradient step.")
    replay_ratio: float = Field(
        0.5, gt=0, le=1000, description="Decisions replayed for each new one."
    )
    target_rate: float = Field(
        0.01, gt=0, le=1, description="How far the target network follows, per gradient step."
    )
