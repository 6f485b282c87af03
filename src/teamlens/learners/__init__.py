"""The built-in learners."""

from teamlens.core.learner import Learner
from teamlens.core.registry import Registry

LEARNERS: Registry[Learner] = Registry(
    "learner",
    {
        "ppo": "teamlens.learners.ppo.learner:Ppo",
    },
)
