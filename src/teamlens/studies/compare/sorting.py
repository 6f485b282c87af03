"""Sorts runs into tasks and methods, and names each by what sets it apart.

A task is an environment with its settings. A method is the learners with theirs, the budget, and
the messages that agents may send.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from teamlens.core.errors import TeamlensError
from teamlens.runs.entrants import Entrant, RunSource
from teamlens.runs.manifest import Budget, Manifest
from teamlens.runs.sides import learner_recipes
from teamlens.runs.training import usual_budget
from teamlens.runs.wording import count, setting_text

Item = TypeVar("Item")
_LONGEST_VALUE = 24


@dataclass(frozen=True)
class Contestant:
    """The seeds of one method on one task."""

    entrant: Entrant
    runs: tuple[str, ...]
    task: str = ""
    method: str = ""

    @property
    def source(self) -> RunSource:
        assert self.entrant.run
        return self.entrant.run

    @property
    def manifest(self) -> Manifest:
        return self.source.folder.manifest

    @cached_property
    def task_settings(self) -> dict[str, str]:
        env = self.manifest.env
        settings = {key: value for key, value in env.settings.items() if key != "messages"}
        return _as_text(settings | env.task_facts)

    @cached_property
    def learners(self) -> str:
        names = [each.name for each in self.manifest.learners.values()]
        return names[0] if len({*names}) == 1 else "+".join(names)

    @cached_property
    def method_settings(self) -> dict[str, str]:
        return _method_settings(self.manifest)

    @cached_property
    def usual_settings(self) -> dict[str, str]:
        """What the method's settings would be if nobody had chosen any."""
        own, env = self.manifest.learners, self.entrant.env
        by_seat = {n: each for each in own.values() for n in each.agents}
        seats = [
            by_seat[n].kind if ":" in by_seat[n].name else by_seat[n].name for n in sorted(by_seat)
        ]
        try:
            learners = learner_recipes(seats, {}, env.blueprint)
        except TeamlensError:
            return {}
        plain = self.manifest.env.model_copy(update={"settings": {}})
        usual = {"learners": learners, "budgets": (usual_budget(env, learners),), "env": plain}
        return _method_settings(self.manifest.model_copy(update=usual))


def sort_runs(entrants: Sequence[Entrant]) -> list[list[Contestant]]:
    """By task."""
    every = [Contestant(each, (each.name,)) for each in entrants]
    task_names = _task_names(every)
    method_names = {
        name: label
        for alike in _groups(every, lambda each: each.learners)
        for name, label in _method_names(alike).items()
    }
    named = (
        replace(each, task=task_names[each.runs], method=method_names[each.runs]) for each in every
    )
    return [_told_apart(_pooled(task)) for task in _groups(named, lambda each: each.task)]


def _groups(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict[Hashable, list[Item]](list)
    for item in items:
        groups[key(item)].append(item)
    return [*groups.values()]


def _as_text(values: Mapping[str, Any]) -> dict[str, str]:
    return {key: json.dumps(value, sort_keys=True) for key, value in values.items()}


def _method_settings(manifest: Manifest) -> dict[str, str]:
    values: dict[str, Any] = {"messages": manifest.env.settings.get("messages", 0)}
    for key in dict.fromkeys(key for each in manifest.learners.values() for key in each.settings):
        own = {side: e.settings[key] for side, e in manifest.learners.items() if key in e.settings}
        first, *others = own.values()
        alike = all(each == first for each in others)
        values |= {key: first} if alike else {f"{side}.{key}": v for side, v in own.items()}
    return _as_text(values | {"budget": "+".join(map(_budget_text, manifest.budgets))})


def _budget_text(budget: Budget) -> str:
    if budget.steps is None:
        return f"{budget.seconds:.12g}s"
    return count(budget.steps) if len(str(budget.steps).rstrip("0")) <= 2 else f"{budget.steps:,}"


def _label(key: str, text: str) -> str | None:
    """None for a value that is too long to show."""
    shown = setting_text(value := json.loads(text)) or "none"
    shown = Path(shown).stem if str(value).startswith(("inputs/", "teachers/")) else shown
    return None if len(shown) > _LONGEST_VALUE or shown.endswith("run.json") else f"{key}={shown}"


def _task_names(every: Sequence[Contestant]) -> dict[tuple[str, ...], str]:
    names: dict[tuple[str, ...], str] = {}
    for alike in _groups(every, lambda each: each.manifest.env.name):
        keys = dict.fromkeys(key for each in alike for key in each.task_settings)
        varied = [k for k in keys if len({each.task_settings.get(k) for each in alike}) > 1]
        for same in _groups(alike, lambda each: tuple(sorted(each.task_settings.items()))):
            first = same[0]
            labels = [_label(key, first.task_settings.get(key, "null")) for key in varied]
            example = [f"as in {_example(first, every)}"] * (None in labels)
            name = " ".join([first.manifest.env.name, *filter(None, labels), *example])
            names |= dict.fromkeys((each.runs for each in same), name)
    return names


def _example(run: Contestant, every: Sequence[Contestant]) -> str:
    """Its folder's name; or its path, if another has that name."""
    ending = Path(run.runs[0]).name
    return ending if sum(Path(each.runs[0]).name == ending for each in every) == 1 else run.runs[0]


def _method_names(alike: Sequence[Contestant]) -> dict[tuple[str, ...], str]:
    """Defaults that differ by task are still one method, so they go unnamed."""
    names = {each.runs: [each.learners] for each in alike}
    for key in dict.fromkeys(key for each in alike for key in each.method_settings):
        having = [each for each in alike if key in each.method_settings]
        values = [each.method_settings[key] for each in having]
        if len({*values}) == 1 and len(having) == len(alike):
            continue
        is_usual = [
            v == each.usual_settings.get(key) for v, each in zip(values, having, strict=True)
        ]
        usual, chosen = (
            {value for value, flag in zip(values, is_usual, strict=True) if flag == wanted}
            for wanted in (True, False)
        )
        for each, value in zip(having, values, strict=True):
            if value in chosen or (chosen and len(usual) == 1):
                names[each.runs].append(_label(key, value) or f"{key}=#{values.index(value) + 1}")
    return {runs: " ".join(parts) for runs, parts in names.items()}


def _pooled(task: Sequence[Contestant]) -> list[Contestant]:
    """Runs of one seed each that differ in nothing else are one method's seeds; unless they are
    all that there is to compare."""
    methods = _groups(task, lambda each: (each.method, *each.method_settings.items()))
    pooled = []
    for alike in methods:
        seeds = [seed for each in alike for seed in each.entrant.policies]
        if len(methods) == 1 or not 1 < len(alike) == len(seeds) == len({*seeds}):
            pooled += alike
            continue
        first, sources = alike[0], [each.source for each in alike]
        by_period = zip(*((*each.earlier, each.checkpoints) for each in sources), strict=True)
        *earlier, last = ({n: saved for own in p for n, saved in own.items()} for p in by_period)
        entrant = replace(
            first.entrant,
            policies={seed: make for each in alike for seed, make in each.entrant.policies.items()},
            run=RunSource(first.source.folder, last, tuple(earlier)),
        )
        pooled.append(replace(first, entrant=entrant, runs=tuple(e.runs[0] for e in alike)))
    return pooled


def _told_apart(task: Sequence[Contestant]) -> list[Contestant]:
    uses = Counter(each.method for each in task)
    return [
        replace(e, method=f"{e.method} ({_example(e, task)})") if uses[e.method] > 1 else e
        for e in task
    ]
