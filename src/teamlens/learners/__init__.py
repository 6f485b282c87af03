"""The built-in learners."""

from teamlens.core.learner import Learner
from teamlens.core.registry import Registry

_RULES = "teamlens.learners.tabular.rules"
LEARNERS: Registry[Learner] = Registry(
    "learner",
    {
        "ppo": "teamlens.learners.ppo.learner:Ppo",
        "mappo": "teamlens.learners.ppo.learner:Mappo",
        "dqn": "teamlens.learners.dqn.learner:Dqn",
        "vdn": "teamlens.learners.dqn.learner:Vdn",
        "qmix": "teamlens.learners.dqn.learner:Qmix",
        "q": f"{_RULES}.q:QLearner",
        "team-q": f"{_RULES}.equilibrium:TeamQ",
        "distributed-q": f"{_RULES}.q:DistributedQ",
        "jal": f"{_RULES}.trackers:Jal",
        "fmq": f"{_RULES}.fmq:Fmq",
        "oal": f"{_RULES}.oal:Oal",
        "hysteretic-q": f"{_RULES}.q:HystereticQ",
        "lenient-q": f"{_RULES}.lenient:LenientQ",
        "sparse-q": f"{_RULES}.sparse_q:SparseQ",
        "minimax-q": f"{_RULES}.equilibrium:MinimaxQ",
        "opponent-q": f"{_RULES}.trackers:OpponentQ",
        "nash-q": f"{_RULES}.equilibrium:NashQ",
        "friend-or-foe-q": f"{_RULES}.equilibrium:FriendOrFoeQ",
        "correlated-q": f"{_RULES}.equilibrium:CorrelatedQ",
        "fictitious-play": f"{_RULES}.trackers:FictitiousPlay",
        "nscp": f"{_RULES}.trackers:Nscp",
        "awesome": f"{_RULES}.awesome:Awesome",
        "iga": f"{_RULES}.gradient:Iga",
        "wolf-iga": f"{_RULES}.gradient:WolfIga",
        "giga": f"{_RULES}.gradient:Giga",
        "giga-wolf": f"{_RULES}.gradient:GigaWolf",
        "phc": f"{_RULES}.hill_climbing:Phc",
        "wolf-phc": f"{_RULES}.hill_climbing:WolfPhc",
        "regret-matching": f"{_RULES}.regret_matching:RegretMatching",
        "random": f"{_RULES}.stationary:Stationary",
    },
)
