"""Traders learn what is there, walk forward, and are not told of edges that are not."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from arch.bootstrap import CircularBlockBootstrap

import teamlens
from benchmarks.market_edge import claims, plain_walks
from teamlens import TeamlensError
from teamlens.analysis.market.edge import passive_exposure
from teamlens.analysis.market.performance import block_length, sharpe_ratio
from teamlens.core.arrays import flatten
from teamlens.runs.folder import RunFolder
from tests.conftest import QUIET, contents, run_command
from tests.markets import saved, walk, weekdays

SIGNAL = {"env.signal": 0.2, "env.regimes": False, "env.vol_of_vol": 0}
SMALL_NETWORK = {"algo.lanes": 64}


@pytest.mark.parametrize("algo", ["q", "dqn", "ppo"])
def test_each_learner_finds_a_planted_signal(tmp_path, algo):
    run = teamlens.train("market", algo, steps=3e6, settings=SIGNAL, out=tmp_path, **QUIET)
    scores = teamlens.evaluate(run)
    best = scores.baselines["informed"].teams["trader"].mean
    assert 0.8 * best < scores.teams["trader"].mean < 1.03 * best
    assert scores.backtest.edge.verdict == "detected"
    assert teamlens.explain(run).features[0].name == "signal"


def test_an_adversary_learns_to_hurt_and_traders_may_differ(tmp_path):
    keys = {"env.adversary": True, "env.budget": 20, "env.traders": 2, "env.noise": 3}
    run = teamlens.train("market", "q", steps=2e6, settings=keys | SIGNAL, out=tmp_path, **QUIET)
    backtest = teamlens.evaluate(run).backtest
    hunted = backtest.stress["adversary"]["trained"]
    assert hunted.sharpe.high < backtest.overall["trained"].sharpe.low
    assert backtest.crowd["noise"] < 0
    with pytest.raises(TeamlensError, match="keeps no books"):
        teamlens.report(run, team="adversary")


@pytest.fixture(scope="module")
def echoing(tmp_path_factory):
    """A run on prices in which a session repeats half of the one before."""
    folder = tmp_path_factory.mktemp("echo")
    keys = {"env.prices": saved(folder, "p.csv", walk(1500, echo=0.5)), "algo.state": "swing"}
    run = teamlens.train(
        "market", "q", steps=8e5, seeds=2, settings=keys, out=folder / "run", progress=False
    )
    keys["env.prices"].unlink()
    return run


def test_an_edge_in_a_file_is_found_and_explained(echoing):
    backtest = echoing.evaluation.backtest
    assert (backtest.edge.verdict, echoing.explanation.features[0].name) == ("detected", "return_1")
    assert {"buy-and-hold", "cash", "momentum", "random"} < backtest.overall.keys()
    assert (
        backtest.stress["delay"]["trained"].annual_return
        < 0.7 * backtest.overall["trained"].annual_return
    )
    assert "no adjusted close" in echoing.report.read_text("utf-8")
    assert teamlens.diagnose(echoing).contribution.verdict == "not measurable"
    assert "descriptive only" not in run_command("diagnose", echoing.path).stdout
    shown = echoing.evaluation._repr_html_()
    assert "There is an edge on these bars" in shown and ">buy-and-hold</td>" in shown


def test_real_prices_are_played_many_times_and_count_once(tmp_path):
    keys = {"env.prices": saved(tmp_path, "p.csv", walk(460))}
    tests = [
        teamlens.evaluate("random", "market", settings=keys, seed=n).backtest for n in range(3)
    ]
    own = tests[0].overall["random"]
    # A single play's return has a deviation of about the volatility, over these 200 bars.
    assert np.ptp([each.overall["random"].annual_return for each in tests]) < own.volatility / 3
    assert tests[0].edge.samples == own.bars == 199
    assert "means over 100 plays" in " ".join(tests[0].notes)


def test_an_overlay_on_real_prices_is_disclosed_and_any_trader_can_be_picked(tmp_path):
    prices = saved(tmp_path, "p.csv", walk(300))
    keys = ("env.traders=2", "env.stress=crash", f"env.prices={prices}")
    options = [word for key in keys for word in ("--set", key)]
    printed = run_command(
        "evaluate", "cash", "--env", "market", "--team", "trader_1", "--json", *options
    )
    backtest = json.loads(printed.stdout)["backtest"]
    assert backtest["trader"] == "trader_1"
    assert "env.impact=0.001 and env.stress=crash changed it" in backtest["edge"]["sentence"]
    assert "the past" not in backtest["edge"]["caveats"][0]


def test_buy_and_hold_makes_what_the_prices_did(tmp_path):
    bars, keys = (
        walk(600, drift=1e-3),
        {"env.periods": 1, "env.fee": 0, "env.test_from": weekdays(600)[300]},
    )
    keys["env.prices"] = saved(tmp_path, "p.csv", bars)
    scores = teamlens.evaluate("buy-and-hold", "market", settings=keys, episodes=50)
    own, closes = scores.backtest.overall["buy-and-hold"], bars["close"][301:]
    years = (bars["date"][-1] - bars["date"][300]).days / 365.25
    assert (scores.episodes, own.bars) == (1, 299)
    assert (1 + own.annual_return) ** years == pytest.approx(closes[-1] / bars["open"][301])
    assert own.max_drawdown == pytest.approx((1 - closes / closes.cum_max()).max())
    assert scores.backtest.edge.sentence == "No edge was found. The trader stayed long throughout."


@pytest.mark.parametrize("algo", ["ppo", "q"])
def test_later_prices_change_no_earlier_policy_or_decision(tmp_path, algo):
    real, cut = walk(800), 560
    altered = pl.concat([real[: cut + 1], walk(800, seed=1)[cut + 1 :]])
    weights, logs = [], []
    for name, bars in (("real", real), ("altered", altered)):
        keys = {"env.prices": saved(tmp_path, f"{name}.csv", bars), **SMALL_NETWORK}
        run = teamlens.train("market", algo, steps=2e4, settings=keys, out=tmp_path / name, **QUIET)
        teamlens.resume(run, steps=1e4, **QUIET)
        periods = RunFolder.open(run.path).periods
        weights.append([flatten(each.checkpoints([0])[0].weights) for each in periods])
        teamlens.evaluate(run, log=tmp_path / "log.parquet")
        logs.append(pl.read_parquet(tmp_path / "log.parquet").sort("episode", "step"))
    # The periods begin at the bars 430, 522, 614 and 706.
    np.testing.assert_equal(weights[0][:2], weights[1][:2])
    assert any(not np.array_equal(weights[0][2][n], weights[1][2][n]) for n in weights[0][2])
    assert logs[0][: cut - 430].equals(logs[1][: cut - 430])
    assert not logs[0][: cut - 429].equals(logs[1][: cut - 429])


def test_a_run_refuses_to_be_tested_on_days_that_it_has_seen(echoing):
    with pytest.raises(
        TeamlensError, match=r"trained on prices up to .* env\.test_from=2023-01-03"
    ):
        teamlens.evaluate(echoing, settings={"env.test_share": 0.9})
    later = teamlens.evaluate(echoing, settings={"env.test_from": "2023-01-03", "env.periods": 3})
    assert later.backtest.first_date == "2023-01-04"


def test_a_run_on_weeks_has_seen_the_whole_of_its_last_week(tmp_path):
    days = saved(tmp_path, "d.csv", walk(1000))
    keys = {"env.prices": saved(tmp_path, "w.csv", walk(1000)[::5]), "env.test_from": "2022-01-03"}
    run = teamlens.train("market", "q", steps=1e4, settings=keys, out=tmp_path / "run", **QUIET)
    assert teamlens.evaluate(run, settings={"env.periods": 2}).backtest.first_date == "2022-01-10"
    with pytest.raises(TeamlensError, match=r"env\.test_from=2022-01-10"):
        teamlens.evaluate(run, settings={"env.prices": days})


def test_a_run_keeps_its_prices_and_notices_damage(echoing, tmp_path):
    moved = Path(shutil.copytree(echoing.path, tmp_path / "moved"))
    assert not any(str(echoing.path.parent).encode() in each for each in contents(moved).values())
    printed = json.loads(run_command("evaluate", moved, "--json").stdout)
    assert printed["backtest"] == echoing.evaluation.backtest.model_dump(mode="json")
    assert printed["seeds"]["0"]["trained_steps"] == pytest.approx(8e5, rel=0.02)
    (copy,) = (moved / "inputs").iterdir()
    copy.write_bytes(copy.read_bytes()[:-200])
    with pytest.raises(TeamlensError, match="damaged: it is not what was copied in"):
        teamlens.evaluate(moved)


def test_the_sharpe_interval_matches_archs_bootstrap():
    returns = walk(2000, drift=5e-4, echo=0.3)["close"].pct_change().to_numpy()[1:]
    ours = sharpe_ratio(returns[None], 252)
    bootstrap = CircularBlockBootstrap(block_length(len(returns)), returns, seed=0)
    theirs = bootstrap.conf_int(lambda r: 252**0.5 * r.mean() / r.std(), 3000, "percentile")
    assert [ours.low, ours.high] == pytest.approx(theirs.ravel(), abs=0.12)


def test_the_passive_holder_sees_only_the_past_and_holds_as_much_in_all():
    exposure = np.random.default_rng(0).integers(-1, 2, 500).cumsum() / 20
    passive = passive_exposure(exposure)
    np.testing.assert_array_equal(
        passive[:301], passive_exposure(np.r_[exposure[:300], np.zeros(200)])[:301]
    )
    assert abs(passive.sum() - exposure.sum()) <= np.ptp(exposure)


@pytest.mark.parametrize("drift", [0, 0.3, -0.3])
def test_random_walks_seldom_have_an_edge(drift):
    for trader in ("momentum", "mean-reversion", "short"):
        assert claims(trader, plain_walks(drift=drift, fee=0), trials=100, years=4) <= 0.07


def test_a_planted_edge_is_mostly_found():
    assert claims("informed", plain_walks(signal=0.1), trials=100, years=10) >= 0.8


def test_the_example_on_the_sp500(tmp_path):
    main = runpy.run_path(Path(__file__).parents[1] / "examples" / "sp500.py")["main"]
    run = main(tmp_path, steps=2e5)
    backtest = run.evaluation.backtest
    assert (backtest.first_date, backtest.last_date) == ("2009-02-18", "2018-12-31")
    assert backtest.overall["buy-and-hold"].annual_return == pytest.approx(0.124, abs=0.002)
    assert backtest.edge.sentence.startswith("No edge")
    assert "macro_vix" in RunFolder.open(run.path).manifest.spec.features
