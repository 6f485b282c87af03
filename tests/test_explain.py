import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import teamlens
from benchmarks.calibration.prediction import episodes_with, explain
from teamlens.analysis.explain.boosting import Task, cross_fit
from teamlens.analysis.explain.landmarks import UNSTEADINESS, take_snapshots
from tests.logs import planted_log


def explained(folder, table, **options):
    table.write_parquet(folder / "log.parquet")
    return teamlens.explain(folder / "log.parquet", **options)


@pytest.mark.filterwarnings("ignore:LightGBM binary classifier")
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_shap_values_match_the_shap_package_and_add_up_to_the_raw_output(classes):
    import shap

    table = np.random.default_rng(0).normal(size=(600, 4))
    signal = table[:, 0] + table[:, 1] * table[:, 2]
    target = np.digitize(signal, [0, 1][: classes - 1]) if classes else signal
    task = Task(target, classes, np.zeros(600, int), np.arange(600) // 3)
    fit = cross_fit(task, table, [])
    model, rows = fit.models[0], fit.fold == 0
    explainer = shap.TreeExplainer(model)
    if classes < 3:  # where shap can use its own algorithm, in place of calling LightGBM
        explainer.model.model_type = "internal"
    expected = np.reshape(
        explainer.shap_values(table[rows], check_additivity=False), (rows.sum(), 4, -1)
    )
    np.testing.assert_allclose(fit.attributions[rows], expected.swapaxes(1, 2), atol=1e-6)
    raw = (
        model.predict(table[rows], raw_score=True).reshape(rows.sum(), -1)
        + task.base_scores(~rows)[rows]
    )
    np.testing.assert_allclose(fit.base[rows] + fit.attributions[rows].sum(axis=2), raw, atol=1e-9)
    assert all(len(set(fit.fold[task.group == group])) == 1 for group in range(200))


def test_a_text_column_that_decides_among_three_outcomes_ranks_first(tmp_path):
    result = explained(tmp_path, planted_log(episodes=300))
    assert result.skill.verdict == "detected" and result.skill.effect > 0.8
    assert (result.features[0].name, result.features[0].initial) == ("feature_weather", True)


def test_without_skill_no_feature_is_credited_even_beside_a_leaking_column(tmp_path):
    table = (
        planted_log()
        .drop("feature_weather")
        .with_columns(total_duration=pl.col("outcome").str.len_chars())
    )
    result = explained(tmp_path, table)
    assert result.skill.verdict != "detected" and result.features == ()
    assert "total_duration" in result.notes[0]


def test_without_outcomes_the_return_to_come_is_predicted(tmp_path):
    table = (
        planted_log()
        .drop("outcome")
        .with_columns(pl.col("reward") + (pl.col("feature_weather") == "sun"))
    )
    result = explained(tmp_path, table)
    assert "return" in result.target and result.features[0].name == "feature_weather"
    assert explained(tmp_path, table.drop("reward")).skill.verdict == "not measurable"


def test_features_that_move_together_count_as_one():
    play = episodes_with(True, 0)
    twin = {
        "feature_twin": 2 * play.features["feature_cause"] + play.features["feature_noise_0"] / 50
    }
    first = explain(replace(play, features=play.features | twin)).features[0]
    assert {first.name, *first.together_with} == {
        "feature_cause",
        "feature_twin of a",
        "feature_twin of b",
    }


def test_nothing_at_or_after_a_landmarks_action_changes_its_features():
    play = episodes_with(True, 0)
    later = play.step >= 6
    altered = replace(
        play,
        action=np.where(later, 1 - play.action, play.action),
        features={
            name: np.where(play.step > 6, 9.0, column) for name, column in play.features.items()
        },
    ).select_rows(np.flatnonzero(play.step < 9))
    before, after = (take_snapshots(each, [6]) for each in (play, altered))
    np.testing.assert_equal((before.now, before.at_start), (after.now, after.at_start))
    assert before.now[UNSTEADINESS][0, 0] == (np.diff(play.action[:6]) != 0).mean()


def test_zombies_that_get_close_predict_a_lone_archers_defeat():
    settings = {"env.num_archers": 1, "env.spawn_delay": 10, "env.max_cycles": 300}
    result = teamlens.explain("aim", "kaz", episodes=600, settings=settings)
    assert (result.skill.verdict, result.skill.samples) == ("detected", 600)
    assert "zombie" in result.features[0].name


def test_without_openmp_it_says_why(tmp_path, monkeypatch):
    class Broken:
        def find_spec(self, name, *rest):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [Broken(), *sys.meta_path])
    skill = explained(tmp_path, planted_log()).skill
    assert skill.verdict == "not measurable" and "libomp" in skill.remedy


@pytest.mark.parametrize(("episodes", "steps", "crash_step"), [(100, 20, 2), (40, 1, 0)])
def test_a_perfect_predictor_is_found_for_early_failures_and_in_small_logs(
    tmp_path, episodes, steps, crash_step
):
    doomed = pl.col("episode") % 3 == 0
    table = (
        planted_log(episodes, steps)
        .drop("feature_weather")
        .with_columns(outcome=doomed, feature_q=doomed)
    )
    result = explained(tmp_path, table.filter(~doomed | (pl.col("step") <= crash_step)))
    assert (result.skill.verdict, result.features[0].name) == ("detected", "feature_q")
