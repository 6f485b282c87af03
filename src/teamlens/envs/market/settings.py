"""The settings of `market`."""

from collections.abc import Collection
from datetime import date, time
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_serializer, field_validator, model_validator

from teamlens.core.files import user_path
from teamlens.core.settings import Settings
from teamlens.envs.market.data.settings import MacroSettings, NewsSettings, PriceSettings

if TYPE_CHECKING:
    from teamlens.envs.market.record import Record

Stress = Literal["none", "crash", "squeeze", "storm", "whipsaw", "fees", "delay"]
_CROWDED_IMPACT = 0.001


class TradingSettings(Settings):
    fee: float = Field(0.0005, ge=0, le=0.25, description="The share of a trade that it costs.")
    risk_aversion: float = Field(
        1.0, ge=0, le=1e6, description="The reward loses this times the squared return."
    )
    short: bool = Field(True, description="Whether selling from cash goes short.")
    window: int = Field(8, ge=1, le=256, description="Past returns in the observation.")
    max_cycles: int = Field(
        252, ge=1, le=10**6, description="Bars in an episode; on real prices, in training."
    )
    traders: int = Field(1, ge=1, le=64, description="Seats, each a team of its own.")
    momentum: int = Field(0, ge=0, le=1000, description="Scripted traders who follow trends.")
    reversion: int = Field(0, ge=0, le=1000, description="Those who bet on a return to the mean.")
    noise: int = Field(0, ge=0, le=1000, description="Those who trade at random.")
    impact: float | None = Field(
        None,
        ge=0,
        le=0.1,
        description="How far one net order moves the price. `auto`: 0.001 among several traders, "
        "and else 0.",
    )
    resilience: float = Field(
        0.2, ge=0, le=1, description="The share of the price impact that fades each bar."
    )
    adversary: bool = Field(False, description="A seat that picks regimes and shocks.")
    budget: float = Field(
        6, ge=0, le=10**6, description="The adversary's moves in `max_cycles` bars."
    )
    shock: float = Field(3.0, ge=0, le=50, description="Of a shock, in deviations of a bar.")
    stress: Stress = Field("none", description="A scenario that is laid over the prices.")


class SimulationSettings(Settings):
    drift: float = Field(0.05, ge=-5, le=5, description="Simulated: the mean return of a year.")
    volatility: float = Field(0.16, ge=0, le=2, description="Simulated: a calm year's deviation.")
    vol_of_vol: float = Field(
        0.25, ge=0, le=1, description="Simulated: the deviation of the log of the volatility."
    )
    regimes: bool = Field(True, description="Simulated: whether regimes shift by themselves.")
    signal: float = Field(
        0.0,
        ge=0,
        le=0.9,
        description="Simulated: plants a signal with this correlation to the next session.",
    )


class HistorySettings(Settings):
    prices: str | None = Field(None, description="A file of prices. `auto` simulates them.")
    macro: str | None = Field(None, description="A file of macro series.")
    news: str | None = Field(None, description="A file of news, or a folder of dated reports.")
    periods: int = Field(
        4, ge=1, le=64, description="Test periods. Each has a policy trained on all before it."
    )
    test_share: float = Field(0.5, gt=0, le=1, description="The later bars that they share.")
    test_from: date | None = Field(None, description="Their first day, in place of that share.")
    warm_up: int = Field(60, ge=0, le=10**6, description="First bars that only feed indicators.")
    time_zone: str | None = Field(
        None,
        description="Of the exchange, and of times that name no zone. `auto`: America/New_York, "
        "unless the files cast doubt on that.",
    )
    close_time: time = Field(time(16), description="When a daily bar closes.")


class MarketSettings(
    NewsSettings, MacroSettings, PriceSettings, HistorySettings, SimulationSettings, TradingSettings
):
    @classmethod
    def displaced_by(cls, keys: Collection[str]) -> Collection[str]:
        others = [*SimulationSettings.model_fields, "ticker", "date_format"] * ("prices" in keys)
        return others + ["test_from"] * ("test_share" in keys)

    @field_validator("prices", "macro", "news", "sentiment_model", "ticker", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        is_path, is_number = isinstance(given, PathLike), type(given) is int
        return fspath(given) if is_path else str(given) if is_number else given

    @field_serializer("sentiment_model")
    def _without_its_path(self, model: str) -> str:
        """A run keeps the scores, and no path."""
        return Path(model).name if user_path(model).is_dir() else model

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        try:
            return None if name is None else ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("it must be a zone such as Europe/Berlin") from None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.prices is None and (self.macro or self.news):
            raise ValueError("env.macro and env.news go with real prices. Give env.prices too.")
        for key, field in SimulationSettings.model_fields.items() if self.prices else ():
            if getattr(self, key) != field.default:
                raise ValueError(f"Give env.prices or env.{key}, which simulates them, not both.")
        return self

    @property
    def zone(self) -> str:
        return self.time_zone or "America/New_York"

    @property
    def crowd(self) -> dict[str, int]:
        return {"momentum": self.momentum, "reversion": self.reversion, "noise": self.noise}

    @property
    def accounts(self) -> int:
        return self.traders + sum(self.crowd.values())

    @property
    def price_impact(self) -> float:
        return _CROWDED_IMPACT * (self.accounts > 1) if self.impact is None else self.impact

    @cached_property
    def record(self) -> "Record | None":
        if self.prices is None:
            return None
        from teamlens.envs.market.record import read_record

        return read_record(self)
