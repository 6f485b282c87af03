"""News and reports, scored by a small pretrained model."""

import sys
from datetime import date

import polars as pl
import pytest

import teamlens
from teamlens.envs.market.data import sentiment
from tests.conftest import QUIET
from tests.markets import BARE, flat, play, saved, walk

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
NEWS = """Published,Ticker,Headline
2023-03-02 10:00,ACME,A wonderful quarter with excellent growth
2023-03-06 10:00,OTHR,A terrible loss and an awful outlook
2023-03-08 10:00,OTHR,Acme suffers a dreadful and embarrassing failure
2023-03-09 10:00,OTHR,Acmeology is a horrible mess
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(sentiment, "cache_folder", lambda: tmp_path / "cache")


def moods(**options):
    rows = play([], sentiment_model=MODEL, **BARE, **options).filter(pl.col("news") > 0)
    return {day.day: round(mood) for day, mood in rows["date", "sentiment"].rows()}


def test_only_what_concerns_the_asset_is_scored_and_only_once(tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    options = {"prices": flat(tmp_path), "news": saved(tmp_path, "n.csv", NEWS)}
    with pytest.raises(teamlens.TeamlensError, match=r"several tickers.*env\.asset"):
        moods(**options)
    assert moods(asset="Acme", **options) == {2: 1, 8: -1}
    (reports := tmp_path / "reports").mkdir()
    text = "The weather was miserable and grim.\n\nAcme delivered superb, delightful results."
    saved(reports, "2023-03-14 outlook.txt", text), saved(reports, "undated.txt", "Acme is bad.")
    assert moods(asset="Acme", prices=options["prices"], news=reports) == {15: 1}
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert moods(asset="Acme", **options) == {2: 1, 8: -1}
    with pytest.raises(teamlens.TeamlensError, match=r"teamlens\[sentiment\]"):
        moods(asset="OTHR", **options)


def test_a_model_from_a_folder_scores_for_a_run_that_then_needs_neither(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    transformers.pipeline("text-classification", MODEL).save_pretrained(tmp_path / "model")
    bars = walk(300).with_columns(date=pl.date_range(date(2023, 1, 1), date(2023, 10, 27)))
    files = {"prices": saved(tmp_path, "p.csv", bars), "news": saved(tmp_path, "n.csv", NEWS)}
    keys = {f"env.{k}": v for k, v in files.items()} | {"env.asset": "Acme"}
    keys["env.sentiment_model"] = tmp_path / "model"
    run = teamlens.train("market", "q", steps=1e4, settings=keys, out=tmp_path / "run", **QUIET)
    monkeypatch.setattr(sentiment, "cache_folder", None)
    assert "2 of 4 items concern the asset" in " ".join(teamlens.evaluate(run).backtest.notes)
    assert str(tmp_path) not in (run.path / "run.json").read_text()
