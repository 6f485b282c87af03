"""How files are read. Apart from the readers, so that a simulation imports no Polars."""

from typing import Literal

from pydantic import Field

from teamlens.core.settings import Settings


class ReadingSettings(Settings):
    day_first: bool | None = Field(
        None, description="Whether 02/01/2021 is 2 January, where a file leaves that open."
    )
    date_format: str | None = Field(
        None, description="The spelling of the prices' dates, such as %d/%m/%Y, if it is unusual."
    )
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="Which one marks decimals, where a file leaves that open, as in 1.250."
    )
    duplicates: Literal["refuse", "first", "last"] = Field(
        "refuse", description="Which to keep of two rows that have one date and differ."
    )


class PriceSettings(ReadingSettings):
    ticker: str | None = Field(None, description="Which one, where a file holds several.")
    nonpositive: Literal["refuse", "drop"] = Field(
        "refuse", description="`drop` takes a price at or below zero for a missing one."
    )
    adjust: Literal["auto", "dividends", "none"] = Field(
        "auto",
        description="For splits and dividends: as the file allows (`auto`), also by a `dividends` "
        "column that is usually already counted in, or not at all.",
    )


class MacroSettings(ReadingSettings):
    macro_lag: int | None = Field(
        None,
        ge=0,
        le=5000,
        description="Without a release date, a value is known at the end of the day so many days "
        "after its own. `auto`: 0 for daily series, 14 for weekly, 62 for monthly, 150 for "
        "quarterly, 550 for yearly.",
    )


class NewsSettings(ReadingSettings):
    asset: str | None = Field(
        None,
        description="The names under which news mention the asset, with commas, such as "
        "Apple,AAPL. `auto`: the ticker where news have a column of them, and else all news.",
    )
    sentiment_model: str = Field(
        "ProsusAI/finbert",
        description="Scores news that have no `sentiment` column: a text classifier on Hugging "
        "Face, or a folder that holds one.",
    )
