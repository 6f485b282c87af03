"""Real prices with their macro series and news, cut into a past to train on and tests after it."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from math import ceil
from pathlib import Path

import numpy as np
import polars as pl

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.files import Input, user_path
from teamlens.core.spec import History
from teamlens.envs.market.data.cells import in_zone
from teamlens.envs.market.data.macro import Known, load_macro
from teamlens.envs.market.data.news import load_news
from teamlens.envs.market.data.prices import Prices, load_prices
from teamlens.envs.market.indicators import INDICATORS, replay
from teamlens.envs.market.settings import MarketSettings
from teamlens.envs.market.world import BAR, Tape

LEAST_BARS = 20
"""To train on, and in each test period."""
_LONGEST_TEST = 4096
"""A longer period is played as several episodes, side by side."""
_LARGEST_MOVE, _DAY = 1e4, 86_400


@dataclass(frozen=True)
class Record:
    tape: Tape
    dates: pl.Series
    closes: pl.Series
    times: Array
    """Of each decision, in seconds since 1970 on the exchange's clock."""
    first_bar: int
    cutoffs: Array
    """By period: the last bar that its policy may train on."""
    side_names: tuple[str, ...]
    adjustment: str
    notes: tuple[str, ...]
    inputs: dict[str, Input]

    @property
    def history(self) -> History:
        starts = self.times[self.tape.test_edges[:-1]]
        ends = self.times[self.cutoffs]
        has_days = self.dates.dtype == pl.Date
        if not has_days or np.median(np.diff(self.times)) > _DAY:
            # A week or an hour may be stamped with its start, and so last until the next one.
            ends = np.maximum(ends, self.times[self.cutoffs + 1] - (_DAY if has_days else 1e-3))
        return History(cutoffs=ends.tolist(), starts=starts.tolist())

    @property
    def can_train(self) -> bool:
        return bool(self.cutoffs[0] - self.first_bar >= LEAST_BARS)


def read_record(settings: MarketSettings) -> Record:
    path = user_path(settings.prices or "")
    prices = load_prices(path, settings, "env.")
    bars, inputs = prices.bars, {"prices": Input(path.read_bytes(), path.suffix)}
    decisions, zone, side = _decision_times(bars["date"], settings), settings.zone, list[Known]()
    cutoffs = _cutoffs(path, decisions, settings)
    if settings.macro:
        file = user_path(settings.macro)
        side.append(load_macro(file, settings, decisions, zone))
        inputs["macro"] = Input(file.read_bytes(), file.suffix)
    if settings.news:
        file = user_path(settings.news)
        news, inputs["news"] = load_news(file, settings, prices.ticker, decisions, zone)
        side.append(news)
    if side:
        _check_zone(path, prices, side, settings)
    columns = [column for each in side for column in each.features]
    return Record(
        tape=_tape(path, bars, columns, _test_edges(cutoffs, len(bars) - 1)),
        dates=bars["date"],
        closes=bars["close"],
        times=decisions.dt.epoch("us").to_numpy() / 1e6,
        first_bar=settings.warm_up,
        cutoffs=cutoffs,
        side_names=tuple(column.name for column in columns),
        adjustment=prices.adjustment,
        notes=(*prices.notes, *_fill_notes(bars), *(note for each in side for note in each.notes)),
        inputs=inputs,
    )


def _decision_times(dates: pl.Series, settings: MarketSettings) -> pl.Series:
    if dates.dtype == pl.Date:
        close = settings.close_time
        return dates.cast(pl.Datetime("us")) + timedelta(hours=close.hour, minutes=close.minute)
    if getattr(dates.dtype, "time_zone", None) is None:
        return dates
    local = dates.dt.convert_time_zone(settings.zone).dt.replace_time_zone(None)
    # An hour that the clocks repeat must not show the first round what came out in the second.
    return local.cum_min(reverse=True)


def _check_zone(path: Path, prices: Prices, side: list[Known], settings: MarketSettings) -> None:
    """On a wrong clock, news would show before they were out."""
    kind, clocks = prices.bars["date"].dtype, {clock for each in side for clock in each.clocks}
    if isinstance(kind, pl.Datetime):
        clocks.add(kind.time_zone is not None)
    if len(clocks) > 1 and not settings.time_zone:
        raise TeamlensError(
            "Of the times in the prices, macro series and news, some name their zone and others do "
            "not. Set env.time_zone to the zone of the others, such as UTC or America/New_York."
        )
    if prices.stamps is None:
        return
    written, utc = prices.stamps
    # Many vendors stamp the days of every exchange in UTC.
    if settings.time_zone and (written == utc).all():
        return
    if not (in_zone(pl.DataFrame({"time": utc, "is_utc": True}), settings.zone) == written).any():
        hours = (written[0] - utc[0]) / timedelta(hours=1)
        raise TeamlensError(
            f"{path} has its dates in UTC{hours:+g}, and not in {settings.zone}. Set env.time_zone "
            "and env.close_time to the exchange's, so that no news show before they were out."
        )


def _cutoffs(path: Path, decisions: pl.Series, settings: MarketSettings) -> Array:
    first, last = settings.warm_up, len(decisions) - 1
    start = round(last - settings.test_share * (last - first))
    if settings.test_from:
        start = max(first, int((decisions.dt.date() < settings.test_from).sum()))
    if last - start < LEAST_BARS * settings.periods:
        raise TeamlensError(
            f"{path} is too short a history: of its {last + 1:,} bars, {max(0, last - start):,} "
            f"are left to test on, and each of {settings.periods} periods needs {LEAST_BARS}. Give "
            "more bars, lower env.periods or env.warm_up, or test on more of them with "
            f"env.{'test_from' if settings.test_from else 'test_share'}."
        )
    return np.linspace(start, last, settings.periods + 1)[:-1].astype(np.int64)


def _test_edges(cutoffs: Array, last: int) -> Array:
    pieces = (
        np.linspace(start, stop, 1 + ceil((stop - start) / _LONGEST_TEST))[:-1]
        for start, stop in pairwise([*cutoffs, last])
    )
    return np.concatenate([*pieces, [last]]).astype(np.int64)


def _tape(path: Path, bars: pl.DataFrame, side: list[pl.Series], test_edges: Array) -> Tape:
    close = pl.col("close")
    fill = pl.coalesce("open", close) if "open" in bars.columns else close
    volume = pl.col("volume").clip(0, 1e30).forward_fill() if "volume" in bars.columns else None
    moves = bars.select(gaps=fill / close.shift() - 1, sessions=close / fill - 1, volumes=volume)
    gaps, sessions, volumes = (
        each.cast(pl.Float64).fill_null(0).to_numpy(writable=True) for each in moves
    )
    sessions[0] = 0
    if (wild := np.abs(np.log([1 + gaps, 1 + sessions])).max(axis=0) > np.log(_LARGEST_MOVE)).any():
        raise TeamlensError(
            f"{path}: on {bars['date'][int(wild.argmax())]} the price moves by a factor of over "
            f"{_LARGEST_MOVE:,.0f}. Correct or delete that row."
        )
    table = np.zeros(len(bars), INDICATORS)
    replay((1 + gaps) * (1 + sessions), volumes, table)
    known = np.zeros((len(bars), len(side)), np.float32)
    for place, column in enumerate(side):
        known[:, place] = column
    deviations = np.sqrt(np.r_[0, table["usual_variance"][:-1]])
    return Tape(
        np.stack([gaps, sessions, volumes, deviations], axis=1).view(BAR)[:, 0],
        table,
        known,
        test_edges,
    )


def _fill_notes(bars: pl.DataFrame) -> list[str]:
    if "open" not in bars.columns:
        return ["The file has no opens, so an order fills at the next close."]
    notes = []
    if missing := bars["open"].null_count():
        notes.append(f"{missing:,} bars have no open, and fill orders at their close.")
    if (stale := (bars["open"] == bars["close"].shift()).sum() / len(bars)) > 0.25:
        notes.append(
            f"{stale:.0%} of the opens equal the close before. Unless this market never closes, "
            "nobody could have traded at them."
        )
    return notes
