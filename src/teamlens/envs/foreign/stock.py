"""What is known of the stock environments, and cannot be read off them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from teamlens.core.layout import Layout

if TYPE_CHECKING:
    from teamlens.envs.foreign.survey import Survey

STOCK_GYM_MODULES = ("rware", "lbforaging")
_QUICK, _MEDIUM, _SLOW = 0.00025, 0.001, 0.004


@dataclass(frozen=True)
class Stock:
    teams: str | None = None
    step_cost: float | None = None
    """With its default settings. Stating it keeps a run's lanes from depending on a timing."""
    noop: Any = None
    layout: Callable[["Survey"], Layout | None] = lambda survey: None
    tuned: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    carries_over: bool = False
    """A used instance does not repeat an episode from its seed."""
    has_state: bool = False
    """Its `state()` is sound, and tells more than the observations together."""
    draws: bool = True
    has_winner: bool = True


def stock_of(survey: "Survey") -> Stock:
    package, *inner = survey.home.split(".")
    if package == "pettingzoo" and len(inner) > 1:
        return _PETTINGZOO.get(inner[1]) or _PETTINGZOO.get(inner[0]) or _UNKNOWN
    if package == "mpe2" and inner:
        return _MPE.get(inner[0], _UNKNOWN)
    return _GYM.get(package, _UNKNOWN)


def _kaz_layout(survey: "Survey") -> Layout | None:
    from teamlens.envs.kaz.observation import observation_layout, observation_shape
    from teamlens.envs.kaz.settings import KazSettings

    sizes = ("num_archers", "num_knights", "max_arrows", "max_zombies")
    method = "vector-masked" if survey.attributes.get("use_typemasks") else "vector"
    known = {name: survey.attributes[name] for name in sizes}
    settings = KazSettings.model_construct(obs_method=method, **known)
    fits = all(
        each.observation_shape == observation_shape(settings) for each in survey.forms.values()
    )
    return observation_layout(settings, list(survey.forms)) if fits else None


def _spread_layout(survey: "Survey") -> Layout | None:
    from teamlens.envs.spread.observation import observation_layout, observation_size

    shape = (observation_size(len(survey.forms)),)
    sees_all = all(
        survey.attributes.get(name) is None
        for name in ("radius", "num_agent_neighbors", "num_landmark_neighbors")
    )
    fits = sees_all and all(each.observation_shape == shape for each in survey.forms.values())
    return observation_layout(list(survey.forms)) if fits else None


_UNKNOWN = Stock(has_state=True)
_OWN_REWARD = {"*": {"team_spirit": 0}}
_SHORT_GAME = {
    name: {"gamma": 0.9, "gae_lambda": 0.8} for name in ("ppo", "mappo", "dqn", "vdn", "qmix")
}
_PETTINGZOO = {
    "knights_archers_zombies": Stock(
        "defenders:*", _MEDIUM, 5, _kaz_layout, {"*": {"standardise": False}}, carries_over=True
    ),
    "pistonball": Stock("pistons:*", _SLOW, {"continuous": 0, "discrete": 1}),
    "cooperative_pong": Stock("paddles:*", _SLOW, 0),
    "multiwalker": Stock("walkers:*", _MEDIUM, 0),
    "pursuit": Stock("pursuers:*", _SLOW, 4, tuned=_OWN_REWARD, has_state=True),
    "hanabi": Stock("players:*"),
    "tictactoe": Stock("each", _QUICK),
    "connect_four": Stock("each", _QUICK),
    "classic": Stock("each"),
}
_SIDES = "adversaries:*adversary*;agents:agent*"
_MPE = {
    name: Stock(teams, cost, noop, tuned=_SHORT_GAME, has_winner=False)
    for name, (teams, cost, noop) in {
        "simple": ("agents:*", _QUICK, 0),
        "simple_formation": ("agents:*", _QUICK, 0),
        "simple_line": ("agents:*", _QUICK, 0),
        "collect_treasure": ("agents:*", _SLOW, 0),
        "simple_adversary": (_SIDES, _QUICK, 0),
        "simple_push": (_SIDES, _QUICK, 0),
        "simple_tag": (_SIDES, _MEDIUM, 0),
        # An agent that must say something with every action has no no-op.
        "simple_world_comm": (_SIDES, _MEDIUM, {"adversary*": 0, "agent*": 0}),
        "simple_speaker_listener": ("agents:*", _QUICK, {"listener*": 0}),
        "simple_reference": ("agents:*", _QUICK, None),
        "simple_crypto": ("adversaries:eve*;agents:alice*,bob*", _QUICK, None),
    }.items()
} | {
    "simple_spread": Stock(
        "agents:*", _QUICK, 0, _spread_layout, _SHORT_GAME | {"*": {"standardise": False}}
    )
}
_GYM = {
    "rware": Stock("robots:*", _QUICK, 0, tuned=_OWN_REWARD, draws=False),
    "lbforaging": Stock("foragers:*", _QUICK, 0, carries_over=True, draws=False),
}
