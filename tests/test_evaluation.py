import numpy as np
import polars as pl
import pytest
from scipy import stats

import teamlens
from teamlens import TeamlensError
from teamlens.core.env import Episodes
from teamlens.core.intervals import estimate_crossed_mean
from teamlens.runs.decision_log import record_decisions
from teamlens.runs.entrants import resolve_team
from teamlens.runs.playing import play_episodes
from teamlens.runs.setup import Setup
from tests.conftest import QUIET, SMALL, contents

READERS = {".parquet": pl.read_parquet, ".csv": pl.read_csv, ".jsonl": pl.read_ndjson}


def test_a_trained_teams_evaluation_does_not_depend_on_the_lanes(trained, monkeypatch):
    entrant, episodes = (
        resolve_team(trained, Setup(settings={"env.max_cycles": 200})),
        Episodes(0, "test", 0, 70),
    )
    play = (entrant.env, entrant.policies[0], episodes)
    np.testing.assert_equal(play_episodes(*play, lanes=70), play_episodes(*play, lanes=3))

    def probabilities():
        rows = record_decisions(*play).rows
        return rows.probabilities[np.argsort(rows.episode, kind="stable")]

    wide = probabilities()
    monkeypatch.setattr("teamlens.runs.decision_log.efficient_lanes", lambda recipe: 1)
    np.testing.assert_array_equal(wide, probabilities())


@pytest.mark.parametrize("ending", READERS)
def test_the_log_adds_up_to_the_scores_and_their_intervals_are_students(tmp_path, ending):
    log = tmp_path / f"play{ending}"
    result = teamlens.evaluate("random", "kaz", episodes=150, seed=4, log=log)
    table = READERS[ending](log)
    episodes = table.group_by("episode").agg(
        pl.col("reward").sum(), pl.col("step").max() + 1, pl.col("outcome").first()
    )
    interval = stats.ttest_1samp(episodes["reward"], 0).confidence_interval()
    team = result.teams["defenders"]
    assert (team.low, team.high) == pytest.approx(tuple(interval))
    assert (result.episodes, result.steps) == (150, episodes["step"].sum())
    assert result.outcomes["breached"] == (episodes["outcome"] == "breached").mean()
    archer = table.filter(agent="archer_1")
    assert result.agents["archer_1"].mean == pytest.approx(archer["reward"].sum() / 150)
    assert result.events["archer_1"]["attack"] == pytest.approx(archer["event_attack"].sum() / 150)
    assert (table["terminated"] | table["truncated"]).sum() == 150 * 4
    assert table["prob_5"].to_numpy() == pytest.approx(1 / 6)
    assert [path.name for path in tmp_path.iterdir()] == [log.name]


def test_several_seeds_give_intervals_over_seeds_beside_the_baselines(small_run):
    before = contents(small_run)
    result = teamlens.evaluate(small_run, episodes=50)
    means = [each.teams["defenders"].mean for each in result.seeds.values()]
    team = result.teams["defenders"]
    assert team.mean == pytest.approx(np.mean(means)) and result.intervals_over == "seeds"
    assert teamlens.evaluate(small_run / "seed-4", episodes=50).teams == result.seeds[4].teams
    assert result.baselines["aim"].teams == teamlens.evaluate("aim", "kaz", episodes=50).teams
    assert list(result.baselines) == ["random", "aim"]
    assert contents(small_run) == before


def test_a_run_keeps_its_settings_unless_they_are_changed(tmp_path):
    run = teamlens.train(
        "kaz", steps=1, settings=SMALL | {"env.max_cycles": 7}, out=tmp_path, **QUIET
    )
    assert teamlens.evaluate(run, "kaz", episodes=1).steps == 7
    assert teamlens.evaluate(run, episodes=1, settings={"env.max_cycles": 9}).steps == 9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_knights": 3}, "trained as archer_0"),
        ({"max_zombies": 5}, r"shape \(27, 5\)"),
        ({"max_zombies": 11, "max_arrows": 9}, "lays out"),
    ],
)
def test_an_environment_that_does_not_fit_the_team_is_refused(small_run, settings, message):
    with pytest.raises(TeamlensError, match=message):
        teamlens.evaluate(small_run, settings={"env": settings})


def test_a_loaded_team_plays_with_the_probabilities_of_the_evaluation(small_run, tmp_path):
    teamlens.evaluate(small_run, episodes=1, log=tmp_path / "log.parquet")
    logged = pl.read_parquet(tmp_path / "log.parquet").filter(seed=4, step=0).select("^prob_.*$")
    team = teamlens.load(small_run, seed=4)
    team.act(teamlens.parallel_env("kaz").reset()[0])
    np.testing.assert_array_equal([*team.probabilities.values()], logged.to_numpy())


def test_a_loaded_team_obeys_masks_repeats_with_a_seed_and_refuses_nonsense(small_run):
    team, seen = teamlens.load(small_run), {"knight_1": np.zeros((27, 5))}

    def actions(seed, infos=None):
        team.reset(seed)
        return [team.act(seen, infos)["knight_1"] for _ in range(60)]

    assert set(actions(0, {"knight_1": {"action_mask": [0, 1, 0, 0, 1, 0]}})) == {1, 4}
    assert actions(1) == actions(1) != actions(None)
    for observations, infos, message in [
        ({"knight1": seen["knight_1"]}, None, "Did you mean 'knight_1'"),
        ({"knight_1": np.zeros((26, 5))}, None, r"shape \(26, 5\), not \(27, 5\)"),
        ({"knight_1": np.full((27, 5), np.nan)}, None, "NaN"),
        (seen, {"knight_1": {"action_mask": [0] * 6}}, "action_mask"),
    ]:
        with pytest.raises(TeamlensError, match=message):
            team.act(observations, infos)
    with pytest.raises(TeamlensError, match="Its seeds: 3, 4"):
        teamlens.load(small_run, seed=0)


@pytest.mark.parametrize(("seed_spread", "episode_spread"), [(0, 1), (1, 0), (0.2, 1), (0, 0)])
def test_intervals_over_seeds_that_share_episodes_cover_the_truth(seed_spread, episode_spread):
    normal = np.random.default_rng(0).normal
    tables = (
        normal(0, seed_spread, (5, 1)) + normal(0, episode_spread, 20) + normal(0, 0.3, (5, 20))
        for _ in range(1500)
    )
    covered = [each.low <= 0 <= each.high for each in map(estimate_crossed_mean, tables)]
    assert 0.93 <= np.mean(covered) <= 0.98
