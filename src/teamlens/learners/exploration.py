"""The schedule of epsilon-greedy learners."""

from pydantic import Field

from teamlens.core.settings import Settings


class EpsilonSettings(Settings):
    epsilon_start: float = Field(
        1.0, ge=0, le=10, description="The first share of random actions. Above 1 counts as 1."
    )
    epsilon_end: float = Field(0.02, ge=0, le=1, description="The last share of random actions.")
    exploration: float = Field(
        0.25, gt=0, le=1, description="The share of the budget over which epsilon falls."
    )

    def epsilon(self, remaining: float) -> float:
        return falling_epsilon(self.epsilon_start, self.epsilon_end, self.exploration, remaining)


def falling_epsilon(start: float, end: float, exploration: float, remaining: float) -> float:
    return min(1.0, end + max(0.0, 1 - (1 - remaining) / exploration) * (start - end))
