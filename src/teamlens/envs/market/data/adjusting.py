"""Splits and dividends. Earlier prices are scaled, so that a change in price is a return."""

import polars as pl

QUOTES = ("open", "high", "low", "close")
_USUAL_SPLITS = (2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 50)
_SPLIT_LIKENESS, _CLEAR_JUMP = 0.04, 1.9


def adjusted(
    rows: pl.DataFrame, manner: str, is_from_yfinance: bool
) -> tuple[pl.DataFrame, str, list[str]]:
    """The rows, the adjustment in words, and any doubts. `rows` go from old to new."""
    if manner == "none":
        return rows, "None, as asked: prices are as in the file.", []
    if "adjusted" in rows.columns:
        if (rows["adjusted"] == rows["close"]).all():
            return rows, "None: the file's adjusted close equals its close.", _doubts(rows)
        rows = _scaled(rows, _adjusting_factor())
        doubts = _doubts(rows) if rows["adjusted"].null_count() else []
        return rows, "For splits and dividends, by the file's adjusted close.", doubts
    said = []
    if "split" in rows.columns:
        rows, words = _for_splits(rows, is_from_yfinance)
        said.append(words)
    if "dividend" not in rows.columns:
        said.append("Dividends are left out, unless the vendor counted them in.")
    elif is_from_yfinance and manner == "auto":
        said.append("Dividends are taken to be counted in already, as yfinance does by default.")
    else:
        paid = (pl.col("dividend") / pl.col("close")).fill_null(0)
        rows = _scaled(rows, 1 / _product_of_later(1 + paid))
        said.append(f"Reinvested {int((rows['dividend'] > 0).sum()):,} dividends.")
    if not {"split", "dividend"} & {*rows.columns}:
        said = ["None: the file has no adjusted close, splits or dividends."]
    return rows, " ".join(said), _doubts(rows)


def _adjusting_factor() -> pl.Expr:
    """A row without an adjusted close lies before or after a split, whichever makes no jump."""
    factor = pl.col("adjusted") / pl.col("close")
    before, after = factor.forward_fill(), factor.backward_fill()
    smooth = pl.col("adjusted").forward_fill() / pl.col("close")
    is_before = (before / smooth).log().abs() < (after / smooth).log().abs()
    return pl.when(is_before).then(before).otherwise(after.fill_null(before))


def _for_splits(rows: pl.DataFrame, is_from_yfinance: bool) -> tuple[pl.DataFrame, str]:
    """Vendors list splits beside prices that are adjusted already, so only a visible one counts."""
    is_split = (pl.col("split") > 0) & (pl.col("split") != 1)
    fall = _overnight_ratio(rows).log()
    shows = is_split & ((fall - pl.col("split").log()).abs() < fall.abs())
    if is_from_yfinance:  # which allows for every split, but for a rare slip
        shows &= fall.abs().exp() > _CLEAR_JUMP
    listed, shown = rows.select(is_split.sum(), shows.sum().alias("shown")).row(0)
    later = _product_of_later(pl.when(shows).then("split").otherwise(1.0))
    rows = rows.with_columns(
        pl.col("^(open|high|low|close|dividend)$") / later, pl.col("^volume$") * later
    )
    return rows, f"Adjusted for {shown} of {listed} splits; the prices already allow for the rest."


def _doubts(rows: pl.DataFrame) -> list[str]:
    ratio = _overnight_ratio(rows)
    jumps = rows.select("date", size=ratio.log().abs().exp()).filter(pl.col("size") > _CLEAR_JUMP)
    near = ((pl.col("size") / each - 1).abs() < _SPLIT_LIKENESS for each in _USUAL_SPLITS)
    if not len(suspects := jumps.filter(pl.any_horizontal(near))):
        return []
    return [
        f"The price jumps by a factor of {suspects['size'][0]:.0f} on {suspects['date'][0]}, as in "
        f"a split that the file does not list ({len(suspects):,} such in all). It counts as a "
        "return, so prefer a file with an adjusted close."
    ]


def _overnight_ratio(rows: pl.DataFrame) -> pl.Expr:
    first = pl.coalesce("open", "close") if "open" in rows.columns else pl.col("close")
    return pl.col("close").shift() / first


def _product_of_later(factors: pl.Expr) -> pl.Expr:
    return factors.cum_prod(reverse=True).shift(-1, fill_value=1.0)


def _scaled(rows: pl.DataFrame, factor: pl.Expr) -> pl.DataFrame:
    return rows.with_columns(pl.col("^(open|high|low|close)$") * factor)
