"""A log gives the same result however it was saved, or a message with the cause and the place."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import teamlens
from teamlens import TeamlensError
from teamlens.analysis.logs.options import LogOptions
from teamlens.analysis.logs.reader import read_log
from tests.logs import planted_log

LOG = planted_log(episodes=30, steps=6)
FIELDS = ("agents", "actions", "outcomes", "categories", "agent", "episode", "step", "action")
FIELDS += ("probabilities", "reward", "features", "outcome")


def saved(folder, table=LOG, name="log.csv", **options):
    path = folder / name
    writer = {
        ".csv": table.write_csv,
        ".parquet": table.write_parquet,
        ".jsonl": table.write_ndjson,
    }
    writer[path.suffix.lower()](path, **options)
    return path


def read(path, **options):
    play = read_log(path, LogOptions(**options)).play
    return {name: getattr(play, name) for name in FIELDS}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return read(saved(tmp_path_factory.mktemp("clean"), name="log.parquet"))


def test_a_log_is_read_to_the_right_values(clean):
    by_agent = LOG.sort("agent", "episode", "step")
    assert clean["agents"] == ["ann", "bob", "cy"]
    assert clean["reward"].tolist() == by_agent["reward"].to_list()
    assert clean["features"]["feature_noise"].tolist() == by_agent["feature_noise"].to_list()
    assert clean["probabilities"].tolist() == by_agent.select("^prob_.*$").to_numpy().tolist()
    endings = LOG.filter(step=0, agent="ann")["outcome"].to_list()
    assert [clean["outcomes"][number] for number in clean["outcome"]] == endings


@given(
    separator=st.sampled_from(",;\t|"),
    decimal_comma=st.booleans(),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    top=st.sampled_from(["", "\ufeff", "Shift report, March\n\n", "sep=;\n"]),
    heading=st.sampled_from([str.upper, str.title, lambda name: f" {name.replace('_', ' ')} "]),
    quote_style=st.sampled_from(["necessary", "always"]),
    empty_row=st.sampled_from([None, "", "separators"]),
    order=st.integers(0, 9),
)
def test_a_spreadsheets_log_reads_like_a_clean_one(
    clean,
    tmp_path_factory,
    separator,
    decimal_comma,
    line_end,
    top,
    heading,
    quote_style,
    empty_row,
    order,
):
    table = (
        LOG.sample(fraction=1, shuffle=True, seed=order).select(sorted(LOG.columns)).rename(heading)
    )
    lines = table.write_csv(
        separator=separator, decimal_comma=decimal_comma, quote_style=quote_style
    ).splitlines()
    if empty_row is not None:
        blank = separator * (table.width - 1) if empty_row else ""
        lines = [lines[0], blank, *lines[1:9], blank, *lines[9:], blank, blank]
    path = tmp_path_factory.getbasetemp() / "sheet.CSV"
    path.write_bytes((top + "\n".join(lines) + "\n").replace("\n", line_end).encode())
    np.testing.assert_equal(read(path), clean)


def test_json_lines_folders_other_names_and_float_numbers_read_alike(clean, tmp_path):
    np.testing.assert_equal(read(saved(tmp_path, name="a.jsonl")), clean)
    floats = LOG.with_columns(pl.col("episode", "action") + 0.0, pl.col("step") + 1000.0)
    np.testing.assert_equal(read(saved(tmp_path, floats)), clean)
    renamed = saved(tmp_path, LOG.rename({"episode": "Run ID"}))
    np.testing.assert_equal(read(renamed, columns={"episode": "run id"}), clean)
    (tmp_path / "parts").mkdir()
    saved(tmp_path / "parts", LOG[:100], "a.parquet"), saved(tmp_path / "parts", LOG[100:], "b.csv")
    np.testing.assert_equal(read(tmp_path / "parts"), clean)


@pytest.mark.parametrize("spell", ["{:,.2f}", "german", "{:,.2f} €"])
def test_grouped_numbers_read_alike(clean, tmp_path, spell):
    def written(value):
        return (
            f"{value:,.2f}".translate(str.maketrans(",.", ".,"))
            if spell == "german"
            else spell.format(value)
        )

    table = LOG.with_columns(
        feature_noise=pl.Series([written(value) for value in LOG["feature_noise"]])
    )
    path = saved(tmp_path, table, separator=";", decimal_comma=spell == "german")
    np.testing.assert_equal(read(path), clean)


def test_text_actions_take_probabilities_named_after_them(clean, tmp_path):
    names = ["Go Left", "Go Right", "Wait"]
    worded = LOG.with_columns(action=pl.Series(names).gather(LOG["action"]))
    table = worded.rename({f"prob_{number}": f"prob_{name}" for number, name in enumerate(names)})
    np.testing.assert_equal(read(saved(tmp_path, table)), clean | {"actions": names})
    with pytest.raises(TeamlensError, match="no column prob_go_left"):
        read(saved(tmp_path, worded))


def fleet_log(spelling=None, day=13):
    jitter = np.random.default_rng(0).integers(0, 2, len(LOG))
    seconds = pl.col("episode") * 600 + pl.col("step") * 5 + jitter
    table = LOG.with_columns(at=datetime(2026, 3, day) + pl.duration(seconds=seconds))
    table = table.rename({"episode": "shift"}).drop("step")
    return table.with_columns(pl.col("at").dt.strftime(spelling)) if spelling else table


@pytest.mark.parametrize(
    "spelling",
    [
        None,
        "%Y-%m-%dT%H:%M:%SZ",
        "%F %T%.3f+01:00",
        "%d.%m.%Y %T",
        "%m/%d/%y %I:%M:%S %p",
        "%d %b %Y %T",
        "%s",
    ],
)
@pytest.mark.parametrize("episode_by", ["shift", "10min"])
def test_timestamps_give_steps_and_episodes(clean, tmp_path, spelling, episode_by):
    path = saved(tmp_path, fleet_log(spelling), "log.csv" if spelling else "log.parquet")
    np.testing.assert_equal(read(path, time="at", tick="5s", episode_by=episode_by), clean)


def test_dates_that_could_be_read_two_ways_need_a_format(clean, tmp_path):
    path, clock = (
        saved(tmp_path, fleet_log("%d/%m/%Y %T", day=2)),
        {"time": "at", "tick": 5, "episode_by": "shift"},
    )
    with pytest.raises(TeamlensError, match=r"line 2.*day-first or month-first.*--time-format"):
        read(path, **clock)
    np.testing.assert_equal(read(path, time_format="%d/%m/%Y %T", **clock), clean)


def test_rows_within_one_tick_are_merged_and_keep_their_rewards(tmp_path):
    log = read_log(
        saved(tmp_path, fleet_log()), LogOptions(time="at", tick="15s", episode_by="shift")
    )
    assert len(log.play.step) < len(LOG) and log.play.reward.sum() == LOG["reward"].sum()
    assert "merged" in log.notes[-1]


def changed(column, value, row=7):
    values = LOG[column].cast(pl.String).scatter(row, value)
    return LOG.with_columns(values)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LOG.rename({"agent": "agent_id"}), "no column 'agent'.*--column agent=agent_id"),
        (LOG.drop("step"), "no column 'step'.*--time"),
        (pl.concat([LOG, LOG[7]]), r"line 542 is a duplicate of .*line 9: agent 'bob'"),
        (changed("prob_0", "0.9"), r"line 9: the probabilities sum to 1\.\d+, not 1"),
        (changed("prob_0", "-0.1"), "line 9: a probability is negative"),
        (changed("reward", "lots"), "line 9: reward is 'lots', not a number"),
        (changed("reward", "inf"), "line 9: reward is infinite"),
        (changed("step", "2.5"), "line 9: the step is not a whole number"),
        (changed("agent", None), "line 9: the agent is missing"),
        (changed("action", "5"), "line 9: the action '5' has no column prob_5"),
        (LOG.filter(pl.col("episode") < 5), "has 5 episodes.*need from 20"),
        (LOG.with_columns(prob_0=0, prob_1=0, prob_2=1), "has probability 0"),
        (
            LOG.select("episode", "step", "agent", "action", reward=pl.lit("1,250")),
            "line 2: .*decimals or thousands",
        ),
        (LOG.with_columns(agent=pl.int_range(pl.len())), "540 different values of agent"),
        (LOG.with_columns(Reward=1), "two columns named 'reward'"),
        (LOG.clear(), "has no rows"),
    ],
)
def test_a_bad_log_names_the_cause_and_the_place(tmp_path, table, message):
    with pytest.raises(TeamlensError, match=message):
        teamlens.diagnose(saved(tmp_path, table))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", LOG.write_csv().encode("utf-16"), "UTF-8"),
        (
            "a.csv",
            LOG.write_csv(decimal_comma=True, quote_style="never").encode(),
            "line 2 has more fields",
        ),
        ("a.csv", b"episode;step;agent;action;reward\n0;0;a;0;1.002", "decimals or thousands"),
        ("a.parquet", b"PAR1 and no more", "Cannot read"),
        ("a.jsonl", b'{"episode": 1}\n{broken', "Cannot read"),
        ("a.xlsx", b"PK", "Choices: .parquet"),
    ],
    ids=range(7),
)
def test_an_unreadable_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TeamlensError, match=message):
        teamlens.diagnose(tmp_path / name)


def test_other_columns_are_listed_as_ignored_until_they_are_named(tmp_path):
    path = saved(
        tmp_path, LOG.with_columns(total_duration=pl.col("episode"), battery=pl.col("step"))
    )
    log = read_log(path, LogOptions(features=["Battery"]))
    assert "Ignored columns: total_duration." in log.notes[0]
    assert list(log.play.features) == ["battery", "feature_noise", "feature_weather"]


def test_teams_and_training_seeds_are_kept_apart(tmp_path):
    seeds = pl.concat(planted_log(seed=seed).with_columns(seed=seed) for seed in range(3))
    path = saved(
        tmp_path,
        seeds.with_columns(team=pl.when(agent="cy").then(pl.lit("red")).otherwise(pl.lit("blue"))),
    )
    result = teamlens.diagnose(path)
    assert (result.team, result.episodes, list(result.influence.seeds)) == (
        "blue",
        360,
        ["0", "1", "2"],
    )
    assert result.influence.sentence.startswith("Detected in 3 of 3 seeds")
    means = seeds.filter(pl.col("agent") != "cy").group_by("seed").agg(pl.col("reward").sum() / 120)
    assert result.descriptions["cross_seed_variance"].value == pytest.approx(means["reward"].std())
    assert teamlens.diagnose(path, team="red").roles.verdict == "not measurable"


def test_labels_match_in_any_case_and_na_is_missing(clean, tmp_path):
    loud = pl.when(pl.col("step") == 2).then(pl.col("agent", "outcome").str.to_uppercase())
    table = LOG.with_columns(loud.otherwise(pl.col("agent", "outcome")))
    table = table.with_columns(
        pl.when(step=5).then(pl.lit("N/A")).otherwise("outcome").alias("outcome")
    )
    np.testing.assert_equal(read(saved(tmp_path, table)), clean)


def test_a_team_named_only_on_first_rows_keeps_every_row(clean, tmp_path):
    table = LOG.with_columns(team=pl.when(step=0).then(pl.lit("blue")))
    np.testing.assert_equal(read(saved(tmp_path, table)), clean)


def test_columns_that_only_look_like_events_are_not_counted(tmp_path):
    table = (
        fleet_log("%F %T")
        .rename({"at": "event_time"})
        .with_columns(event_type=pl.lit("move"), event_id=7)
    )
    options = LogOptions(time="event_time", tick=5, episode_by="shift", ignore="event_id")
    log = read_log(saved(tmp_path, table), options)
    assert log.play.events == {} and "event_type, event_id" in log.notes[0]


@pytest.mark.parametrize("early", [None, "1"])
def test_a_text_feature_is_text_wherever_its_words_come(tmp_path, early):
    zone = pl.when(pl.col("episode") == 119).then(pl.lit("dock")).otherwise(pl.lit(early))
    categories = read(saved(tmp_path, planted_log().with_columns(feature_zone=zone)))["categories"]
    assert categories["feature_zone"][-1] == "dock"


def test_durations_and_clock_times_are_seconds_and_days_are_refused(clean, tmp_path):
    table, clock = fleet_log(), {"time": "at", "tick": 5, "episode_by": "shift"}
    for column in (pl.col("at") - pl.col("at").min(), pl.col("at").dt.time()):
        np.testing.assert_equal(
            read(saved(tmp_path, table.with_columns(column), "a.parquet"), **clock), clean
        )
    np.testing.assert_equal(
        read(saved(tmp_path, fleet_log("%T")), time_format="%H:%M:%S", **clock), clean
    )
    with pytest.raises(TeamlensError, match="within one tick"):
        read(saved(tmp_path, table.with_columns(pl.col("at").dt.epoch("s") / 86400)), **clock)


def test_one_short_seed_does_not_pool_the_others(tmp_path):
    seeds = pl.concat(planted_log(episodes).with_columns(seed=episodes) for episodes in (5, 30, 40))
    log = read_log(saved(tmp_path, seeds), LogOptions())
    assert list(log.seeds) == ["30", "40"] and "no verdict: 5" in log.notes[0]
