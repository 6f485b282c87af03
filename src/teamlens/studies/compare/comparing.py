"""Scores the contestants of each task, and weighs the differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from statistics import fmean

import numpy as np

from teamlens.analysis.findings import listed
from teamlens.core.arrays import Array
from teamlens.core.env import Episodes
from teamlens.core.intervals import estimate_mean
from teamlens.runs.evaluation import available_episodes, check_size, fit_to_budget
from teamlens.runs.playing import side_by_side
from teamlens.runs.wording import count
from teamlens.studies.compare.aggregates import aggregate, improvement
from teamlens.studies.compare.results import Comparison, Entry, Improvement, SeedResult, Task
from teamlens.studies.compare.sorting import Contestant
from teamlens.studies.differences import TOO_FEW, Difference, Pairing, judge_pairings
from teamlens.studies.scoring import episode_scores, score_meaning, scored_episodes

_MOST_PAIRED_WITH_ALL = 6
_STRETCH = 3.5


@dataclass(frozen=True)
class Played:
    task: Task
    scores: Mapping[str, Array]
    """By method, the best first; then by seed and episode."""

    def normalised(self, method: str) -> Array:
        assert self.task.scale
        low, high = self.task.scale
        return (self.scores[method] - low) / (high - low)


def play_task(
    contestants: Sequence[Contestant], team: str | None, episodes: Episodes, seconds: float | None
) -> Played:
    """All play the same episodes: as many as fit into `seconds`, if that is given."""
    first = contestants[0].entrant
    recipe, name = first.env, first.team_named(team)
    jobs = [
        (each.entrant.env, make) for each in contestants for make in each.entrant.policies.values()
    ]
    everyone = replace(first, policies={place: make for place, (_, make) in enumerate(jobs)})
    check_size(everyone, episodes := available_episodes(first, episodes))
    if seconds is not None:
        episodes = fit_to_budget(everyone, episodes, seconds, _STRETCH)
    jobs += [(recipe, script) for script in recipe.blueprint.baselines.values()]
    played = iter(side_by_side(recipe, lambda job: episode_scores(*job, name, episodes), jobs))
    scores = {e.method: np.array([next(played) for _ in e.entrant.policies]) for e in contestants}
    baselines = {script: next(played) for script in recipe.blueprint.baselines}
    entries = [_entry(each, scores[each.method]) for each in contestants]
    entries.sort(key=lambda each: -each.score.mean)
    task = Task(
        name=contestants[0].task,
        env=recipe.name,
        team=name,
        score=score_meaning(recipe, name),
        episodes=scored_episodes(recipe.spec, episodes),
        baselines={script: float(each.mean()) for script, each in baselines.items()},
        scale=_scale(baselines, entries),
        entries=entries,
    )
    return Played(task, {each.method: scores[each.method] for each in entries})


def weigh(played: Sequence[Played], notes: Sequence[str] = ()) -> Comparison:
    scaled = [each for each in played if each.task.scale]
    methods = dict.fromkeys(method for each in scaled for method in each.scores)
    tables = {m: _table(scaled, m) for m in methods if all(m in each.scores for each in scaled)}
    aggregates = sorted((aggregate(*each) for each in tables.items()), key=lambda e: -e.iqm.mean)
    ranked = [each.method for each in aggregates]
    pairings = [
        Pairing(each.task.name, a, b, [(each.scores[a], each.scores[b])])
        for each in played
        for a, b in _pairs([*each.scores])
    ]
    possible = sum(comb(len(each.scores), 2) for each in played)
    if len(scaled) > 1:
        possible += comb(len(ranked), 2)
        for a, b in _pairs(ranked):
            scores = [(each.normalised(a), each.normalised(b)) for each in scaled]
            pairings.append(Pairing(None, a, b, scores))
    differences = judge_pairings(pairings, possible - len(pairings))
    return Comparison(
        conclusions=_conclusions(played, differences),
        tasks=[each.task for each in played],
        differences=differences,
        aggregates=aggregates,
        improvements=[
            Improvement(first=a, second=b, probability=improvement(tables[a], tables[b]))
            for a, b in _pairs(ranked)
        ],
        notes=[*notes, *_notes(played, [m for m in methods if m not in tables])],
    )


def _entry(contestant: Contestant, scores: Array) -> Entry:
    cohort_sizes = contestant.source.cohort_sizes
    positions, means = contestant.source.positions, scores.mean(axis=1)
    return Entry(
        method=contestant.method,
        runs=[*contestant.runs],
        score=estimate_mean(means),
        seeds=[
            SeedResult(
                seed=seed,
                score=mean,
                steps=at.steps,
                seconds=at.seconds / cohort_sizes.get(seed, 1),
            )
            for (seed, at), mean in zip(positions.items(), means.tolist(), strict=True)
        ],
    )


def _scale(baselines: Mapping[str, Array], entries: Sequence[Entry]) -> tuple[float, float] | None:
    """From the random team to the best seed or script, unless noise could be all of that gap."""
    random, scripts = baselines["random"], [float(each.mean()) for each in baselines.values()]
    noise = random.std(ddof=1) / len(random) ** 0.5 if len(random) > 1 else 0
    if max(*scripts, *(each.score.mean for each in entries)) - random.mean() <= 3 * noise + 1e-9:
        return None
    return float(random.mean()), max(*scripts, *(e.score for own in entries for e in own.seeds))


def _table(played: Sequence[Played], method: str) -> Array:
    """By task and seed. Each task gives as many seeds, so that each weighs the same."""
    rows = [each.normalised(method).mean(axis=1).round(10) for each in played]
    return np.array([row[: min(map(len, rows))] for row in rows])


def _pairs(ranked: Sequence[str]) -> list[tuple[str, str]]:
    if len(ranked) <= _MOST_PAIRED_WITH_ALL:
        return [*combinations(ranked, 2)]
    return [(ranked[0], other) for other in ranked[1:]]


def _conclusions(played: Sequence[Played], differences: Sequence[Difference]) -> list[str]:
    if not differences:
        if len(played) == 1:
            return ["There is one method, and nothing to compare it with."]
        return [
            "No two runs share an environment and its settings, so none is compared with another: "
            f"{listed([each.task.name for each in played])}."
        ]
    sentences = []
    for task in dict.fromkeys([None, *(each.task for each in differences)]):
        if own := [each for each in differences if each.task == task]:
            place = f"{task or 'Across tasks, in normalised scores'}: " * (len(played) > 1)
            sentences.append(place + _conclusion([e for e in own if e.first == own[0].first]))
    return sentences


def _conclusion(of_leader: Sequence[Difference]) -> str:
    if len(of_leader) == 1:
        return of_leader[0].sentence
    wordings = {
        "better": "It is better than {}.",
        "worse": "On the mean it is worse than {}.",
        "no difference found": "No difference was found from {}.",
        TOO_FEW: f"Against {{}} there are {TOO_FEW}.",
    }
    rivals = {key: [each.second for each in of_leader if each.verdict == key] for key in wordings}
    said = (wordings[key].format(listed(names)) for key, names in rivals.items() if names)
    return " ".join([f"{of_leader[0].first} scores highest.", *said])


def _notes(played: Sequence[Played], partial: Sequence[str]) -> Iterator[str]:
    if len(played) > 1:
        yield "Runs on different environments or settings are separate tasks, and never pooled."
    if unscaled := [each.task.name for each in played if not each.task.scale]:
        yield f"In no aggregate, since nothing clearly beats the random team: {listed(unscaled)}."
    if partial:
        yield f"Not trained on every task, and so in no aggregate: {listed(partial)}."
    for task in (each.task for each in played):
        steps = [fmean(each.steps for each in entry.seeds) for entry in task.entries]
        if max(steps) > 1.1 * min(steps):
            spent = f"{count(min(steps))} to {count(max(steps))}"
            yield f"On {task.name} the methods trained unequally, for {spent} steps."
        for entry in (each for each in task.entries if len(each.runs) > 1):
            yield f"{entry.method} on {task.name} pools {len(entry.runs)} runs of one seed each."
