"""`read_prices`."""

import warnings
from os import PathLike

import polars as pl

from teamlens.core.errors import TeamlensWarning
from teamlens.core.files import user_path
from teamlens.core.settings import parse_settings
from teamlens.envs.market.data.prices import load_prices
from teamlens.envs.market.data.settings import PriceSettings


def read_prices(
    path: str | PathLike[str],
    *,
    ticker: str | None = None,
    day_first: bool | None = None,
    date_format: str | None = None,
    decimal_mark: str | None = None,
    duplicates: str = "refuse",
    nonpositive: str = "refuse",
    adjust: str = "auto",
) -> pl.DataFrame:
    """A vendor's file as `date`, `open`, `high`, `low`, `close` and `volume`, oldest first.

    Columns that the file lacks are left out. A warning tells of any row that was dropped. The
    options are `market`'s settings of the same names; see `teamlens list market`.
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    file = user_path(path)
    prices = load_prices(file, parse_settings(PriceSettings, options, ""), "")
    if prices.notes:
        warnings.warn(f"{file}: {' '.join(prices.notes)}", TeamlensWarning, stacklevel=2)
    return prices.bars
