"""Made-up prices, and plain loops over a market."""

from datetime import date, timedelta

import numpy as np
import polars as pl

import teamlens

HOLD, BUY, SELL = range(3)
BARE = {"warm_up": 0, "periods": 1, "test_share": 1, "risk_aversion": 0}
"""For a handful of bars that are played from the first."""


def weekdays(count, first=date(2020, 1, 6)):
    days = (first + timedelta(n) for n in range(2 * count + 7))
    return [day for day in days if day.weekday() < 5][:count]


def walk(count, seed=0, drift=0.0, echo=0.0):
    """A random walk. With `echo`, a session repeats so much of the one before."""
    rng = np.random.default_rng(seed)
    gaps, sessions = rng.normal(0, 0.004, count), rng.normal(drift, 0.009, count)
    for bar in range(1, count * bool(echo)):
        sessions[bar] += echo * sessions[bar - 1]
    close = 100 * np.cumprod((1 + gaps) * (1 + sessions))
    volume = rng.integers(1000, 2000, count)
    columns = {"open": close / (1 + sessions), "close": close, "volume": volume}
    return pl.DataFrame({"date": weekdays(count), **columns})


def saved(folder, name, content):
    path = folder / name
    content.write_csv(path) if isinstance(content, pl.DataFrame) else path.write_text(content)
    return path


def flat(folder, count=40, first=date(2023, 3, 1)):
    days = weekdays(count, first)
    return saved(folder, "flat.csv", pl.DataFrame({"date": days, "open": 100.0, "close": 100.0}))


def play(orders, **settings):
    """One row for each close, from the start: its infos, observation and reward."""
    env = teamlens.parallel_env("market", **settings)
    names, orders = env._env.spec.features, iter(orders)
    (seen, infos), rewards = env.reset(seed=0), {"trader": 0.0}
    rows = []
    while True:
        own = dict(zip(names, seen["trader"].tolist(), strict=True))
        rows.append({**own, **infos["trader"], "reward": rewards["trader"]})
        if not env.agents:
            return pl.DataFrame(rows, infer_schema_length=None).drop("outcome")
        seen, rewards, _, _, infos = env.step({"trader": next(orders, HOLD)})
