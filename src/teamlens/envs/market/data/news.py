"""Retrieves what was written about the asset before each decision, as its sentiment."""

import io
import json
import re
from pathlib import Path

import numpy as np
import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.files import Input, read_text
from teamlens.core.tables.files import LINE, reading
from teamlens.envs.market.data.cells import Sheet, clocks_of, known_from
from teamlens.envs.market.data.columns import CLOCKS, DATES, TICKERS, Names, bare, match_columns
from teamlens.envs.market.data.macro import Known
from teamlens.envs.market.data.sentiment import score_texts
from teamlens.envs.market.data.settings import NewsSettings

_NAMES: Names = {
    "date": (
        *("published", "publishedat", "timepublished", "pubdate"),
        *("publicationdate", "createdat", *DATES),
    ),
    "clock": CLOCKS,
    "ticker": (*TICKERS, "tickers", "symbols", "stocksymbol"),
    "headline": ("headline", "headlines", "title", "articletitle", "news"),
    "text": ("text", "body", "content", "article", "summary", "description"),
    "sentiment": ("sentiment", "sentimentscore"),
}
_MOODS = {"positive": "1", "bullish": "1", "neutral": "0", "negative": "-1", "bearish": "-1"}
_PASSAGE_WORDS, _TREND_SPAN = 80, 20
_REPORT_ENDINGS = (".txt", ".md")
_MOST_REPORTS, _MOST_REPORT_BYTES = 100_000, 64_000_000
_Origin = dict[str, str | None]
"""The settings by which items were chosen and scored."""


def load_news(
    path: Path, settings: NewsSettings, ticker: str | None, decisions: pl.Series, zone: str
) -> tuple[Known, Input]:
    """`path` is a table, or a folder of reports. A run keeps the scores, and so needs no model."""
    model = Path(settings.sentiment_model).name
    origin = {"asset": settings.asset, "ticker": ticker, "sentiment_model": model}
    kept = _kept_scores(path, origin)
    items, notes = kept or _scored_items(path, settings, ticker)
    file = Input(path.read_bytes() if kept else _as_file(items, notes, origin), ".parquet")
    items = items.with_columns(known=known_from(items, zone)).sort("known", maintain_order=True)
    # An item counts from the first decision after it. One that comes at the close is too late.
    bars = np.searchsorted(decisions.to_numpy(), items["known"].to_numpy(), "right")
    scores = items["sentiment"].to_numpy()
    scores = scores / np.maximum.accumulate(np.maximum(np.abs(scores), 1))
    # What was out before the prices begin is old news.
    inside = (bars > 0) & (bars < len(decisions))
    count, total = (np.bincount(bars[inside], w, len(decisions)) for w in (None, scores[inside]))
    if not inside.any():
        raise TeamlensError(
            f"{path}: none of the {len(items):,} items about the asset falls within the prices' "
            "dates. Check env.asset and the dates."
        )
    features = pl.DataFrame({"sentiment": total / np.maximum(count, 1), "news": np.log1p(count)})
    trend = pl.col("sentiment").ewm_mean(span=_TREND_SPAN, adjust=False) * _TREND_SPAN**0.5
    return Known(features.with_columns(sentiment_trend=trend), notes, clocks_of(items)), file


def _as_file(items: pl.DataFrame, notes: tuple[str, ...], origin: _Origin) -> bytes:
    items.write_parquet(file := io.BytesIO(), metadata={"teamlens": json.dumps([notes, origin])})
    return file.getvalue()


def _kept_scores(path: Path, wanted: _Origin) -> tuple[pl.DataFrame, tuple[str, ...]] | None:
    if path.suffix.lower() != ".parquet":
        return None
    with reading(path), path.open("rb") as file:
        if (about := pl.read_parquet_metadata(file).get("teamlens")) is None:
            return None
        items, (notes, origin) = pl.read_parquet(path, glob=False), json.loads(about)
    for key, value in wanted.items():
        if value != origin[key] and (value or key != "ticker"):
            raise TeamlensError(
                f"The run keeps only the scores of its news, for env.{key}={origin[key] or 'auto'} "
                f"and not {value or 'auto'}. Give the news again with env.news."
            )
    return items, tuple(notes)


def _scored_items(
    path: Path, settings: NewsSettings, ticker: str | None
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Each item about the asset: its `time`, whether that `is_utc`, and its `sentiment`."""
    rows, notes = _reports(path) if path.is_dir() else _table(path, settings)
    names = [each.strip() for each in (settings.asset or "").split(",") if each.strip()]
    passages = _retrieved(path, rows, names, ticker)
    if "sentiment" in rows.columns:
        source = "the file's sentiment column"
    else:
        texts = passages["passage"].to_list()
        passages = passages.with_columns(sentiment=score_texts(texts, settings.sentiment_model))
        model = Path(settings.sentiment_model)
        source = (
            f"{model.name if model.exists() else settings.sentiment_model}, which may have been "
            "trained on text from after these dates"
        )
    items = passages.group_by(LINE).agg(pl.first("time", "is_utc"), pl.mean("sentiment"))
    notes.append(f"{len(items):,} of {len(rows):,} items concern the asset. Scored by {source}.")
    return items.sort(LINE).drop(LINE), tuple(notes)


def _table(path: Path, settings: NewsSettings) -> tuple[pl.DataFrame, list[str]]:
    sheet = Sheet(path, _NAMES, settings, "env.")
    columns = match_columns(sheet.titles, _NAMES)
    if "date" not in columns or not columns.keys() & {"headline", "text", "sentiment"}:
        raise TeamlensError(
            f"{path} needs a column named date, and one named headline, text or sentiment. Its "
            f"columns: {', '.join(sheet.titles[:12])}."
        )
    rivals = [title for title in sheet.titles if bare(title) == bare(columns.get("sentiment", ""))]
    if "sentiment" in columns and rivals[1:]:
        raise TeamlensError(f"{path} has the columns {' and '.join(rivals[:2])}. Keep only one.")
    rows = sheet.rows(columns)
    sheet.dropped(rows["date"].null_count(), "of news without a date")
    rows = rows.drop_nulls("date")
    rows = rows.with_columns(pl.col("^(ticker|headline|text|clock)$").cast(pl.String))
    if "clock" in columns:
        day = pl.col("date").cast(pl.String)
        rows = rows.with_columns(date=pl.concat_str(day, "clock", separator=" ", ignore_nulls=True))
    if "sentiment" in columns:
        moods = pl.col("sentiment").cast(pl.String).str.to_lowercase().replace(_MOODS)
        rows = sheet.numbers(rows.with_columns(moods), ["sentiment"])
        scored = rows.filter(pl.col("sentiment").is_finite())
        sheet.dropped(len(rows) - len(scored), "of news without a sentiment")
        rows = scored
    return rows.hstack(sheet.times(rows, "date", "")), sheet.notes


def _reports(folder: Path) -> tuple[pl.DataFrame, list[str]]:
    """Text files with the day of publication in their names."""
    files = sorted(each for each in folder.iterdir() if each.suffix.lower() in _REPORT_ENDINGS)
    if len(files) > _MOST_REPORTS:
        raise TeamlensError(f"{folder} holds more than the limit of {_MOST_REPORTS:,} reports.")
    texts = [read_text(file, "report", _MOST_REPORT_BYTES) for file in files]
    columns = {"name": [each.name for each in files], "text": texts}
    rows = pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).with_row_index(LINE)
    day = pl.col("name").str.extract(r"(\d{4}[-_.]?\d\d[-_.]?\d\d)").str.replace_all(r"\D", "")
    time = day.str.to_datetime("%Y%m%d", time_unit="us", strict=False)
    dated = rows.with_columns(time=time, is_utc=False).drop_nulls("time")
    if not len(dated):
        raise TeamlensError(f"{folder} holds no report named like 2023-04-12-results.txt.")
    undated = len(rows) - len(dated)
    return dated, [f"Dropped {undated:,} reports without a date in their name."] * bool(undated)


def _retrieved(
    path: Path, rows: pl.DataFrame, names: list[str], ticker: str | None
) -> pl.DataFrame:
    """The passages that concern the asset: all of an item whose ticker or headline names it, and
    of other items those that do."""
    has_tickers = "ticker" in rows.columns and rows["ticker"].count()
    if has_tickers and not names and not ticker and rows["ticker"].drop_nulls().n_unique() > 1:
        raise TeamlensError(f"{path} is about several tickers. Name yours with env.asset.")
    wordy = [name for name in ("headline", "text") if name in rows.columns]
    whole = pl.concat_str(pl.lit(""), *wordy, separator="\n\n", ignore_nulls=True)
    if "sentiment" in rows.columns:
        rows = rows.with_columns(passage=whole)
    else:
        cut = [_passages(text) for text in rows.select(whole).to_series()]
        rows = rows.with_columns(passage=pl.Series(cut, dtype=pl.List(pl.String)))
        rows = rows.filter(pl.col("passage").list.len() > 0).explode("passage", empty_as_null=False)
    tags = [*names, *[ticker] * bool(ticker)] if has_tickers else []
    if not (names or tags) or (not wordy and not has_tickers):
        return rows
    tests = (
        [pl.col("ticker").str.to_uppercase().str.contains(_any_word(tags, True))] if tags else []
    )
    named_in = ["passage", *wordy[:1] * ("headline" in wordy)] if names else []
    tests += [pl.col(column).str.contains(_any_word(names, False)) for column in named_in]
    return rows.filter(pl.any_horizontal(tests))


def _any_word(words: list[str] | list[str | None], as_upper: bool) -> str:
    """A name in capitals must stand in capitals, or the ticker ALL would be in all news."""
    patterns = (
        pl.escape_regex(word.upper())
        if as_upper or word.isupper()
        else f"(?i:{pl.escape_regex(word)})"
        for word in filter(None, words)
    )
    return rf"(?:^|\W)(?:{'|'.join(patterns)})(?:$|\W)"


def _passages(text: str) -> list[str]:
    """Whole sentences of one paragraph, up to a length that a model reads at once."""
    passages = []
    for paragraph in re.split(r"\n\s*\n", text):
        words: list[str] = []
        for word in paragraph.split():
            words.append(word)
            at_stop = len(words) >= _PASSAGE_WORDS / 2 and word.endswith((".", "!", "?"))
            if at_stop or len(words) == 2 * _PASSAGE_WORDS:
                passages.append(" ".join(words))
                words = []
        passages += [" ".join(words)] * bool(words)
    return passages
