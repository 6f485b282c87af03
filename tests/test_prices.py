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
        "Date,Close (AAA),Close (BRK-B)\n2021-03-09,1,5\n2021-03-10,2,6",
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
        ("Close,Dividends,Stock Splits", ("100,0,0", "97,0,1.05"), {}, [100, 97]),
        ("Close,Dividends,Stock Splits", ("400,0,0", "101,0,4"), {}, [100, 101]),
        ("close,dividend,split", ("200,0,1", "99,1,2"), {}, [99, 99]),
    ],
)
def test_splits_and_dividends_count_once(read, titles, rows, options, closes):
    text = f"date,{titles}\n2021-03-09,{rows[0]}\n2021-03-10,{rows[1]}"
    assert read(text, **options)["close"].to_list() == pytest.approx(closes)


@pytest.mark.parametrize("close", [404, 101])
def test_a_row_without_an_adjusted_close_may_lie_on_either_side_of_a_split(read, close):
    text = f"Date,Close,Adj Close\n2021-03-09,400,100\n2021-03-10,{close},\n2021-03-11,102,102"
    assert read(text)["close"].to_list() == [100, 101, 102]


def test_a_title_names_its_ticker_whatever_that_is_called(read):
    wide = "Date,LOW,OPEN,MSFT\n2021-03-09,1,2,3"
    assert [read(wide, ticker=t).row(0)[1:] for t in ("LOW", "OPEN", "MSFT")] == [(1,), (2,), (3,)]
    for title in ("AAPL", "Close (AAPL)"):
        with pytest.raises(TeamlensError, match="no ticker 'MSFT'"):
            read(f"Date,{title}\n2021-03-09,1", ticker="MSFT")
    for titles in ("Close (%),Close", "Low,Close (USD)", "Volume,Value"):
        assert read(f"Date,{titles}\n2021-03-09,1,2", ticker="LOW")["close"][0] == 2


def test_rows_without_a_ticker_or_with_a_word_for_no_date_are_counted(read):
    text = "Date,Ticker,Close\n2021-03-09,A,1\n2021-03-10,,2\nn/a,A,3\n2021-03-09,B,5"
    with pytest.warns(TeamlensWarning, match="1 row without a ticker.*1 row without a date"):
        assert read(text, ticker="A")["close"].to_list() == [1]


def test_a_point_between_semicolons_may_mark_thousands(read):
    text = "Datum;Schluss\n14.01.2021;998\n15.01.2021;1.002"
    with pytest.raises(TeamlensError, match=r"line 3.*decimals or thousands.* decimal_mark"):
        read(text)
    assert read(text, decimal_mark="comma")["close"].to_list() == [998, 1002]
    assert read(text.replace("998", "0.998"))["close"].to_list() == [0.998, 1.002]


@pytest.mark.parametrize("mark", "-/.")
def test_a_short_year_may_come_first(read, mark):
    text = "Date,Close\n21-01-13,5\n21-01-14,6".replace("-", mark)
    with pytest.raises(TeamlensError, match=r"year-first or year-last.* day_first"):
        read(text)
    days = [date(2021, 1, 13), date(2021, 1, 14)]
    assert read(text, day_first=False)["date"].to_list() == days
    assert read("Date,Close\n13-01-21,5\n14-01-21,6".replace("-", mark))["date"].to_list() == days


@pytest.mark.parametrize(
    ("title", "spelling", "zone"),
    [
        ("Date", "20170213T{}3000", None),
        ("Date", "20170213T{}3000Z", UTC),
        ("Date", "2017-02-13 {}:30 UTC", UTC),
        ("Gmt time", "13.02.2017 {}:30:00.000", UTC),
        ("timestamp_utc", "2017-02-13 {}:30", UTC),
        ("Date,Time (UTC)", "2017-02-13,{}:30", UTC),
        ("Time (UTC-5)", "2017-02-13 {}:30", None),
    ],
)
def test_a_time_or_its_title_may_name_the_zone(read, title, spelling, zone):
    text = f"{title},Close\n{spelling.format(15)},5\n{spelling.format(16)},6"
    assert read(text)["date"][0] == datetime(2017, 2, 13, 15, 30, tzinfo=zone)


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
        (
            "date,close\n2021-03-09,1\nTotal,2",
            "line 3.*not a time that can be read. Delete that row",
        ),
        ("date,close\n2021-03-09,1\n2021-03-10,abc", "line 3.*not a number"),
        ("date,close\n2021-03-09,1,204.5", "line 2 has more fields"),
    ],
)
def test_a_broken_file_names_its_fault(read, text, cause):
    with pytest.raises(TeamlensError, match=cause):
        read(text)
