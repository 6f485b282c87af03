"""`compare`: its statistics against outside oracles, how it sorts runs, and its files."""

import json
from functools import partial
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy import stats

import teamlens
from teamlens.reports.comparison.markup import as_latex, as_markdown
from teamlens.studies.compare.aggregates import THRESHOLDS, aggregate, improvement
from teamlens.studies.compare.tables import Table
from teamlens.studies.differences import Pairing, judge_pairings
from tests.conftest import QUIET, run_command


def judged(first, second):
    sides = [np.reshape(each, (len(each), -1)).astype(float) for each in (first, second)]
    return judge_pairings([Pairing("", "a", "b", [sides])])[0]


def methods(comparison):
    return {task.name: sorted(each.method for each in task.entries) for task in comparison.tasks}


@pytest.fixture
def train(tmp_path):
    def briefly(name, env="climbing", algo="q", steps=300, seed=0, seeds=1, **keys):
        settings = {key.replace("_", ".", 1): value for key, value in keys.items()}
        job = {"steps": steps, "seed": seed, "seeds": seeds, "settings": settings}
        return teamlens.train(env, algo, out=tmp_path / name, **job, **QUIET)

    return briefly


def test_a_difference_is_welchs_test():
    first, second = np.random.default_rng(0).normal([[2], [0]], [[1], [3]], (2, 6))
    ours, theirs = judged(first, second), stats.ttest_ind(first, second, equal_var=False)
    assert (ours.p_value, ours.low, ours.high) == pytest.approx(
        (theirs.pvalue, *theirs.confidence_interval())
    )
    assert ours.probability_of_improvement == stats.mannwhitneyu(first, second).statistic / 36


@pytest.mark.parametrize(
    ("ours", "theirs", "is_enough"), [(1, 50, 0), (3, 3, 0), (3, 4, 0), (4, 4, 1)]
)
def test_too_few_seeds_never_tell_however_far_apart(ours, theirs, is_enough):
    verdict = judged(100 + np.arange(ours), np.arange(theirs)).verdict
    assert verdict == ("better" if is_enough else "too few seeds to tell")


def test_luck_in_the_shared_episodes_is_not_taken_for_a_difference():
    """Every seed of a side is the same policy, and the sides are equally good."""
    generator = np.random.default_rng(1)
    trials = (np.tile(generator.normal(size=(2, 1, 50)), (1, 5, 1)) for _ in range(400))
    assert np.mean([judged(*each).verdict != "no difference found" for each in trials]) < 0.075


def test_many_pairs_raise_no_more_false_alarms_than_one():
    generator, alarms = np.random.default_rng(2), 0
    for _ in range(200):
        seeds = generator.normal(size=(5, 5, 1))
        pairs = [Pairing("", "", "", [(seeds[a], seeds[b])]) for a in range(5) for b in range(a)]
        alarms += any(each.verdict != "no difference found" for each in judge_pairings(pairs))
    assert alarms <= 14


def test_aggregates_match_scipy():
    ours, theirs = np.random.default_rng(3).uniform(0, 1.2, (2, 3, 7))
    found = aggregate("", ours)
    assert found.iqm.mean == pytest.approx(stats.trim_mean(ours, 0.25, axis=None))
    assert found.median.mean == pytest.approx(np.median(ours.mean(axis=1)))
    assert found.optimality_gap.mean == pytest.approx(np.maximum(1 - ours, 0).mean())
    assert found.profile[20].mean == pytest.approx((ours > THRESHOLDS[20]).mean())
    resampled = stats.bootstrap(
        ours, lambda *tasks: np.mean(tasks), method="percentile", n_resamples=2000, rng=0
    )
    assert (found.mean.low, found.mean.high) == pytest.approx(
        resampled.confidence_interval, abs=0.02
    )
    wins = stats.mannwhitneyu(ours, theirs, axis=1).statistic / 49
    assert improvement(ours, theirs).mean == pytest.approx(wins.mean())


def test_each_seed_scores_as_evaluate_says_and_a_real_gap_is_found(train):
    good, poor = (train(algo, algo=algo, steps=2000, seeds=5) for algo in ("fmq", "q"))
    comparison = teamlens.compare(poor, good, report=False)
    (task,), (difference,) = comparison.tasks, comparison.differences
    evaluated = teamlens.evaluate(poor).seeds
    assert {each.seed: each.score for each in task.entries[1].seeds} == {
        seed: each.teams[task.team].mean for seed, each in evaluated.items()
    }
    assert (difference.first, difference.verdict) == ("fmq", "better")
    assert "fmq is better than q" in comparison._repr_html_()


def test_one_seed_has_no_interval_however_many_episodes(train):
    comparison = teamlens.compare([train("a"), train("b", seed=1)], report=False)
    assert methods(comparison) == {"climbing": ["q (a)", "q (b)"]}
    assert all(each.score.low is None for each in comparison.tasks[0].entries)
    assert "too few seeds to tell" in comparison.conclusions[0]


def test_other_environments_and_settings_are_never_pooled(train):
    runs = train("a", "penalty", env_k=-10), train("b", "penalty", env_k=-50), train("c")
    comparison = teamlens.compare(*runs, report=False)
    assert len(comparison.tasks) == 3 and not [each for each in comparison.differences if each.task]
    assert "No two runs share an environment" in comparison.conclusions[0]
    assert "penalty k=-50.0" in comparison.conclusions[0]


def test_methods_are_named_by_what_sets_them_apart(train):
    runs = [train(f"q{seed}", seed=seed) for seed in range(2)]
    runs += [train("quick", algo_lr=0.5), train("long", steps=600), train("fmq", algo="fmq")]
    comparison = teamlens.compare(runs, report=False)
    assert methods(comparison)["climbing"] == [
        "fmq",
        "q lr=0.1 budget=300",
        "q lr=0.1 budget=600",
        "q lr=0.5 budget=300",
    ]
    assert any("pools 2 runs" in note for note in comparison.notes)
    assert any("trained unequally" in note for note in comparison.notes)


def test_different_code_under_one_name_is_refused(tmp_path):
    from examples.own_environment import Movers

    def make(unused):
        return Movers()

    job = {"steps": 16, "workers": 0, "settings": {"algo.lanes": 2, "algo.horizon": 8}, **QUIET}
    runs = [teamlens.train(partial(make, n), out=tmp_path / str(n), **job) for n in range(2)]
    with pytest.raises(teamlens.TeamlensError, match="different code"):
        teamlens.compare(runs, workers=0)


def test_in_a_zero_sum_game_the_score_is_against_the_baselines(train):
    runs = [train(str(steps), "soccer", steps=steps, seeds=4) for steps in (100, 300_000)]
    comparison = teamlens.compare(runs, report=False)
    assert "against random" in comparison.tasks[0].score
    assert comparison.conclusions[0].startswith("q budget=300k is better")


def test_a_zero_sum_matrix_game_is_scored_exactly_and_kept_out_of_the_aggregates(train):
    runs = [
        train(name, "rps", "random", algo_strategy=strategy)
        for name, strategy in (("even", [1 / 3] * 3), ("rocky", "0.5,0.25,0.25"))
    ]
    comparison = teamlens.compare(runs, report=False)
    assert [each.score.mean for each in comparison.tasks[0].entries] == [0, -0.25]
    assert not comparison.aggregates and "nothing clearly beats" in comparison.notes[0]


def test_other_teachers_and_budgets_are_other_methods(train):
    good, poor = train("good", algo="fmq", steps=2000), train("poor", steps=2000)
    runs = [
        train(f"p{n}", seed=n, algo_teacher=str(e.path)) for n, e in enumerate([good, poor] * 2)
    ]
    runs += [train(str(steps), algo="fmq", steps=steps, seed=steps) for steps in (1000, 1040)]
    entries = teamlens.compare(runs, report=False).tasks[0].entries
    assert sorted((each.method[:14], len(each.seeds)) for each in entries) == [
        ("fmq budget=1,0", 1),
        ("fmq budget=1.0", 1),
        ("q teacher=good", 2),
        ("q teacher=poor", 2),
    ]


def test_each_run_gets_its_own_code_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules = "from teamlens.learners.tabular.rules import fmq, q\n"
    rules += "class Bold(fmq.Fmq): ...\nclass Shy(q.QLearner): ...\n"
    (tmp_path / "own.py").write_text(rules)
    study = teamlens.study("climbing", "own.py:Bold,own.py:Shy", seeds=2, out="study", **QUIET)
    with pytest.raises(teamlens.TeamlensError, match=r"--algo own.py:Bold,own.py:Shy"):
        teamlens.resume("study", algo="own.py:Bold", steps=100, **QUIET)
    teamlens.resume("study", algo="own.py:Shy,own.py:Bold", steps=2000, **QUIET)
    entries = teamlens.compare(study, report=False).tasks[0].entries
    assert [each.method for each in entries] == ["own.py:Bold", "own.py:Shy"]
    assert entries[0].score.mean > entries[1].score.mean


def test_the_files_hold_the_results_and_names_stay_text(train, tmp_path):
    name = "=<b>$x_1|&"
    runs = [
        train(name, seeds=2),
        train("plain", seeds=2, seed=2),
        train("other", "penalty", seeds=2),
    ]
    done = run_command("compare", *(run.path for run in runs), "--json", "--out", tmp_path / "out")
    result, out = json.loads(done.stdout), tmp_path / "out"
    scores = [s["score"] for t in result["tasks"] for e in t["entries"] for s in e["seeds"]]
    assert pl.read_csv(out / "seeds.csv")["score"].to_list() == scores and len(scores) == 6
    assert "contribution" in result["tasks"][0]["entries"][0]["diagnosis"]
    page = (out / "report.html").read_text()
    assert "=&lt;b&gt;$x_1|&amp;" in page and name not in page
    assert f"q ({name})" in ElementTree.parse(out / "seeds-1-climbing.svg").getroot().itertext()
    exported = json.loads((out / "marl-eval.json").read_text())["teamlens"]["penalty"]["q"]["run_2"]
    assert exported["absolute_metrics"] == {"return": scores[-1:]}
    assert exported["step_20"]["step_count"] == 300
    teamlens.compare(runs[0], out=out, budget=1)
    assert not [*out.glob("*penalty*")]
    with pytest.raises(teamlens.TeamlensError, match="holds other files"):
        teamlens.compare(runs, out=runs[0].path)


def test_markup_is_escaped():
    table = Table("50% & more", ["a_b"], [[r"\input{x} | <i>"]])
    assert r"\textbackslash{}input\{x\} $|$ $<$i$>$ \\" in as_latex(table)
    assert r"50\% \& more" in as_latex(table)
    assert r"| \\input{x} \| \<i\> |" in as_markdown(table)
