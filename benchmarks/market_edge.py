"""How often the report's test claims an edge, where the truth is known."""

import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import teamlens
from benchmarks.processes import on_every_core
from benchmarks.results import Result, Table
from teamlens.analysis.market.backtest import Desk
from teamlens.analysis.market.edge import find_edge
from teamlens.analysis.market.ledger import keep_books
from teamlens.core.env import Episodes
from teamlens.core.policy import Policy
from teamlens.envs.market.world import BARS_A_YEAR, SELL
from teamlens.runs.entrants import resolve_team
from teamlens.runs.evaluation import available_episodes
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.setup import Setup

_TRIALS, _YEARS, _MOST_FALSE, _LEAST_FOUND = 1000, 10, 0.07, 0.8


class _Short(Policy):
    """Its exposure follows the price itself, which is the hardest case for a test of timing."""

    def act(self, batch, seats, memory, decision):
        decision.actions[:] = SELL


def plain_walks(**settings):
    return {"regimes": False, "vol_of_vol": 0, **settings}


def claims(trader, settings, trials=_TRIALS, years=_YEARS):
    """The share of simulated histories in which a script is said to have an edge."""
    recipe = EnvRecipe.checked("market", settings | {"max_cycles": years * BARS_A_YEAR})
    policy = {**recipe.blueprint.baselines, "short": lambda env: _Short()}[trader]
    books = keep_books(recipe, policy, Episodes(0, "test", 0, trials), seat=0)
    each = (books.select(rows) for rows in np.split(np.arange(len(books.episode)), trials))
    return np.mean([find_edge([own], BARS_A_YEAR).verdict == "detected" for own in each])


def _trained_claim(seed):
    """The whole path: a file of a random walk, walk-forward training, and the test."""
    bars, rng = _YEARS * BARS_A_YEAR, np.random.default_rng(seed)
    days = [date(2000, 1, 1) + timedelta(n * 365.25 // BARS_A_YEAR) for n in range(bars)]
    sessions = 1 + rng.normal(2e-4, 0.009, bars)
    close = np.cumprod(sessions * (1 + rng.normal(0, 0.0045, bars)))
    with tempfile.TemporaryDirectory() as folder:
        prices = Path(folder, "walk.csv")
        pl.DataFrame({"date": days, "open": close / sessions, "close": close}).write_csv(prices)
        keys = {"env.prices": prices, "env.fee": 0, "algo.state": "technical", "algo.lanes": 64}
        options = {"out": Path(folder, "run"), "report": False, "progress": False}
        run = teamlens.train("market", "q", steps=2e5, seed=seed, settings=keys, **options)
        entrant = resolve_team(run, Setup())
        desk = Desk(entrant, None, available_episodes(entrant, Episodes(0, "test")))
        return find_edge(desk.play([])[desk.name], desk.bars_per_year).verdict == "detected"


def run():
    walks = {f"drift {drift:+.0%}": plain_walks(drift=drift, fee=0) for drift in (0, 0.15, -0.15)}
    walks["stochastic volatility"] = plain_walks(drift=0, fee=0, vol_of_vol=0.5)
    traders = ("buy-and-hold", "short", "momentum", "mean-reversion", "random")
    shares = {name: [claims(each, walk) for each in traders] for name, walk in walks.items()}
    worst = max(map(max, shares.values()))
    limit = f"at most {_MOST_FALSE:.0%}"
    yield Result(
        "False edges of scripts, worst cell below", f"{worst:.1%}", limit, worst <= _MOST_FALSE
    )
    trained = np.mean(on_every_core(_trained_claim, [(seed,) for seed in range(_TRIALS)]))
    yield Result(
        "False edges of `q`, trained on each file", f"{trained:.1%}", limit, trained <= _MOST_FALSE
    )
    found = claims("informed", plain_walks(signal=0.1))
    yield Result(
        "`env.signal=0.1` found", f"{found:.1%}", f"{_LEAST_FOUND:.0%}", found >= _LEAST_FOUND
    )
    rows = [[name, *(f"{share:.1%}" for share in own)] for name, own in shares.items()]
    yield Table(["Random walks, no fee", *traders], rows)
