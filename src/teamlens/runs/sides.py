"""Shares a game's agents out among the learners asked for, each with its own settings."""

from collections.abc import Mapping, Sequence
from typing import Any

from teamlens.core.code import name_for
from teamlens.core.env import Blueprint
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.settings import parse_settings, plain_key
from teamlens.core.spec import Spec
from teamlens.learners import LEARNERS
from teamlens.runs.recipes import LearnerLike, LearnerRecipe, OneLearner, each_learner, learner_kind

Side = tuple[OneLearner, Sequence[int]]


def learner_recipes(
    algo: LearnerLike, values: Mapping[str, Any], env: Blueprint
) -> dict[str, LearnerRecipe]:
    """One recipe per side, which is a team or one agent. A key such as `defenders.lr` holds for
    that team, agent or learner alone."""
    sides = _sides(each_learner(algo), values, env.spec)
    for source, agents in sides.values():
        if reason := learner_kind(source).misfit(env.spec, agents):
            fitting = ", ".join(fitting_learners(env.spec, agents))
            raise TeamlensError(f"{name_for(source)} {reason}. Learners that fit: {fitting}.")
    keys = _keys_by_side(values, sides, env.spec)
    return {side: _recipe(*sides[side], keys[side], env) for side in sides}


def fitting_learners(spec: Spec, agents: Sequence[int]) -> list[str]:
    return [name for name in LEARNERS if not LEARNERS[name].misfit(spec, agents)]


def common_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    return {plain_key(key): value for key, value in values.items() if "." not in key}


def keys_for(
    values: Mapping[str, Any], present: Sequence[OneLearner], entrants: Sequence[OneLearner]
) -> dict[str, Any]:
    """Without those that are only for `entrants` that are not `present`."""
    names = {plain_key(name_for(each)) for each in entrants}
    absent = names - {plain_key(name_for(each)) for each in present}
    fields = {
        plain_key(name)
        for each in present
        for name in learner_kind(each).settings_type.model_fields
    }
    parts = {key: plain_key(key).rpartition(".") for key in values}
    return {
        key: values[key]
        for key, (whom, _, setting) in parts.items()
        if whom not in absent and (setting in fields or whom in names)
    }


def check_keys_used(values: Mapping[str, Any], entrants: Sequence[OneLearner]) -> None:
    for key in values.keys() - keys_for(values, entrants, entrants).keys():
        known = {
            name for each in entrants for name in learner_kind(each).settings_type.model_fields
        }
        raise unknown("setting", key, sorted(known), "algo.")


def _sides(sources: Sequence[OneLearner], values: Mapping[str, Any], spec: Spec) -> dict[str, Side]:
    teams = spec.teams
    if len(sources) not in (1, len(teams), len(spec.agents)):
        by_agent = f", or one for each agent ({len(spec.agents)})" * (len(teams) < len(spec.agents))
        raise TeamlensError(
            f"{len(sources)} learners were given. Give one for all, or one for each team "
            f"({', '.join(teams)}){by_agent}."
        )
    addressed = {plain_key(key).rpartition(".")[0] for key in values} - {*map(plain_key, teams)}
    is_by_seat, sides = len(sources) not in (1, len(teams)), dict[str, Side]()
    for place, (team, seats) in enumerate(teams.items()):
        own = [sources[seat if is_by_seat else place % len(sources)] for seat in seats]
        if len(set(own)) == 1 and not any(
            plain_key(spec.names[seat]) in addressed for seat in seats
        ):
            sides[team] = own[0], seats
        else:
            sides |= {spec.names[n]: (source, [n]) for source, n in zip(own, seats, strict=True)}
    return sides


def _keys_by_side(
    values: Mapping[str, Any], sides: Mapping[str, Side], spec: Spec
) -> dict[str, dict[str, Any]]:
    """A key goes to those that it addresses and that have such a setting. Narrower keys win."""
    audiences: dict[str, list[str]] = {"": list(sides)}
    names = [
        (name_for(source), spec.agents[seats[0]].team, spec.names[seats[0]])
        for source, seats in sides.values()
    ]
    for level in zip(*names, strict=True):
        for side, name in zip(sides, level, strict=True):
            audiences.setdefault(plain_key(name), []).append(side)
    parts = [(*plain_key(key).rpartition(".")[::2], value) for key, value in values.items()]
    for whom in (whom for whom, _, _ in parts if whom not in audiences):
        raise unknown("team, agent or learner", whom, dict.fromkeys([*spec.teams, *spec.names]))
    keys: dict[str, dict[str, Any]] = {side: {} for side in sides}
    for whom, setting, value in sorted(parts, key=lambda part: list(audiences).index(part[0])):
        fields = {n: learner_kind(sides[n][0]).settings_type.model_fields for n in audiences[whom]}
        for side in [n for n in fields if setting in map(plain_key, fields[n])] or fields:
            keys[side][setting] = value
    return keys


def _recipe(
    source: OneLearner, agents: Sequence[int], values: Mapping[str, Any], env: Blueprint
) -> LearnerRecipe:
    kind, name = learner_kind(source), name_for(source)
    general, particular = (
        {k: v for k, v in env.tuned.get(whom, {}).items() if k in kind.settings_type.model_fields}
        for whom in ("*", name)
    )
    given = parse_settings(kind.settings_type, values, "algo.")
    suited = general | kind.defaults(env.spec, agents, given) | particular
    chosen = suited | given.model_dump(include=given.model_fields_set)
    settings = parse_settings(kind.settings_type, chosen, "algo.").model_dump(mode="json")
    return LearnerRecipe(name=name, settings=settings, agents=tuple(agents)).using(source)
