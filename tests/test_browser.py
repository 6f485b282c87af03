"""The report in a real browser."""

import os
import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import teamlens
from tests.logs import planted_log

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAPTOP, PHONE = {"width": 1280, "height": 760}, {"width": 375, "height": 740}

pytestmark = pytest.mark.skipif(
    not (CHROMIUM or os.environ.get("CI")), reason="needs Chromium on PATH"
)


@pytest.fixture
def visit():
    with sync_playwright() as playwright:
        browser, faults = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE), []

        def open_page(path, viewport):
            page = browser.new_page(viewport=viewport, offline=True)
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.on(
                "console", lambda message: message.type == "error" and faults.append(message.text)
            )
            own = (path.as_uri(), "data:", "blob:")
            page.on(
                "request", lambda request: request.url.startswith(own) or faults.append(request.url)
            )
            page.goto(path.as_uri())
            page.wait_for_function(
                "[...document.querySelectorAll('.chart')].every(c => c.querySelector('svg'))"
            )
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
            return page

        yield open_page
        browser.close()
    assert faults == []


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_runs_report_draws_offline_and_its_replays_pause_and_scrub(visit, trained, viewport):
    page = visit(trained.report, viewport)
    first_screen = page.locator(".summary" if viewport is LAPTOP else ".headline").bounding_box()
    assert first_screen["y"] + first_screen["height"] <= viewport["height"]
    assert page.locator(".chart").count() >= 12 and page.locator("svg.graph circle").count() == 4

    def picture():
        return page.evaluate("document.querySelector('.player canvas').toDataURL()")

    page.locator(".tabs button").nth(1).click()
    page.locator(".player input").fill("300")
    scrubbed = picture()
    page.wait_for_timeout(200)
    assert (picture(), page.inner_text(".clock"), page.inner_text(".toggle")) == (
        scrubbed,
        "step 300",
        "Play",
    )
    page.click(".toggle")
    page.wait_for_function("document.querySelector('.clock').textContent != 'step 300'")
    assert picture() != scrubbed


def test_names_in_a_log_stay_text(visit, tmp_path):
    names = (
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(2)>",
        '<a href="https://x.test">`c`</a>',
    )
    table = planted_log(episodes=200, agents=names).with_columns(
        pl.col("outcome", "feature_weather") + "<b>",
        feature_x=pl.col("feature_noise"),
        feature_y=pl.col("step"),
    )
    table.rename({"feature_weather": "feature_<i>sky"}).write_csv(tmp_path / "<u>.csv")
    page = visit(teamlens.report(tmp_path / "<u>.csv"), PHONE)
    assert all(name in page.text_content("#roles .chart svg") for name in names)
    assert names[0] in page.inner_text(".findings")
    assert (
        page.locator("main img, main u, main i, main b, main a[href^=http], main svg a").count()
        == 0
    )
