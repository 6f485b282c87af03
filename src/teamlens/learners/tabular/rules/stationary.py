"""An opponent or partner that never learns."""

from typing import ClassVar

from pydantic import Field

from teamlens.core.arrays import Array
from teamlens.core.kernels import kernel
from teamlens.core.profile import Profile
from teamlens.learners.tabular.acting import MIXED
from teamlens.learners.tabular.learner import ACTIONS, TableLearner
from teamlens.learners.tabular.lessons import Lesson
from teamlens.learners.tabular.settings import Numbers, TableSettings


@kernel
def _ignore(lesson: Lesson, policy: Array) -> None: ...


class StationarySettings(TableSettings):
    strategy: Numbers = Field(
        None, description="The chance of each action, such as 0.5,0.25,0.25. `auto`: all alike."
    )
    drawn: bool = Field(False, description="Draw a strategy for each seed and state instead.")


class Stationary(TableLearner):
    """Does not learn: it plays at random, by a fixed strategy. For `--algo minimax-q,random`."""

    profile = Profile()
    settings_type = StationarySettings
    tables: ClassVar = {"policy": ACTIONS}
    rule, acts_on, manner = _ignore, "policy", MIXED

    def prepare(self) -> None:
        self.start_strategies("policy", self.settings.drawn)
