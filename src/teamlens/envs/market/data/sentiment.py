"""Scores passages with a pretrained classifier, once each."""

import hashlib
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from teamlens.core.errors import TeamlensError
from teamlens.core.files import replacing, user_path
from teamlens.core.machine import cache_folder

_SIGNS = {"positive": 1, "bullish": 1, "pos": 1, "negative": -1, "bearish": -1, "neg": -1}
_BATCH, _SAVED_EVERY, _MOST_TOKENS = 32, 2048, 256


def score_texts(texts: Sequence[str], model: str) -> pl.Series:
    """The chance that each is positive, less the chance that it is negative."""
    folder = cache_folder() / "sentiment" / _digest(_identity(model))
    scores: dict[str, float] = {}
    for file in folder.glob("*.parquet"):
        with suppress(pl.exceptions.PolarsError):  # what a damaged file held is scored again
            scores.update(pl.read_parquet(file, glob=False).iter_rows())
    keys = [_digest(text) for text in texts]
    # Batches of like lengths waste little on padding.
    new = sorted(
        {k: t for k, t in zip(keys, texts, strict=True) if k not in scores}.items(),
        key=lambda each: len(each[1]),
    )
    classify = _classifier(model) if new else None
    for start in range(0, len(new), _SAVED_EVERY):
        print(f"Scoring passages with {model}: {start:,} of {len(new):,}", file=sys.stderr)
        some, passages = zip(*new[start : start + _SAVED_EVERY], strict=True)
        assert classify
        answers = classify([*passages], batch_size=_BATCH, truncation=True, max_length=_MOST_TOKENS)
        # Rounding hides the last bits, which depend on the other passages of a batch.
        found = [round(sum(_sign(a["label"]) * a["score"] for a in each), 4) for each in answers]
        with replacing(folder / f"{_digest(''.join(some))}.parquet") as file:
            pl.DataFrame({"key": some, "score": found}).write_parquet(file)
        scores |= zip(some, found, strict=True)
    return pl.Series([scores[key] for key in keys], dtype=pl.Float64)


def _classifier(model: str) -> Any:
    try:
        import torch  # noqa: F401
        from transformers import pipeline
    except ImportError:
        raise TeamlensError(
            'Scoring news needs a model: `pip install "teamlens[sentiment]"`, or give the file a '
            "`sentiment` column."
        ) from None
    try:
        classify = pipeline(
            "text-classification",
            str(user_path(model)) if _is_folder(model) else model,
            top_k=None,
            trust_remote_code=False,
        )
    except (OSError, ValueError) as error:
        raise TeamlensError(
            f"Cannot load the model {model!r}: {str(error).strip().splitlines()[0]} "
            "env.sentiment_model names another on Hugging Face, or a folder."
        ) from None
    labels = [*(classify.model.config.id2label or {}).values()]
    if not {1, -1} <= {*map(_sign, labels)}:
        raise TeamlensError(
            f"{model} tells {', '.join(labels[:8])} apart, and not positive from negative. Choose "
            "another env.sentiment_model."
        )
    return classify


def _sign(label: str) -> int:
    return _SIGNS.get(label.lower(), 0)


def _is_folder(model: str) -> bool:
    return user_path(model).is_dir()


def _identity(model: str) -> str:
    """A folder's model may be trained again under the same name."""
    files = sorted(user_path(model).resolve().iterdir()) if _is_folder(model) else []
    return repr([(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files] or model)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
