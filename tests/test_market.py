"""The market's books, its rules, and what it may not know."""

import math
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import teamlens
from teamlens import TeamlensError
from teamlens.core.env import Episodes
from teamlens.core.policy import RandomPolicy
from teamlens.runs.playing import decisions
from teamlens.runs.recipes import EnvRecipe
from tests.conftest import QUIET
from tests.markets import BARE, BUY, HOLD, SELL, flat, play, saved, walk, weekdays


def test_an_order_fills_at_the_next_open_and_the_gap_earns_nothing(tmp_path):
    bars = pl.DataFrame({"date": weekdays(30), "open": 121.0, "close": 121.0})
    bars[0, "open"], bars[0, "close"], bars[1, "open"] = 100, 100, 110
    rows = play([BUY], prices=saved(tmp_path, "p.csv", bars), fee=0, **BARE)
    assert rows["equity"][-1] == pytest.approx(121 / 110)
    closes = saved(tmp_path, "closes.csv", bars.drop("open"))
    assert play([BUY], prices=closes, fee=0, **BARE)["equity"][-1] == 1


def test_a_round_trip_costs_two_fees(tmp_path):
    for orders in ([BUY, HOLD, BUY, SELL], [SELL, SELL, BUY]):
        rows = play(orders, prices=flat(tmp_path), fee=0.005, **BARE)
        assert rows["equity"][-1] == pytest.approx(0.995**2)
        assert rows["reward"].sum() == pytest.approx(2 * math.log(0.995))


@settings(max_examples=15)
@given(seed=st.integers(0, 99), short=st.booleans(), fee=st.sampled_from([0, 0.003]))
def test_the_books_match_a_ledger_of_cash_and_shares(tmp_path_factory, seed, short, fee):
    bars, orders = walk(80, seed), np.random.default_rng(seed).integers(3, size=80).tolist()
    path = saved(tmp_path_factory.mktemp("p"), "p.csv", bars)
    rows = play(orders, prices=path, fee=fee, short=short, **BARE)
    cash, shares, position, expected = 1.0, 0.0, 0, [1.0]
    for order, (opening, close) in zip(orders, bars["open", "close"][1:].rows(), strict=False):
        wanted = min(max(position + (order == BUY) - (order == SELL), -short), 1)
        if wanted != position:
            equity = cash + shares * opening
            equity -= fee * abs(wanted * equity - shares * opening)
            position, shares, cash = wanted, wanted * equity / opening, equity * (1 - wanted)
        expected.append(cash + shares * close)
    np.testing.assert_allclose(rows["equity"], expected, rtol=1e-12)
    np.testing.assert_allclose(rows["reward"].cum_sum(), np.log(expected), atol=1e-12)


def test_rewards_add_up_to_log_equity_less_the_penalty_in_a_crowd_under_stress():
    orders = np.random.default_rng(0).integers(3, size=252).tolist()
    rows = play(orders, momentum=5, reversion=5, noise=5, stress="crash", risk_aversion=3)
    penalty = 3 * (rows["equity"].pct_change() ** 2).sum()
    assert rows["reward"].sum() + penalty == pytest.approx(math.log(rows["equity"][-1]))


def test_a_short_that_loses_everything_stays_out(tmp_path):
    bars = pl.DataFrame({"date": weekdays(30), "close": [10.0] * 3 + [27.0] * 27})
    rows = play([SELL, HOLD, HOLD, BUY, BUY], prices=saved(tmp_path, "p.csv", bars), fee=0, **BARE)
    assert (rows["equity"][-1], rows["position"][-1]) == (pytest.approx(0.01), 0)
    assert rows["reward"].sum() == pytest.approx(math.log(0.01))


def tables(seed):
    rng, days = np.random.default_rng(seed), weekdays(160)
    monthly = [day for day in days if day.day <= 3][::2]
    return {
        "prices": walk(160, seed).with_columns(adj_close=pl.col("close") * 0.9),
        "macro": pl.concat(
            [
                pl.DataFrame({"date": days, "vix": rng.normal(20, 5, 160)}),
                pl.DataFrame({"date": monthly, "cpi": rng.normal(300, 5, len(monthly))}),
            ],
            how="align",
        ),
        "news": pl.DataFrame({"date": days, "sentiment": rng.normal(0, 1 + seed, 160)}),
    }


@settings(max_examples=12)
@given(last=st.integers(110, 150), deletes=st.booleans(), seed=st.integers(1, 9))
def test_nothing_after_a_day_changes_anything_up_to_it(tmp_path_factory, last, deletes, seed):
    day, folder = weekdays(160)[last], tmp_path_factory.mktemp("past")
    orders, real, other = np.random.default_rng(seed).integers(3, size=160), tables(0), tables(seed)
    altered = {
        key: pl.concat(
            [
                rows.filter(pl.col("date") <= day),
                other[key].filter(pl.col("date") > day, not deletes),
            ]
        )
        for key, rows in real.items()
    }
    first, second = (
        play(
            orders.tolist(), periods=1, **{k: saved(folder, f"{k}.csv", v) for k, v in each.items()}
        )
        for each in (real, altered)
    )
    assert first["date"][0] == weekdays(160)[60]  # the warm-up is dropped
    assert first["macro_vix"].std() > 0 and first["sentiment"].std() > 0
    past = pl.col("date") <= day
    assert_frame_equal(first.filter(past), second.filter(past), rel_tol=1e-6, abs_tol=1e-9)
    assert not first.equals(second)


def first_day_with(rows, column):
    return rows.filter(pl.col(column) != 0)["date"].min()


def test_a_macro_value_is_unseen_until_its_release_or_a_stated_lag(tmp_path):
    prices = flat(tmp_path, 80)
    values = ["2023-01-01,300,2023-02-14", "2023-02-01,300,2023-03-14", "2023-03-01,301,2023-04-12"]
    dated = saved(tmp_path, "dated.csv", "\n".join(["date,CPI,Release date", *values]))
    assert first_day_with(play([], prices=prices, macro=dated, **BARE), "macro_cpi") == date(
        2023, 4, 13
    )
    bare = saved(
        tmp_path, "bare.csv", "date,CPI\n2022-12,298\n2023-01,299\n2023-02,300\n2023-03,299"
    )
    for lag, days in ((None, 62), (40, 40)):
        rows = play([], prices=prices, macro=bare, macro_lag=lag, **BARE)
        fallen = rows.filter(pl.col("macro_cpi_change") < 0)
        assert fallen["date"][0] == date(2023, 3, 1) + timedelta(days + 1)
        recipe = EnvRecipe.checked(
            "market", {"prices": prices, "macro": bare, "macro_lag": lag} | BARE
        )
        assert f"cpi {days}" in " ".join(recipe.blueprint.remarks)


def test_a_monthly_series_waits_as_long_when_it_is_filled_forward(tmp_path):
    rng, days = (
        np.random.default_rng(0),
        pl.date_range(date(2019, 1, 30), date(2023, 7, 1), eager=True),
    )
    daily = pl.DataFrame({"date": days, "rate": rng.integers(4, size=len(days))})
    monthly = daily.filter(pl.col("date").dt.day() == 1).select("date")
    monthly = monthly.with_columns(cpi=rng.normal(size=len(monthly)))
    sparse = daily.join(monthly, on="date", how="left", maintain_order="left")
    filled = sparse.fill_null(strategy="forward").fill_null(0)
    options = {"prices": flat(tmp_path, 80), **BARE}
    first, second = (
        play([], macro=saved(tmp_path, "m.csv", e), **options) for e in (sparse, filled)
    )
    for rows in (first, second):
        changes = rows.filter(pl.col("macro_cpi").diff() != 0)["date"]
        assert changes.to_list() == [date(2023, *day) for day in ((3, 6), (4, 5), (5, 3), (6, 5))]
    recipe = EnvRecipe.checked("market", options | {"macro": tmp_path / "m.csv"})
    assert "rate 0, cpi 62" in " ".join(recipe.blueprint.remarks)


def test_a_column_of_alfred_is_known_from_its_vintage(tmp_path):
    text = "observation_date,GDP_20221110,GDP_20230412\n2022-09-01,5,5\n2022-10-01,5,9"
    rows = play([], prices=flat(tmp_path), macro=saved(tmp_path, "m.csv", text), **BARE)
    assert first_day_with(rows, "macro_gdp") == date(2023, 4, 13)


def test_a_series_may_be_named_like_the_change_of_another(tmp_path):
    text = (
        "date,released,cpi,cpi_change\n2023-01,2023-02-09,1,2\n2023-02,2023-03-09,2,1\n2023-03,NA,,"
    )
    last = play([], prices=flat(tmp_path), macro=saved(tmp_path, "m.csv", text), **BARE)[-1]
    assert last.select("^macro_.*$").select(pl.all().sign()).row(0) == (1, 1, -1, -1)


def test_a_revision_shows_only_once_it_is_out(tmp_path):
    text = (
        "date,series,value,realtime_start\n2023-01-01,GDP,5,2023-02-01\n"
        "2023-02-01,GDP,5,2023-03-06\n2023-02-01,GDP,4,2023-03-20 08:30\n"
        "2023-01-01,GDP,9,2023-03-27"
    )
    rows = play([], prices=flat(tmp_path), macro=saved(tmp_path, "m.csv", text), **BARE)
    assert first_day_with(rows, "macro_GDP_change") == date(2023, 3, 20)
    assert rows["macro_GDP_change"][-1] < 0


@pytest.mark.parametrize(
    ("stamp", "options", "day"),
    [
        ("2023-03-10 19:00", {}, 13),
        ("2023-03-10 15:59", {}, 10),
        ("2023-03-10 16:00", {}, 13),
        ("2023-03-10", {}, 13),
        ("2023-03-10 00:00:00", {}, 13),
        ("2023-03-10T20:30:00Z", {}, 10),
        ("2023-03-10T14:00:00-08:00", {}, 13),
        ("2023-03-10T17:00:00Z", {"time_zone": "Europe/Berlin", "close_time": "17:30"}, 13),
    ],
)
def test_news_count_from_the_first_close_after_them(tmp_path, stamp, options, day):
    news = saved(tmp_path, "n.csv", f"date,headline,sentiment\n,Undated,-1\n{stamp},Late,Positive")
    options = {"prices": flat(tmp_path), "news": news, **options, **BARE}
    rows = play([], **options)
    assert (first_day_with(rows, "sentiment"), rows["sentiment"].min()) == (date(2023, 3, day), 0)
    assert (
        "Dropped 1 row of news without a date."
        in EnvRecipe.checked("market", options).blueprint.remarks
    )


def test_clocks_with_and_without_a_zone_do_not_mix_unasked(tmp_path):
    def first_seen(prices_title, news, **options):
        hours = pl.datetime_range(datetime(2023, 3, 1), datetime(2023, 3, 3), "1h", eager=True)
        prices = saved(tmp_path, "p.csv", pl.DataFrame({prices_title: hours, "close": 1}))
        rows = play([], prices=prices, news=saved(tmp_path, "n.csv", news), **options, **BARE)
        return first_day_with(rows, "sentiment").replace(tzinfo=UTC)

    zoned, plain = (f"date,sentiment\n2023-03-01T15:01:00{zone},1" for zone in ("Z", ""))
    titled, after = plain.replace("date", "published_utc"), datetime(2023, 3, 1, 16, tzinfo=UTC)
    assert first_seen("Gmt time", zoned) == first_seen("Gmt time", titled) == after
    for title, news in (("date", zoned), ("date", titled), ("Gmt time", plain)):
        with pytest.raises(TeamlensError, match=r"some name their zone.*env\.time_zone"):
            first_seen(title, news)
        assert first_seen(title, news, time_zone="UTC") == after
    assert first_seen("date", plain) == after


def test_the_offset_of_daily_prices_must_be_the_exchanges(tmp_path):
    def first_seen(offset, **options):
        days = [f"{day} 00:00:00{offset}" for day in weekdays(40, date(2023, 3, 1))]
        prices = saved(tmp_path, "p.csv", pl.DataFrame({"date": days, "close": 1}))
        news = saved(tmp_path, "n.csv", "date,sentiment\n2023-03-08T05:00:00+09:00,1")
        return first_day_with(play([], prices=prices, news=news, **options, **BARE), "news").day

    for offset, zone in (("+09:00", None), ("+09:00", "Europe/Berlin"), ("Z", None)):
        with pytest.raises(TeamlensError, match=r"dates in UTC\+[09].*env\.time_zone"):
            first_seen(offset, time_zone=zone)
    assert [first_seen(each, time_zone="Asia/Tokyo") for each in ("+09:00", "Z")] == [8, 8]
    assert first_seen("-05:00") == 7


def test_kept_news_follow_the_zone_and_refuse_another_asset(tmp_path):
    text = "date,ticker,sentiment\n2023-03-07T15:00:00Z,A,1\n2023-03-07T15:00:00Z,B,-1"
    options = {"prices": flat(tmp_path), "news": saved(tmp_path, "n.csv", text), **BARE}
    kept = EnvRecipe.checked("market", options | {"asset": "A"}).blueprint.inputs["news"]
    options["news"] = tmp_path / "kept.parquet"
    options["news"].write_bytes(kept.content)
    for zone, day in ((None, 7), ("Asia/Singapore", 8)):
        assert first_day_with(play([], asset="A", time_zone=zone, **options), "news").day == day
    with pytest.raises(TeamlensError, match=r"env\.asset=A and not B.*env\.news"):
        play([], asset="B", **options)


def test_a_replay_shows_the_prices_and_the_date(tmp_path):
    bars = pl.DataFrame({"date": weekdays(30), "close": [100.0] + [121.0] * 29})
    env = EnvRecipe.checked("market", {"prices": saved(tmp_path, "p.csv", bars), **BARE}).build(1)
    artist = env.artist(0)
    for decision in decisions(env, RandomPolicy(env.spec), Episodes(0, "test", 0, 1)):
        stamps = artist.stamps()
        env.step(decision)
    signs = "".join(each.sprite[-1] for each in stamps if each.sprite.startswith("sign"))
    assert signs == f"121.00110.00100.00{bars['date'][-2]}"


def test_indicators_match_their_textbook_forms(tmp_path):
    bars = walk(400)
    rows, close = play([], prices=saved(tmp_path, "p.csv", bars), **BARE)[-100:], bars["close"]

    def mean(values, span):
        return values.ewm_mean(span=span, adjust=False)

    change = close.pct_change().fill_null(0)
    deviation = mean(change**2, 20).sqrt()
    gain, loss = (mean(each.clip(0), 27) for each in (change, -change))
    expected = {
        "volatility": 100 * deviation,
        "macd": (mean(close, 12) - mean(close, 26)) / close / deviation,
        "rsi": (100 - 100 / (1 + gain / loss)) / 50 - 1,
        "return_2": change.shift() / deviation,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(rows[name], values[-100:], atol=2e-4)


def price_returns(episodes=400, **options):
    env = EnvRecipe.checked("market", options).build(episodes)
    prices, signals = [np.ones(episodes)], []
    for decision in decisions(env, RandomPolicy(env.spec), Episodes(0, "test", 0, episodes)):
        signals.append(env.worlds.statuses["signal"].copy())
        env.step(decision)
        prices.append(env.worlds.statuses["price"].copy())
    return np.diff(prices, axis=0) / prices[:-1], np.array(signals)


def test_the_simulation_has_the_drift_volatility_and_signal_that_it_states():
    def correlation(first, second):
        return np.corrcoef(first.ravel(), second.ravel())[0, 1]

    plain, signals = price_returns(
        regimes=False, vol_of_vol=0, drift=0.2, volatility=0.3, signal=0.2
    )
    assert 252 * plain.mean() == pytest.approx(0.2, abs=0.06)
    assert 252**0.5 * plain.std() == pytest.approx(0.3, rel=0.01)
    assert correlation(plain, signals) == pytest.approx(0.2 * 0.8**0.5, abs=0.01)
    walks, rough = (price_returns(regimes=False, vol_of_vol=each)[0] for each in (0, 0.4))
    assert abs(correlation(walks[1:], walks[:-1])) < 0.01
    assert abs(correlation(walks[1:] ** 2, walks[:-1] ** 2)) < 0.01
    assert correlation(rough[1:] ** 2, rough[:-1] ** 2) > 0.1


def test_traders_pay_for_one_anothers_orders_and_none_can_pump(tmp_path):
    def equities(orders, traders):
        env = teamlens.parallel_env(
            "market", prices=flat(tmp_path), traders=traders, impact=0.01, fee=0, **BARE
        )
        env.reset(seed=0)
        for order in [*orders, *[HOLD] * 30]:
            infos = env.step(dict.fromkeys(env.agents, order))[-1]
        return [each["equity"] for each in infos.values()]

    assert equities([BUY], 1) == pytest.approx([1 / 1.01], abs=1e-4)
    assert equities([BUY], 3) == pytest.approx([1 / 1.03] * 3, abs=1e-4)
    for seed in range(10):
        assert equities(np.random.default_rng(seed).integers(3, size=8).tolist(), 1)[0] <= 1


def test_the_adversary_keeps_to_its_budget_and_wins_what_the_trader_loses():
    calm = {"regimes": False, "vol_of_vol": 0, "volatility": 0.1, "shock": 20, "budget": 5}
    env, rewards = teamlens.parallel_env("market", adversary=True, **calm), []
    env.reset(seed=0)
    while env.agents:
        rewards.append([*env.step({"trader": BUY, "adversary": 5})[1].values()])
    trader, adversary = np.transpose(rewards)
    assert 4 <= (trader < -0.08).sum() <= 5
    np.testing.assert_array_equal(adversary, -trader)


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (100, {}, r"too short a history.*env\.periods"),
        (200, {"test_share": 0.95}, r"too short a history.*env\.test_share"),
        (400, {"signal": 0.1}, r"env\.prices or env\.signal"),
        (400, {"time_zone": "Mars"}, "a zone such as"),
        (400, {"macro": "none.csv"}, "Cannot read none.csv"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, count, options, cause):
    keys = {
        f"env.{k}": v
        for k, v in {"prices": saved(tmp_path, "p.csv", walk(count)), **options}.items()
    }
    with pytest.raises(TeamlensError, match=cause):
        teamlens.train("market", settings=keys, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_team_in_its_own_loop_is_told_which_moves_are_legal(tmp_path):
    settings = {"env.adversary": True}
    run = teamlens.train("market", "q", steps=100, settings=settings, out=tmp_path, **QUIET)
    team, env, masked = teamlens.load(run), teamlens.parallel_env("market", adversary=True), 0
    observations, infos = env.reset(seed=0)
    while env.agents:
        masked += "action_mask" in infos["adversary"]
        observations, *_, infos = env.step(team.act(observations, infos))
    assert masked > 10
