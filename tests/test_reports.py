import json
import re

import numpy as np
import polars as pl
import pytest
from PIL import Image

import teamlens
from tests.conftest import SMALL


def embedded_data(page):
    return [
        json.loads(text)
        for text in re.findall(r'<script type="application/json">(.*?)</script>', page)
    ]


def test_the_report_is_one_offline_file_with_the_evaluations_figures(trained):
    page = trained.report.read_text("utf-8")
    markup = re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL)
    assert len(page) < 10e6
    assert not re.search(r'<script[^>]*src=|(src|href)="(?!data:|#)|url\((?!#)', markup)
    for scores in (trained.evaluation, *trained.evaluation.baselines.values()):
        assert f"{scores.teams['defenders'].mean:.2f}" in markup
    learning, *charts = embedded_data(page)
    curve = trained.curve()["team/defenders"].to_list()
    assert learning["data"][0]["y"] == pytest.approx(curve, rel=1e-3)
    shapley = [part.effect for part in trained.diagnosis.contribution.parts]
    assert shapley in [chart["data"][0].get("x") for chart in charts if "data" in chart]


def test_the_report_has_the_success_share_and_the_median_best_and_worst_episode(tmp_path):
    teamlens.evaluate("random", "kaz", episodes=31, log=tmp_path / "log.parquet")
    returns = (
        pl.read_parquet(tmp_path / "log.parquet").group_by("episode").agg(pl.col("reward").sum())
    )
    page = teamlens.report(
        "random", "kaz", episodes=31, success=3, out=tmp_path / "a.html"
    ).read_text("utf-8")
    replays = next(each for each in embedded_data(page) if "replays" in each)["replays"]
    totals = returns["reward"]
    for replay, total in zip(replays, (totals.median(), totals.max(), totals.min()), strict=True):
        shown = returns.filter(episode=replay["episode"])["reward"].item()
        assert sum(replay["returns"][-1]) == shown == total
    assert f"<strong>{(totals >= 3).mean():.0%}</strong>" in page


def test_users_names_stay_text(toys, tmp_path):
    run = teamlens.train("rivals", steps=600, settings=SMALL, out=tmp_path / "<i>x", progress=False)
    page = run.report.read_text("utf-8")
    assert "<b>red" not in page and "<i>x" not in page and "&lt;b&gt;red" in page
    assert "<b>red" not in str(embedded_data(page))


def test_a_run_too_short_for_a_curve_still_reports(tmp_path):
    run = teamlens.train(
        "kaz", steps=1, settings=SMALL | {"env.max_cycles": 20}, out=tmp_path, progress=False
    )
    assert "Too few training episodes" in run.report.read_text("utf-8")


def test_a_gif_shows_every_step_and_they_differ(tmp_path):
    path = teamlens.watch("aim", "kaz", gif=tmp_path / "a.gif", settings={"env.max_cycles": 60})
    with Image.open(path) as gif:
        first = np.array(gif.convert("RGB"))
        gif.seek(30)
        assert gif.n_frames == 61
        assert (np.array(gif.convert("RGB")) != first)[:360].any(axis=-1).sum() > 200


def test_watch_opens_a_page_with_the_replay(monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    page = teamlens.watch("aim", "kaz", episode=2, settings={"env.max_cycles": 5000})
    (replay,) = embedded_data(page.read_text("utf-8"))[0]["replays"]
    assert opened == [page.as_uri()]
    assert (replay["episode"], replay["outcome"], len(replay["frames"])) == (2, None, 2001)
