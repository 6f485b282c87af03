"""The state of a market, and its fixed rules."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.envs.market.indicators import INDICATORS
from teamlens.envs.market.settings import MarketSettings

ORDERS = ("hold", "buy", "sell")
HOLD, BUY, SELL = range(3)
REGIMES = ("calm", "bull", "bear", "turbulent")
CALM, BULL, BEAR, TURBULENT = range(4)
REGIME_DRIFTS, REGIME_SCALES = (0.0, 0.12, -0.12, 0.0), (1.0, 0.8, 1.5, 2.0)
"""The drifts are in deviations of a calm bar."""
REGIME_BARS = 63
MOVES = ("wait", *REGIMES, "shock down", "shock up")
WAIT, SHOCK_DOWN, SHOCK_UP = 0, 5, 6
EVENTS = ("trade", "ruin")
TRADE, RUIN = range(2)

BARS_A_YEAR = 252
OVERNIGHT_SHARE = 0.2
"""Of a simulated bar's variance."""
SIGNAL_MEMORY = 0.9
NORMAL_BITS = 12

STATUS = np.dtype(
    [
        *((name, np.float64) for name in ("price", "opening", "displacement", "flow", "credit")),
        *((name, np.float64) for name in ("log_volatility", "signal")),
        *((name, np.int32) for name in ("regime", "bar", "last_bar", "phase")),
    ]
)
"""`price` is the close, with 1 at the start, and `displacement` the part of it that orders made.
`opening` is the last bar's growth before its orders filled."""
ACCOUNT = np.dtype(
    [
        *((name, np.float64) for name in ("equity", "exposure", "traded")),
        *((name, np.int16) for name in ("position", "wanted", "pending", "is_ruined")),
    ]
)
"""`exposure` is the holding's worth and `traded` the last bar's trade, both over `equity`."""
BAR = np.dtype([(name, np.float64) for name in ("gap", "session", "volume", "deviation")])
"""The returns from the close before to the fill of its orders, and from there to the close. The
`deviation` is the usual one before the bar."""
DEAL = np.dtype([("manner", np.int64), ("first", np.int64), ("last", np.int64)])
"""How episodes are cut from the bars `first` to `last` of a record."""
AT_RANDOM, AS_TESTS, WHOLE = range(3)


class Worlds(NamedTuple):
    statuses: Array
    indicators: Array
    returns: Array
    """By lane, from the latest back."""
    accounts: Array
    """By lane: the seats, then the scripted traders."""
    deal: Array


class Tape(NamedTuple):
    """A record of prices, by bar. Empty in a simulation."""

    bars: Array
    indicators: Array
    side: Array
    """Macro series and news, as known at the close."""
    test_edges: Array
    """Test episode k decides from bar `test_edges[k]` until the close of `test_edges[k + 1]`."""


class Rules(NamedTuple):
    traders: int
    followers: int
    contrarians: int
    has_adversary: int
    lowest_position: int
    fee: float
    risk_aversion: float
    impact: float
    resilience: float
    is_delayed: int
    episode_bars: int
    budget: float
    shock: float
    drift: float
    deviation: float
    """Both of a bar."""
    vol_of_vol: float
    has_regimes: int
    signal: float
    stress_drifts: Array
    stress_scales: Array
    """By phase, like the regimes'."""
    normals: Array


NO_TAPE = Tape(
    np.zeros(0, BAR),
    np.zeros(0, INDICATORS),
    np.zeros((0, 0), np.float32),
    np.zeros(0, np.int64),
)
STRESSES = {
    "crash": "Every half year, five bars fall by four deviations each, and a rough month follows.",
    "squeeze": "The same, upwards.",
    "storm": "Every other quarter has three times the volatility.",
    "whipsaw": "A drift of half a deviation turns around every seven bars.",
    "fees": "Five times the fee.",
    "delay": "Orders fill one bar later.",
}
_CYCLE, _FEE_STRESS = 126, 5


def _normal_quantiles() -> Array:
    """Looking one up is ten times as quick as Box-Muller. They are symmetric, so no drift."""
    upper = [
        NormalDist().inv_cdf(0.5 + (n + 0.5) / 2**NORMAL_BITS) for n in range(2**NORMAL_BITS // 2)
    ]
    both = np.concatenate([-np.array(upper), upper])
    standard: Array = (both / both.std()).astype(np.float32)
    return standard


_NORMALS = _normal_quantiles()


def empty_worlds(settings: MarketSettings, lanes: int) -> Worlds:
    return Worlds(
        np.zeros(lanes, STATUS),
        np.zeros(lanes, INDICATORS),
        np.zeros((lanes, settings.window), np.float32),
        np.zeros((lanes, settings.accounts), ACCOUNT),
        np.zeros(1, DEAL),
    )


def rules_from(settings: MarketSettings) -> Rules:
    drifts, scales = _stress(settings.stress)
    return Rules(
        traders=settings.traders,
        followers=settings.momentum,
        contrarians=settings.reversion,
        has_adversary=int(settings.adversary),
        lowest_position=-int(settings.short),
        fee=min(0.49, settings.fee * (_FEE_STRESS if settings.stress == "fees" else 1.0)),
        risk_aversion=float(settings.risk_aversion),
        impact=float(settings.price_impact),
        resilience=float(settings.resilience),
        is_delayed=int(settings.stress == "delay"),
        episode_bars=settings.max_cycles,
        budget=float(settings.budget),
        shock=float(settings.shock),
        drift=settings.drift / BARS_A_YEAR,
        deviation=settings.volatility / BARS_A_YEAR**0.5,
        vol_of_vol=float(settings.vol_of_vol),
        has_regimes=int(settings.regimes and settings.prices is None),
        signal=float(settings.signal),
        stress_drifts=drifts,
        stress_scales=scales,
        normals=_NORMALS,
    )


def _stress(name: str) -> tuple[Array, Array]:
    drifts, scales = np.zeros(_CYCLE), np.ones(_CYCLE)
    if name in ("crash", "squeeze"):
        drifts[:5], scales[:26] = -4 if name == "crash" else 4, 2
    elif name == "storm":
        scales[: _CYCLE // 2] = 3
    elif name == "whipsaw":
        drifts[:] = 0.5 - np.arange(_CYCLE) // 7 % 2
    return drifts, scales
