"""The market's steps beside gym-anytrading's, and the reading of a million bars."""

import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

import teamlens
from benchmarks.peers.pythons import required, run_peer
from benchmarks.results import Result
from teamlens.core.env import Episodes
from teamlens.core.policy import Controller, RandomPolicy
from teamlens.runs.recipes import EnvRecipe

_LANES, _SECONDS, _REPEATS, _BARS = 1024, 2, 3, 1_000_000
_LAYOUTS = {
    "ISO times": {"datetime_format": "%Y-%m-%d %H:%M:%S"},
    "German": {"datetime_format": "%d.%m.%Y %H:%M", "separator": ";", "decimal_comma": True},
}


def _our_rate(**settings):
    env = EnvRecipe.checked("market", settings).build(_LANES)
    controller = Controller(RandomPolicy(env.spec), env.spec, _LANES)
    env.reset(Episodes(0, "train"))
    env.step(controller.decide(env.batch))
    start, steps = time.perf_counter(), 0
    while (spent := time.perf_counter() - start) < _SECONDS:
        env.step(controller.decide(env.batch))
        steps += _LANES
    return steps / spent


def _minute_bars():
    first, rng = datetime(2019, 1, 1), np.random.default_rng(0)
    close = (1000 * np.exp(rng.normal(0, 1e-3, _BARS).cumsum())).round(2)
    dates = pl.datetime_range(first, first + timedelta(minutes=_BARS - 1), "1m", eager=True)
    quotes = {"Open": close, "High": close + 1, "Low": close - 1, "Close": close}
    return pl.DataFrame({"Date": dates, **quotes, "Volume": rng.integers(1, 10**6, _BARS)})


def run():
    peer = required("ANYTRADING_PYTHON", "a Python with gym-anytrading")
    with tempfile.TemporaryDirectory() as folder:
        file, bars = Path(folder, "bars.csv"), _minute_bars()
        for name, layout in _LAYOUTS.items():
            bars.write_csv(file, float_precision=2, **layout)
            start = time.perf_counter()
            assert len(teamlens.read_prices(file)) == _BARS
            seconds = time.perf_counter() - start
            yield Result(f"Reading a million bars, {name}", f"{seconds:.2f} s", "2 s", seconds < 2)
        rounds = [
            (_our_rate(), _our_rate(prices=file), run_peer(peer, "anytrading.py", _SECONDS)["rate"])
            for _ in range(_REPEATS)
        ]
    *ours, theirs = map(median, zip(*rounds, strict=True))
    yield Result("gym-anytrading's `stocks-v0`", f"{theirs:,.0f} steps/s")
    for name, rate in zip(("Simulated", "On those bars"), ours, strict=True):
        figure, met = f"{rate:,.0f} steps/s; {rate / theirs:.0f}×", rate >= max(5e6, 15 * theirs)
        yield Result(name, figure, "5,000,000; 15×", met)
