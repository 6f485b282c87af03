"""Tests whether features predict how an episode ends, and only then says which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from teamlens.analysis.explain.boosting import HeldOut, Task, cross_fit
from teamlens.analysis.explain.landmarks import Feature, Snapshots, list_features
from teamlens.analysis.findings import (
    LEAST_EPISODES,
    Evidence,
    Finding,
    Part,
    Verdict,
    judge,
    not_measurable,
    t_part,
)
from teamlens.analysis.play import Play
from teamlens.core.arrays import Array
from teamlens.core.display import html_table, html_text
from teamlens.core.plain import PlainData
from teamlens.runs.wording import MOST_LISTED_FEATURES, number

LEAST_OF_AN_OUTCOME = 10
BEHAVIOUR, INITIAL = "behaviour", "initial conditions"
_MOST_OUTCOMES = 8
_SKILL_MARGIN = 0.02
_ENOUGH_TO_RULE_OUT = 200
_CORRELATED = 0.9
_MOST_PLOTTED, _MOST_POINTS = 10, 500


class Attribution(PlainData):
    name: str
    importance: float
    """The mean size of its SHAP value, in log odds or in return."""
    together_with: tuple[str, ...]
    """Features that move with it so closely that they are counted as one."""
    initial: bool


class Explanation(PlainData):
    skill: Finding
    features: tuple[Attribution, ...] = ()
    target: str | None = None
    landmarks: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    def _repr_html_(self) -> str:
        rows = [
            [each.name, number(each.importance)] for each in self.features[:MOST_LISTED_FEATURES]
        ]
        table = html_table(["feature", "mean |SHAP|"], rows) * bool(rows)
        return "".join([html_text(self.skill.sentence), table, *map(html_text, self.notes)])


Plots = list[dict[str, Any]]
"""For each of the strongest features: some rows' `values`, `shap` values and any `categories`."""


def explain_snapshots(
    snapshots: Snapshots, play: Play, landmarks: Sequence[int], scenario: Array | None = None
) -> tuple[Explanation, Plots]:
    """`play` gives the names. Episodes of one `scenario` stay on one side of every split."""
    group = snapshots.episode if scenario is None else scenario[snapshots.episode]
    features, posed = list_features(snapshots, play), _pose_task(snapshots, play.outcomes, group)
    if obstacle := _obstacle(posed, features, group):
        return Explanation(skill=obstacle), []
    assert posed
    task, target, focus = posed
    chosen = {INITIAL: [each for each in features if each.initial], BEHAVIOUR: features}
    base, fits = _fit(task, []), {name: _fit(task, some) for name, some in chosen.items()}
    gains = {INITIAL: _gain(INITIAL, task, base, base, fits[INITIAL])} if chosen[INITIAL] else {}
    # Behaviour must beat both simpler models, since one with useless features falls below the base.
    rivals = (
        _gain(BEHAVIOUR, task, base, rival, fits[BEHAVIOUR]) for rival in (base, fits[INITIAL])
    )
    gains[BEHAVIOUR] = max(rivals, key=lambda part: part.p_value)
    evidence = Evidence(
        parts=list(gains.values()),
        unit=f"share of held-out {'log loss' if task.classes else 'squared error'} removed",
        samples=len(np.unique(snapshots.episode)),
        describe=lambda verdict, ranked: _describe(target, verdict, ranked),
        caveats=["Features predict; whether they cause would take an experiment."],
    )
    skill = judge({"skill": evidence})["skill"]
    skilled = [part.name for part in skill.parts if part.verdict == "detected"]
    ranked, plots = (
        _attribute(chosen[skilled[-1]], fits[skilled[-1]], focus) if skilled else ([], [])
    )
    return Explanation(
        skill=skill, features=tuple(ranked), target=target, landmarks=tuple(landmarks)
    ), plots


def explain_numbers(
    features: Sequence[Feature], values: Array, group: Array, target: str, caveat: str
) -> tuple[Explanation, Plots]:
    """Whether and how `features` predict `values` in the groups of rows that were held out."""
    task = Task(values, 0, np.zeros(len(values), int), group)
    if obstacle := _obstacle(task, features, group):
        return Explanation(skill=obstacle), []
    base, fit = _fit(task, []), _fit(task, features)

    def describe(verdict: Verdict, ranked: Sequence[Part]) -> str:
        if verdict != "detected":
            return _describe(target, verdict, ranked).replace("episodes", "stretches")
        return f"The observation accounts for {ranked[0].effect:.0%} of the variance in {target}."

    part, unit = _gain("observation", task, base, base, fit), "share of held-out variance"
    skill = judge({"skill": Evidence([part], unit, len(values), describe, [caveat])})["skill"]
    ranked, plots = _attribute(features, fit, 0) if skill.verdict == "detected" else ([], [])
    return Explanation(skill=skill, features=tuple(ranked), target=target), plots


def _pose_task(
    snapshots: Snapshots, outcomes: Sequence[str], group: Array
) -> tuple[Task, str, int] | None:
    """The task, its target in words, and the output that plots show."""
    if snapshots.outcome is not None:
        once = np.unique(snapshots.episode, return_index=True)[1]
        counts = np.bincount(snapshots.outcome[once], minlength=len(outcomes))
        common = [n for n in np.argsort(-counts, kind="stable") if counts[n] >= LEAST_OF_AN_OUTCOME]
        common = common[:_MOST_OUTCOMES]
        classes = len(common) + int(counts.sum() - counts[common].sum() >= LEAST_OF_AN_OUTCOME)
        if classes >= 2:
            # The most common outcome is class 1, and rare ones join class 0, the least common.
            numbers = np.zeros(len(outcomes), int)
            numbers[common[: classes - 1]] = range(1, classes)
            task = Task(numbers[snapshots.outcome], classes, snapshots.landmark, group)
            return task, f"the outcome '{outcomes[common[0]]}'", int(classes > 2)
    to_come = snapshots.reward_to_come
    if to_come is None or not any(
        np.ptp(to_come[snapshots.landmark == n]) > 1e-9 for n in np.unique(snapshots.landmark)
    ):
        return None
    return Task(to_come, 0, snapshots.landmark, group), "the return still to come", 0


def _obstacle(posed: object, features: Sequence[Feature], group: Array) -> Finding | None:
    if posed is None:
        return not_measurable(
            "There is nothing to predict: no reward that varies, and no two outcomes with "
            f"{LEAST_OF_AN_OUTCOME} episodes each.",
            "Log a reward or an outcome, or play more episodes.",
        )
    if not features:
        return not_measurable(
            "Nothing that is known during an episode varies.", "Log feature_ columns."
        )
    if len(np.unique(group)) < LEAST_EPISODES:
        return not_measurable(
            f"Fewer than {LEAST_EPISODES} separate episodes run long enough.", "Play more."
        )
    try:
        import lightgbm  # noqa: F401
    except OSError:
        return not_measurable(
            "LightGBM cannot load the system's OpenMP library.",
            "Install it: `brew install libomp` or `apt install libgomp1`.",
        )
    return None


def _fit(task: Task, features: Sequence[Feature]) -> HeldOut:
    table = np.array([each.values for each in features]).reshape(len(features), len(task.target)).T
    return cross_fit(task, table, [index for index, each in enumerate(features) if each.categories])


def _gain(name: str, task: Task, base: HeldOut, simpler: HeldOut, richer: HeldOut) -> Part:
    groups = np.unique(task.group, return_inverse=True)[1]
    scale, before, after = (
        np.bincount(groups, task.losses(each.scores)) for each in (base, simpler, richer)
    )
    effect = (before - after).sum() / scale.sum()
    error = (before - after - effect * scale).std(ddof=1) / np.sqrt(len(scale)) / scale.mean()
    part = t_part(name, float(effect), float(error), len(scale) - 1, _SKILL_MARGIN, one_sided=True)
    # With few episodes, or a model below the base rate, a signal may simply not have been learned.
    learnable = len(scale) >= _ENOUGH_TO_RULE_OUT and effect > -_SKILL_MARGIN
    return part if learnable else part.model_copy(update={"verdict": "inconclusive"})


def _attribute(
    features: Sequence[Feature], fit: HeldOut, focus: int
) -> tuple[list[Attribution], Plots]:
    sizes = np.abs(fit.attributions).sum(axis=1).mean(axis=0)
    clusters = _correlated_clusters(features)
    shown = np.random.default_rng(0).permutation(len(fit.scores))[:_MOST_POINTS]
    found = []
    for cluster in np.unique(clusters):
        lead, *others = sorted(
            np.flatnonzero(clusters == cluster).tolist(), key=lambda index: -sizes[index]
        )
        feature, summed = features[lead], fit.attributions[..., [lead, *others]].sum(axis=2)
        attribution = Attribution(
            name=feature.name,
            importance=float(np.abs(summed).sum(axis=1).mean()),
            together_with=tuple(features[index].name for index in others),
            initial=feature.initial,
        )
        plot = {
            "values": feature.values[shown],
            "shap": summed[shown, focus],
            "categories": feature.categories,
        }
        found.append((attribution, plot))
    found = sorted(
        (each for each in found if each[0].importance > 0), key=lambda each: -each[0].importance
    )
    return [each for each, _ in found], [plot for _, plot in found[:_MOST_PLOTTED]]


def _correlated_clusters(features: Sequence[Feature]) -> Array:
    ranks = np.array(
        [np.unique(np.nan_to_num(f.values, nan=-np.inf), return_inverse=True)[1] for f in features]
    )
    close = np.abs(np.atleast_2d(np.corrcoef(ranks))) >= _CORRELATED
    clusters: Array = connected_components(close, directed=False)[1]
    return clusters


def _describe(target: str, verdict: Verdict, ranked: Sequence[Part]) -> str:
    if verdict != "detected":
        return (
            f"Nothing measured predicts {target} on held-out episodes, so no feature is credited."
        )
    gains = {part.name: f"{part.effect:.0%}" for part in ranked if part.verdict == "detected"}
    if BEHAVIOUR not in gains:
        return (
            f"Initial conditions predict {target}, with {gains[INITIAL]} less held-out error than "
            "the base rate; behaviour adds nothing clear."
        )
    beyond = f", beyond the {gains[INITIAL]} from initial conditions" if INITIAL in gains else ""
    return f"Behaviour predicts {target}, with {gains[BEHAVIOUR]} less held-out error{beyond}."
