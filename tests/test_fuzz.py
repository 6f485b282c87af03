"""Whatever a parser is given, it answers with a result or with a TeamlensError."""

import json
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import teamlens
from teamlens import TeamlensError
from teamlens.analysis.logs.options import LogOptions
from teamlens.analysis.logs.reader import read_log
from teamlens.core.arrays import flatten
from teamlens.core.tables.files import plain_name
from teamlens.envs import ENVIRONMENTS
from teamlens.envs.games.nfg import read_nfg
from teamlens.envs.pursuit.grid.drawings import tidy_drawing
from teamlens.learners import LEARNERS
from teamlens.runs.folder import RunFolder
from teamlens.runs.keys import TRAINING, dotted_keys, gather_keys
from teamlens.runs.training import plan_from_keys
from tests.conftest import QUIET
from tests.fuzzing import ODD_TEXT, odd_settings, spoiled_table, spoiled_text
from tests.logs import planted_log
from tests.markets import walk

GAMES = [
    'NFG 1 R "A game" { "Row" "Column" } { 2 2 }\n1 -1 0.5 1/2 3 0 2e1 4\n',
    'NFG 1 R "" { "A" "B" }\n{ { "u" "d" } { "l" } }\n"note"\n{ { "" 1, 2 } { "x" 3, 4 } }\n2 0\n',
]
MAPS = [
    "A title\n#######\n#A.A.E#\n#.#A#.#\n#..S..#\n#######\n",
    "type octile\nheight 3\nwidth 5\nmap\n..@..\n.T...\n.....\n",
    ",.,.,#,.\n,.,.,.,.\n,#,.,.,.\n",
    "######\n#    #\n# ## #\n#    #\n######\n",
]
CONFIG = '[env]\nsize = 8\nstyle = "maze"\n\n[algo]\nlr = 0.5\nassassins.gamma = 0.9\n'
PRICE_FILES = [each.read_text("utf-8") for each in sorted(Path(__file__).parent.glob("prices/*"))]
BARS = walk(40).with_columns(split=1.0, dividend=0.0, ticker=pl.lit("ABC"))
EXTRAS = {
    "prices": BARS,
    "macro": BARS.select("date", released="date", series=pl.lit("cpi"), value="close"),
    "news": BARS.select("date", "ticker", headline=pl.lit("ABC gains"), sentiment=0.5),
}
LOG = planted_log(20, 2, ("ann", "bob")).with_columns(
    team=pl.lit("red"),
    role="agent",
    seed=0,
    context=1,
    event_hit="action",
    time=pl.from_epoch(1_600_000_000 + 100 * pl.col("episode") + 5 * pl.col("step")),
)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")

    def write(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


@contextmanager
def read_or_refused():
    with warnings.catch_warnings(action="ignore"), suppress(TeamlensError):
        yield


def plan(env, algo=None, settings=None, config=None):
    return plan_from_keys(env, algo, gather_keys(settings, TRAINING, config), None)


@given(spoiled_text(GAMES))
def test_a_spoiled_game(save, text):
    with read_or_refused():
        assert np.isfinite(plan(save("game.nfg", text), "q").env.settings["payoffs"]).all()


@given(
    array_shapes(min_dims=2, max_dims=4, max_side=3).flatmap(
        lambda sizes: arrays(float, (len(sizes), *sizes), elements=st.floats(-1e15, 1e15))
    ),
    st.text(st.characters(codec="utf-8", exclude_characters="\r")),
)
def test_a_game_that_is_written_out_reads_back(save, payoffs, title):
    quoted = title.replace("\\", "\\\\").replace('"', '\\"')
    names, sizes = '"" ' * len(payoffs), " ".join(map(str, payoffs.shape[1:]))
    numbers = " ".join(map(repr, payoffs.ravel("F").tolist()))
    game = read_nfg(save("game.nfg", f'NFG 1 R "{quoted}" {{ {names}}} {{ {sizes} }} {numbers}'))
    assert game["title"] == title.replace("−", "-")
    np.testing.assert_array_equal(game["payoffs"], payoffs)


@given(spoiled_text([json.dumps([[[1, 2], [3, 4]]] * 2)]))
def test_spoiled_payoffs(text):
    with read_or_refused():
        payoffs = plan("matrix", "q", {"env.payoffs": text}).env.settings["payoffs"]
        assert np.isfinite(payoffs).all()


@given(spoiled_text(MAPS))
def test_a_spoiled_map_is_refused_or_tidied_once_and_for_all(save, text):
    with read_or_refused():
        drawing = tidy_drawing(str(save("map.txt", text)))
        try:
            assert tidy_drawing(drawing) == drawing
        except TeamlensError as error:
            pytest.fail(f"A run could not read its own map: {error}")
        plan("pursuit", "q", {"env.map": drawing})


@given(spoiled_text([CONFIG]))
def test_a_spoiled_config(save, text):
    with read_or_refused():
        assert plan("pursuit", "q", config=save("config.toml", text)).lanes > 0


@given(
    st.dictionaries(
        st.sampled_from(TRAINING),
        st.dictionaries(st.text("abc_", min_size=1), st.integers() | st.text() | st.booleans()),
    )
)
def test_a_config_reads_back_as_its_keys(save, sections):
    keys = gather_keys(None, TRAINING, save("config.toml", tomli_w.dumps(sections)))
    assert dotted_keys(keys) == dotted_keys(sections)


@given(spoiled_text(PRICE_FILES))
def test_a_spoiled_vendors_file(save, text):
    with read_or_refused():
        bars = teamlens.read_prices(save("prices.csv", text))
        assert bars["date"].is_sorted() and bars["date"].is_unique().all()
        assert (bars["close"].is_finite() & (bars["close"] > 0)).all(ignore_nulls=False)


@pytest.mark.parametrize("key", EXTRAS)
@given(data=st.data())
def test_a_spoiled_market_table(save, key, data):
    ending, content = data.draw(spoiled_table(EXTRAS[key]))
    files = {"env.prices": save("bars.csv", BARS.write_csv())}
    files[f"env.{key}"] = save(key + ending, content)
    settings = {name: str(path) for name, path in files.items()}
    # Without its scores, news would need a model.
    settings |= {"env.warm_up": 2, "env.periods": 1, "env.sentiment_model": settings["env.prices"]}
    with read_or_refused():
        assert plan("market", "q", settings).spec.history


@given(spoiled_table(LOG), st.booleans())
def test_a_spoiled_log(save, file, is_timed):
    options = LogOptions(time="time", tick="5s") if is_timed else LogOptions()
    with read_or_refused():
        play = read_log(save("log" + file[0], file[1]), options).play
        assert play.action.min() >= 0 and play.action.max() < len(play.actions)
        assert play.step.min() == 0 and play.agent.min() == 0
        assert play.probabilities is None or np.allclose(play.probabilities.sum(axis=1), 1)


@given(
    st.dictionaries(
        st.sampled_from(["tick", "episode_by", "time_format", "features", "ignore", "time"]),
        st.sampled_from([*ODD_TEXT, *LOG.columns, "1e-300s", "1h"]),
        max_size=2,
    )
)
def test_odd_options_for_a_log(save, options):
    with read_or_refused():
        chosen = LogOptions(**{"time": "time", "tick": "5s"} | options)
        assert read_log(save("log.csv", LOG.write_csv()), chosen).play.step.min() == 0


@given(data=st.data())
def test_odd_settings_of_an_environment(data):
    name = data.draw(st.sampled_from([*ENVIRONMENTS.paths]))
    keys = data.draw(odd_settings(ENVIRONMENTS[name].settings_type))
    with read_or_refused():
        plan(name, None, {"env": keys})
        env = teamlens.parallel_env(name, **keys)
        env.reset(seed=0)
        for _ in range(3):
            if env.agents:
                for agent in env.agents:
                    env.action_space(agent).seed(0)
                seen, rewards, *_ = env.step({a: env.action_space(a).sample() for a in env.agents})
                assert np.isfinite([*rewards.values()]).all()
                assert all(np.isfinite(a).all() for a in flatten(seen).values())


@given(data=st.data())
def test_odd_settings_of_a_learner(tmp_path_factory, data):
    name = data.draw(st.sampled_from([*LEARNERS.paths]))
    game = data.draw(st.sampled_from(["penalty", "matching-pennies"]))
    keys = {"algo": data.draw(odd_settings(LEARNERS[name].settings_type))}
    with read_or_refused():
        if plan(game, name, keys).is_bound:  # a network would compile anew for each size
            out = tmp_path_factory.mktemp("run")
            teamlens.train(game, name, steps=40, settings=keys, out=out, **QUIET)
            weights = flatten(RunFolder.open(out).checkpoints([0])[0].weights)
            assert all(np.isfinite(each).all() for each in weights.values())


def read_config(path):
    return plan("pursuit", config=path)


def read_any_log(path):
    return read_log(path, LogOptions())


EXTREMES = {
    "key parts": ("a.toml", "a." * 10**5 + "a = 1", read_config, "100 parts"),
    "nested lists": ("a.toml", "a = " + "[" * 10**4, read_config, "nested too deeply"),
    "keys": ("a.toml", "".join(f"env.a{n} = 1\n" for n in range(1001)), read_config, "1,000"),
    "digits": ("a.toml", "env.size = " + "9" * 5000, read_config, "too many digits"),
    "hex digits": ("a.toml", "env.size = 0x" + "f" * 5000, read_config, "too many digits"),
    "config bytes": ("a.toml", " " * 4_000_001, read_config, "4,000,000 bytes"),
    "payoffs": ("a.nfg", GAMES[1].replace("1, 2", "1 " * 999), read_nfg, "at most 2 entries"),
    "map lines": ("a.txt", "\n" * 70_000, lambda path: tidy_drawing(str(path)), "65,536"),
    "columns": ("a.csv", "a," * 50_000, teamlens.read_prices, "50,000 columns"),
    "line": ("a.csv", "a" * 2_000_000, read_any_log, "2,000,000 characters"),
    "used columns": (
        "a.csv",
        "episode,step,agent,action" + "".join(f",prob_{n}" for n in range(5000)),
        read_any_log,
        "limit is 5,000",
    ),
}


@pytest.mark.parametrize(("name", "text", "read", "message"), EXTREMES.values(), ids=EXTREMES)
def test_input_past_a_limit_is_refused(save, name, text, read, message):
    with pytest.raises(TeamlensError, match=message):
        read(save(name, text))


@pytest.mark.parametrize(
    ("name", "column"),
    [("date", pl.time(9)), ("close", pl.struct("close")), ("ticker", pl.duration(days=1))],
)
def test_a_column_of_an_unfit_type_is_named(tmp_path, name, column):
    BARS.with_columns(column.alias(name)).write_parquet(tmp_path / "prices.parquet")
    with pytest.raises(TeamlensError, match=f"{name} is of the type"):
        teamlens.read_prices(tmp_path / "prices.parquet")


@pytest.mark.parametrize("title", ["*", "^.*$", "a" * 70_000], ids=["star", "pattern", "long"])
def test_odd_names_of_files_and_columns_are_only_names(tmp_path, monkeypatch, title):
    monkeypatch.chdir(tmp_path)
    table = BARS.select("date", pl.col("close").alias("x"), pl.col("open").alias("b" * 70_000))
    Path("~prices.csv").write_text(table.write_csv().replace("x", title, 1))
    bars = teamlens.read_prices("~prices.csv", ticker=plain_name(title))
    assert bars["close"].equals(BARS["close"])
