"""What traders and the adversary see at a close."""

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import kernel
from teamlens.core.views import Factor, View
from teamlens.envs.market import indicators
from teamlens.envs.market.settings import MarketSettings
from teamlens.envs.market.world import REGIMES, Rules, Tape, Worlds

POSITION, _FIRST_INDICATOR = 0, 1
_FLOW = _FIRST_INDICATOR + len(indicators.NAMES)
_FIRST_RETURN = _FLOW + 1
TREND, ABOVE_AVERAGE, VOLATILITY_RATIO = (
    _FIRST_INDICATOR + indicators.NAMES.index(name)
    for name in ("trend_quarter", "above_average", "volatility_ratio")
)
ADVERSARY_EXTRAS = ("credit", *REGIMES)


def column_names(settings: MarketSettings) -> tuple[str, ...]:
    """Of a trader. For the adversary, `position` is the traders' mean."""
    return (
        *("position", *indicators.NAMES, "order_flow"),
        *(f"return_{back}" for back in range(1, settings.window + 1)),
        *["signal"] * bool(settings.signal),
        *(settings.record.side_names if settings.record else ()),
    )


def trader_views(names: tuple[str, ...]) -> tuple[View, ...]:
    position = _factor(names, "position", 3, 1.5)
    trend = _factor(names, "trend_quarter", 5, 2.5), _factor(names, "volatility_ratio", 5, 0.75)
    swing = _factor(names, "above_average", 5, 2.5), _factor(names, "return_1", 5, 2.5)
    views: dict[str, tuple[Factor, ...]] = {
        "trend": trend,
        "swing": swing,
        "technical": (*trend, *swing),
    }
    if "sentiment" in names:
        mood = _factor(names, "sentiment", 3, 0.75), _factor(names, "sentiment_trend", 5, 1.25)
        views = {"news": (trend[0], *mood), **views}
    if "signal" in names:
        views = {"signal": (_factor(names, "signal", 11, 2.2),), **views}
    return tuple(View(name=name, factors=(position, *own)) for name, own in views.items())


def adversary_view(names: tuple[str, ...]) -> View:
    credit = Factor(name="credit", column=len(names), size=3)
    regime = Factor(name="regime", column=len(names) + 1, size=len(REGIMES), hots=len(REGIMES))
    return View(name="book", factors=(_factor(names, "position", 3, 1.5), credit, regime))


def _factor(names: tuple[str, ...], name: str, size: int, reach: float) -> Factor:
    return Factor(name=name, column=names.index(name), size=size, low=-reach, high=reach)


@kernel
def observe_markets(
    worlds: Worlds, rules: Rules, tape: Tape, seats: Mask, observations: Array
) -> None:
    window, side = worlds.returns.shape[1], tape.side.shape[1]
    columns = _FIRST_RETURN + window + (rules.signal > 0) + side
    for lane in range(len(seats)):
        if not seats[lane, 0]:  # all come and go together
            continue
        status, seen = worlds.statuses[lane], observations[lane, 0]
        per_deviation = indicators.describe(worlds.indicators[lane], seen, _FIRST_INDICATOR)
        seen[_FLOW] = indicators.bounded(status.flow)
        for back in range(window):
            seen[_FIRST_RETURN + back] = indicators.bounded(
                worlds.returns[lane, back] * per_deviation
            )
        if rules.signal:
            seen[_FIRST_RETURN + window] = status.signal
        for column in range(side):
            seen[columns - side + column] = tape.side[status.bar, column]
        for agent in range(1, seats.shape[1]):
            for column in range(columns):
                observations[lane, agent, column] = seen[column]
        total = 0
        for trader in range(rules.traders):
            observations[lane, trader, POSITION] = worlds.accounts[lane, trader].position
            total += worlds.accounts[lane, trader].position
        if rules.has_adversary:
            own = observations[lane, rules.traders]
            own[POSITION], own[columns] = total / rules.traders, status.credit
            for regime in range(len(REGIMES)):
                own[columns + 1 + regime] = status.regime == regime
