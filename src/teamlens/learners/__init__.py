"""The built-in learners."""

from teamlens.core.learner import Learner
from teamlens.core.registry import Registry

LEARNERS: Registry[Learner] = Registry(
    "learner",
    {
        "ppo": "teamlens.learners.ppo.learner:Ppo",
        "mappo": "teamlens.learners.ppo.learner:Mappo",
        "dqn": "teamlens.learners.dqn.learner:Dqn",
        "vdn": "teamlens.learners.dqn.learner:Vdn",
        "qmix": "teamlens.learners.dqn.learner:Qmix",
        "q": "teamlens.learners.tabular.q:QLearner",
    },
)
