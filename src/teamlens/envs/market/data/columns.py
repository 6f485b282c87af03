"""What vendors call their columns, and the two or three header rows of yfinance."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from teamlens.core.tables.files import Header

Names = Mapping[str, tuple[str, ...]]
"""Our name for a column, and its bare titles, of which the first that a file has wins."""

DATES = (
    *("date", "datetime", "timestamp", "observationdate", "tradedate", "datum", "data", "fecha"),
    *("opentime", "localtime", "day", "month", "period", "timeperiod", "time", "zeit"),
)
CLOCKS = ("time", "uhrzeit", "zeit", "czas", "heure", "hora")
TICKERS = ("ticker", "symbol", "stock", "tic", "asset", "isin")
PRICES: Names = {
    "date": DATES,
    "clock": CLOCKS,
    "ticker": (*TICKERS, "name"),
    "open": (
        *("open", "openprice", "opening", "erster", "eroffnung", "eroffnungskurs", "eroffn"),
        *("otwarcie", "ouverture", "ouv", "apertura", "abertura"),
    ),
    "high": (
        *("high", "highprice", "hoch", "hochst", "tageshoch", "najwyzszy", "plushaut", "haut"),
        *("maximo", "maxima", "massimo", "hoog"),
    ),
    "low": (
        *("low", "lowprice", "tief", "tiefst", "tagestief", "najnizszy", "plusbas", "bas"),
        *("minimo", "minima", "laag"),
    ),
    "close": (
        *("close", "closelast", "closeprice", "closingprice", "last", "lastprice", "pxlast"),
        *("closeclosepriceadjustedforsplits", "schlusskurs", "schluss", "zuletzt", "zamkniecie"),
        *("cloture", "dernier", "cierre", "ultimo", "chiusura", "fechamento", "slot", "kurs"),
        "price",
    ),
    "adjusted": (
        *("adjclose", "adjustedclose", "closeadj"),
        "adjcloseadjustedclosepriceadjustedforsplitsanddividendandorcapitalgaindistributions",
    ),
    "volume": ("volume", "vol", "volumen", "wolumen", "stucke", "volumi"),
    "dividend": ("dividends", "dividend", "dividendamount", "divcash", "exdividend"),
    "split": ("stocksplits", "split", "splits", "splitratio", "splitfactor", "splitcoefficient"),
}
OF_TICKER = "@"
"""Joins a title to its ticker, where a second header row gives one."""
_TICKER_ROWS = ("", "ticker", "symbols")


def bare(title: str) -> str:
    """Without case, accents, punctuation, a number in front, UTC, or a unit in brackets."""
    letters = unicodedata.normalize("NFKD", re.sub(r"^\d+\.[ _]|[(\[].*", "", title.lower()))
    return re.sub(r"^(utc|gmt)(?=.)|(?<=.)(utc|gmt)$", "", re.sub(r"[^a-z0-9]", "", letters))


def in_brackets(title: str) -> str:
    return found[1].strip("_") if (found := re.search(r"[(\[]([^)\]]*)", title)) else ""


def says_utc(title: str) -> bool:
    """Not UTC+2, nor UTC-5, whose plain name has an underscore."""
    return bool(re.search(r"(utc|gmt)(?![+_]*0?[1-9])", title))


class AnyOf(frozenset[str]):
    """Titles that also match in any spelling that `bare` undoes."""

    def __contains__(self, title: object) -> bool:
        return super().__contains__(bare(str(title)))


def titles_in(names: Names) -> AnyOf:
    return AnyOf(title for titles in names.values() for title in titles)


def match_columns(found: Iterable[str], names: Names) -> dict[str, str]:
    """From our names to the file's. No column is taken twice, and `Close` beats `Close (%)`."""
    ranked = sorted(found, key=lambda title: bool(in_brackets(title)))
    free, matched = {bare(title): title for title in reversed(ranked)}, {}
    for ours, titles in names.items():
        if title := next((each for each in titles if each in free), None):
            matched[ours] = free.pop(title)
    return matched


def stacked_header(lines: list[list[str]], index: int) -> Header:
    """A row of tickers lies above or below the titles, and one with `Date` alone may follow."""
    titles, last = [title.strip() for title in lines[index]], index
    if not titles:
        return Header(titles, last)
    has_prices = {*map(bare, titles)} & {*PRICES["close"], *PRICES["adjusted"]}
    for beside in (index + 1, index - 1) if has_prices else ():
        first, *tickers = (lines[beside] if 0 <= beside < len(lines) else []) or [""]
        is_full = len(tickers) == len(titles) - 1 > 0 and all(map(str.strip, tickers))
        are_words = first.strip() or all(re.search(r"[^\W\d_]", each) for each in tickers)
        if bare(first) in _TICKER_ROWS and is_full and are_words:
            named = (f"{a}{OF_TICKER}{b}" for a, b in zip(titles[1:], tickers, strict=True))
            titles, last = ["date", *named], max(index, beside)
            break
    first, *rest = (lines[last + 1] if last + 1 < len(lines) else []) or [""]
    if bare(first) in DATES and not any(map(str.strip, rest)):
        titles[0], last = "date", last + 1
    if not titles[0] and not {*map(bare, titles)} & {*DATES}:  # an index that had no name
        titles[0] = "date"
    return Header(titles, last)
