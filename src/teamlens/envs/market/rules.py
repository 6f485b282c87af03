"""One bar of trading."""

import math

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.kernels import Record, inlined, kernel, signed
from teamlens.core.streams import Key, branch, uniform, world_key
from teamlens.envs.market import indicators
from teamlens.envs.market.bars import draw_hidden_state, next_bar
from teamlens.envs.market.strategies import USUAL_THRESHOLD, bet_on_the_mean, follow_trend
from teamlens.envs.market.world import (
    AS_TESTS,
    AT_RANDOM,
    BUY,
    MOVES,
    RUIN,
    SELL,
    SHOCK_DOWN,
    SHOCK_UP,
    TRADE,
    WAIT,
    Rules,
    Tape,
    Worlds,
)

_SIMULATED_WARM_UP = 40
_LEFT_IN_RUIN, _MOST_DISPLACEMENT = 0.01, 0.5
_NO_LAST_BAR = -1


@kernel
def start_markets(worlds: Worlds, rules: Rules, tape: Tape, lanes: Mask, batch: Batch) -> None:
    for lane in range(len(lanes)):
        if not lanes[lane]:
            continue
        status, key = worlds.statuses[lane], branch(world_key(batch.key[lane]), -1)
        draw_hidden_state(status, rules, key)
        status.phase = int(len(rules.stress_drifts) * uniform(key, 2))
        if len(tape.bars):
            _cut_episode(status, worlds.deal[0], rules, tape, batch.episode[lane], uniform(key, 3))
            _recall(worlds, lane, tape)
        else:
            _warm_up(worlds, lane, rules, tape, branch(key, 4))
        status.price, status.displacement, status.flow = 1, 0, 0
        status.credit = min(rules.budget, 1.0) * uniform(key, 5)
        for trader in range(worlds.accounts.shape[1]):
            account = worlds.accounts[lane, trader]
            account.equity, account.exposure, account.traded = 1, 0, 0
            account.position = account.wanted = account.pending = account.is_ruined = 0
        _offer_moves(status, rules, batch, lane)


@kernel
def play_bars(worlds: Worlds, rules: Rules, tape: Tape, actions: Array, batch: Batch) -> None:
    """Orders that were placed on a close fill at the next open, after the gap."""
    for lane in range(len(actions)):
        if batch.episode[lane] == NO_EPISODE:
            continue
        status, accounts = worlds.statuses[lane], worlds.accounts[lane]
        key = branch(world_key(batch.key[lane]), batch.tick[lane])
        shock = _intervene(status, rules, actions[lane, -1, 0]) if rules.has_adversary else 0.0
        _take_orders(accounts, worlds.indicators[lane], rules, actions[lane], key)
        opening, closing, volume = next_bar(status, rules, tape, shock, key)
        opening *= _push_price(status, accounts, rules)
        _settle_accounts(accounts, rules, opening, closing, batch, lane)
        status.price, status.opening = status.price * opening * closing, opening
        _remember(worlds, lane, opening * closing, volume)
        _offer_moves(status, rules, batch, lane)
        if status.bar == status.last_bar:
            batch.truncated[lane] = True


@inlined
def _cut_episode(
    status: Record, deal: Record, rules: Rules, tape: Tape, episode: int, chance: float
) -> None:
    status.bar, status.last_bar = deal.first, deal.last
    if deal.manner == AS_TESTS:
        test = episode % (len(tape.test_edges) - 1)
        status.bar, status.last_bar = tape.test_edges[test], tape.test_edges[test + 1]
    elif deal.manner == AT_RANDOM:
        # Windows may hang over either end, so that the latest bars come up as often as any.
        end = deal.first + 1 + int(chance * (deal.last - deal.first + rules.episode_bars - 1))
        status.bar, status.last_bar = max(deal.first, end - rules.episode_bars), min(deal.last, end)


@inlined
def _recall(worlds: Worlds, lane: int, tape: Tape) -> None:
    bar = worlds.statuses[lane].bar
    worlds.indicators[lane] = tape.indicators[bar]
    for back in range(worlds.returns.shape[1]):
        earlier = tape.bars[max(0, bar - back)]
        worlds.returns[lane, back] = (1 + earlier.gap) * (1 + earlier.session) - 1


@inlined
def _warm_up(worlds: Worlds, lane: int, rules: Rules, tape: Tape, key: Key) -> None:
    status = worlds.statuses[lane]
    status.bar, status.last_bar = 0, _NO_LAST_BAR
    indicators.begin(worlds.indicators[lane], rules.deviation**2)
    for bar in range(max(_SIMULATED_WARM_UP, worlds.returns.shape[1])):
        opening, closing, volume = next_bar(status, rules, tape, 0.0, branch(key, bar))
        _remember(worlds, lane, opening * closing, volume)


@inlined
def _remember(worlds: Worlds, lane: int, growth: float, volume: float) -> None:
    indicators.take_in(worlds.indicators[lane], growth, volume)
    later, returns = growth - 1, worlds.returns[lane]
    for back in range(len(returns)):
        returns[back], later = later, returns[back]


@inlined
def _intervene(status: Record, rules: Rules, move: int) -> float:
    """Returns the shock. The budget comes in evenly over an episode, and can be saved up."""
    shock = 0.0
    if move != WAIT and status.credit >= 1:
        status.credit -= 1
        if move in (SHOCK_DOWN, SHOCK_UP):
            shock = rules.shock if move == SHOCK_UP else -rules.shock
        else:
            status.regime = move - 1
    status.credit = min(rules.budget, status.credit + rules.budget / rules.episode_bars)
    return shock


@inlined
def _offer_moves(status: Record, rules: Rules, batch: Batch, lane: int) -> None:
    for move in range(1, len(MOVES) * rules.has_adversary):
        batch.legal[lane, rules.traders, move] = status.credit >= 1


@inlined
def _take_orders(accounts: Array, own: Record, rules: Rules, actions: Array, key: Key) -> None:
    for trader in range(len(accounts)):
        account = accounts[trader]
        if trader < rules.traders:
            step = signed(actions[trader, 0] == BUY) - signed(actions[trader, 0] == SELL)
            if rules.is_delayed:
                step, account.pending = signed(account.pending), step
        else:
            step = _scripted_step(account.position, trader - rules.traders, own, rules, key)
        wanted = min(max(account.position + step, rules.lowest_position), 1)
        account.wanted = wanted * (1 - account.is_ruined)


@inlined
def _scripted_step(position: int, number: int, own: Record, rules: Rules, key: Key) -> int:
    """The members of a crowd differ in their thresholds."""
    contrarian = number - rules.followers
    if contrarian >= rules.contrarians:
        return int(3 * uniform(key, 2 + number)) - 1
    per_deviation = 1 / indicators.deviation(own)
    if contrarian < 0:
        threshold = USUAL_THRESHOLD * (2 * number + 1) / rules.followers
        wanted = follow_trend(position, indicators.trend_quarter(own, per_deviation), threshold)
    else:
        threshold = USUAL_THRESHOLD * (2 * contrarian + 1) / rules.contrarians
        wanted = bet_on_the_mean(position, indicators.above_average(own, per_deviation), threshold)
    return min(max(wanted - position, -1), 1)


@inlined
def _push_price(status: Record, accounts: Array, rules: Rules) -> float:
    """Everyone fills at the price that all the orders have moved, so none profits by its own."""
    if not rules.impact:
        return 1.0
    flow, before = 0, status.displacement
    for trader in range(len(accounts)):
        flow += accounts[trader].wanted - accounts[trader].position
    after = (1 - rules.resilience) * before + rules.impact * flow
    status.displacement = min(max(after, -_MOST_DISPLACEMENT), _MOST_DISPLACEMENT)
    status.flow = flow / math.sqrt(len(accounts))
    return float((1 + status.displacement) / (1 + before))


@inlined
def _settle_accounts(
    accounts: Array, rules: Rules, opening: float, closing: float, batch: Batch, lane: int
) -> None:
    for trader in range(len(accounts)):
        account = accounts[trader]
        was_ruined, growth = account.is_ruined, _ride(account, opening)
        trades = account.wanted != account.position
        account.traded = abs(account.wanted - account.exposure) if trades else 0.0
        account.exposure = account.wanted if trades else account.exposure
        account.position = account.wanted
        growth *= max(1 - rules.fee * account.traded, _LEFT_IN_RUIN) * _ride(account, closing)
        account.equity *= growth
        if trader < rules.traders:
            reward = math.log(growth) - rules.risk_aversion * (growth - 1) ** 2
            batch.rewards[lane, trader] = reward
            batch.events[lane, trader, TRADE] = trades
            batch.events[lane, trader, RUIN] = account.is_ruined - was_ruined
            if rules.has_adversary:
                batch.rewards[lane, rules.traders] -= reward / rules.traders


@inlined
def _ride(account: Record, price_growth: float) -> float:
    """The equity's growth. A short that loses everything keeps a hundredth, and stays out."""
    growth: float = 1 + account.exposure * (price_growth - 1)
    if growth <= _LEFT_IN_RUIN and account.exposure < 0:
        account.exposure = account.position = account.wanted = 0
        account.is_ruined = 1
        return _LEFT_IN_RUIN
    account.exposure *= price_growth / growth
    return growth
