"""Price files as people download them."""

from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import teamlens
from teamlens import TeamlensError, TeamlensWarning, read_prices
from tests.markets import saved, walk

SAMPLES = Path(__file__).with_name("prices")
CLEAN = pl.read_csv(SAMPLES / "clean.csv", try_parse_dates=True).cast({"volume": float})
SPECIAL = ("ambiguous_dates.csv", "fred_with_gaps.csv")
pytestmark = pytest.mark.filterwarnings("error::teamlens.TeamlensWarning")


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: read_prices(saved(tmp_path, "p.csv", text), **options)


@pytest.mark.parametrize("name", sorted({each.name for each in SAMPLES.iterdir()} - {*SPECIAL}))
def test_every_layout_gives_the_same_bars(name):
    assert_frame_equal(read_prices(SAMPLES / name), CLEAN, check_exact=True)


def test_days_without_a_value_are_dropped_and_counted():
    with pytest.warns(TeamlensWarning, match="Dropped 2 rows without a price"):
        assert_frame_equal(read_prices(SAMPLES / SPECIAL[1]), CLEAN.select("date", "close"))


def test_dates_that_read_both_ways_need_a_setting():
    with pytest.raises(TeamlensError, match=r"line 3.*day-first or month-first.* day_first"):
        read_prices(SAMPLES / SPECIAL[0])
    with pytest.raises(TeamlensError, match=r"env\.day_first"):
        teamlens.parallel_env("market", prices=SAMPLES / SPECIAL[0])
    seconds = [
        read_prices(SAMPLES / SPECIAL[0], **options)["date"][1]
        for options in ({"day_first": True}, {"day_first": False}, {"date_format": "%d/%m/%Y"})
    ]
    assert seconds == [date(2021, 1, 2), date(2021, 2, 1), date(2021, 1, 2)]


@given(
    spelling=st.sampled_from(["%Y%m%d", "%d.%m.%Y", "%m/%d/%y", "%b %d, %Y", "%d-%b-%y", "%s"]),
    separator=st.sampled_from(",;\t"),
    order=st.permutations(CLEAN.columns),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_spelling_order_and_separator_change_nothing(
    tmp_path_factory, spelling, separator, order, flags
):
    newest_first, capitals, commas = flags
    rows = CLEAN.with_columns(pl.col("date").cast(pl.Datetime).dt.strftime(spelling))[order]
    rows = rows.rename(str.upper if capitals else str.title)[:: -1 if newest_first else 1]
    rows.write_csv(
        path := tmp_path_factory.mktemp("p") / "p.csv", separator=separator, decimal_comma=commas
    )
    assert_frame_equal(read_prices(path), CLEAN, check_exact=True)


def test_a_long_file_reads_like_its_first_rows(tmp_path):
    bars = walk(3000).with_columns((pl.col("open", "close") * 30).round(2)).cast({"volume": float})
    german = str.maketrans(",.", ".,")
    lines = [
        f"{d:%d.%m.%Y};" + f"{o:,};{c:,};{v:,.0f}".translate(german) for d, o, c, v in bars.rows()
    ]
    text = "\n".join(["Datum;Eröffnung;Schluss;Stücke", *lines])
    assert_frame_equal(read_prices(saved(tmp_path, "p.csv", text)), bars, check_exact=True)


def test_parquet_stooq_times_and_old_two_digit_years(read, tmp_path):
    CLEAN.write_parquet(tmp_path / "p.parquet")
    assert_frame_equal(read_prices(tmp_path / "p.parquet"), CLEAN)
    stooq = (
        "<TICKER>,<PER>,<DATE>,<TIME>,<CLOSE>\nA.US,5,20210309,153500,9\nA.US,5,20210309,154000,8"
    )
    assert read(stooq)["date"][1] == datetime(2021, 3, 9, 15, 40)
    zoned = "Datetime,Close\n2021-03-09T09:30:00-05:00,9\n2021-03-09T10:30:00-05:00,8"
    assert read(zoned)["date"][0] == datetime(2021, 3, 9, 14, 30, tzinfo=UTC)
    tokyo = "Date,Close\n2021-03-09 00:00:00+09:00,9\n2021-03-10 00:00:00+09:00,8"
    assert read(tokyo)["date"][0] == date(2021, 3, 9)
    assert read("Date,Close\n1/31/50,17\n1/31/20,3225")["date"].dt.year().to_list() == [1950, 2020]


def test_repeated_and_shuffled_rows_are_told_and_conflicts_refused(read):
    with pytest.warns(TeamlensWarning, match="Dropped 1 row with a repeated date.*were sorted"):
        assert_frame_equal(read(CLEAN[[3, 0, 1, 7, 2, 3, 6, 5, 4]]), CLEAN)
    clash = "date,close\n2021-03-09,1\n2021-03-10,2\n2021-03-10,3"
    with pytest.raises(TeamlensError, match=r"line 3 and 4.*2021-03-10.* duplicates"):
        read(clash)
    with pytest.warns(TeamlensWarning):
        assert [read(clash, duplicates=each)["close"][1] for each in ("first", "last")] == [2, 3]


@pytest.mark.parametrize("price", ["0", "-37.63", "inf"])
def test_a_price_must_be_above_zero(read, price):
    text = f"date,close\n2020-04-17,18\n2020-04-20,{price}\n2020-04-21,10"
    with pytest.raises(TeamlensError, match=r"line 3.*above zero.*nonpositive"):
        read(text)
    with pytest.warns(TeamlensWarning, match="Dropped 1 row"):
        assert read(text, nonpositive="drop")["close"].to_list() == [18, 10]


@pytest.mark.parametrize(
    "text",
    [
        "date,symbol,close\n2021-03-09,AAA,1\n2021-03-09,BRK-B,5\n2021-03-10,BRK-B,6",
        "Date,AAA,BRK-B\n2021-03-09,1,5\n2021-03-10,2,6",
        "Price,Close,Close\nTicker,AAA,BRK-B\nDate,,\n2021-03-09,1,5\n2021-03-10,2,6",
        "Ticker,AAA,BRK-B\nPrice,Close,Close\nDate,,\n2021-03-09,1,5\n2021-03-10,2,6",
        ",Close,Close\n,AAA,BRK-B\nDate,,\n2021-03-09,1,5\n2021-03-10,2,6",
    ],
)
def test_several_tickers_need_a_choice(read, text):
    with pytest.raises(TeamlensError, match=r"several tickers.* ticker to one of AAA, BRK"):
        read(text)
    with pytest.raises(TeamlensError, match="no ticker 'C'"):
        read(text, ticker="C")
    assert read(text, ticker="brk-b")["close"].to_list() == [5, 6]


@pytest.mark.parametrize(
    ("titles", "rows", "options", "closes"),
    [
        ("Close,Adj Close", ("400,99", "100,100"), {}, [99, 100]),
        ("Close,Adj Close", ("400,99", "100,100"), {"adjust": "none"}, [400, 100]),
        ("close,split_coefficient", ("400,1", "101,4"), {}, [100, 101]),
        ("close,split", ("400,", "101,4:1"), {}, [100, 101]),
        ("Close,Dividends,Stock Splits", ("100,0,0", "99,1,4"), {}, [100, 99]),
        ("Close,Dividends,Stock Splits", ("100,0,0", "99,1,0"), {"adjust": "dividends"}, [99, 99]),
        ("close,dividend,split", ("200,0,1", "99,1,2"), {}, [99, 99]),
    ],
)
def test_splits_and_dividends_count_once(read, titles, rows, options, closes):
    text = f"date,{titles}\n2021-03-09,{rows[0]}\n2021-03-10,{rows[1]}"
    assert read(text, **options)["close"].to_list() == pytest.approx(closes)


def test_a_split_that_is_not_listed_is_pointed_out(read):
    with pytest.warns(TeamlensWarning, match="factor of 4 on 2021-03-10"):
        read("date,close\n2021-03-09,400\n2021-03-10,101")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("date,close\n", "holds no prices"),
        ("2021-03-09,1\n2021-03-10,2", "no column named date"),
        ("date,volume\n2021-03-09,1", "no column named close"),
        ("date,close\n2021-03-09,1\nTotal,2", "line 3.*not a time"),
        ("date,close\n2021-03-09,1\n2021-03-10,abc", "line 3.*not a number"),
        ("date,close\n2021-03-09,1,204.5", "line 2 has more fields"),
    ],
)
def test_a_broken_file_names_its_fault(read, text, cause):
    with pytest.raises(TeamlensError, match=cause):
        read(text)
