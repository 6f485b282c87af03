"""Who the agents of a foreign environment are: their seats, teams, roles and no-ops."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from teamlens.core.batch import empty_decision
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.fields import Head
from teamlens.core.seating import role_of
from teamlens.core.spec import Agent, Spec
from teamlens.core.translation import MisfitError, Translator
from teamlens.envs.foreign.facts import Facts, groups_of, matching
from teamlens.envs.foreign.spaces import common_picture
from teamlens.envs.foreign.stock import Stock
from teamlens.envs.foreign.survey import Survey

TEAM, UNDECLARED = "team", "undeclared"
_UNUSED = Head(name="unused", choices=("none",))
_LEAST_OPPOSED_REWARDS = 2


def seat_models(survey: Survey, facts: Facts) -> dict[str, str]:
    """For each seat's name, the surveyed agent whose spaces it has."""
    if not survey.open_seats:
        return {name: name for name in survey.forms}
    models = {role_of(name): name for name in survey.forms}
    asked = facts.seats if isinstance(facts.seats, dict) else dict.fromkeys(models, facts.seats)
    return {
        f"{role}_{index}": model
        for role, model in sorted(models.items())
        for index in range(asked.get(role) or survey.crowds[role])
    }


def find_teams(
    survey: Survey, facts: Facts, stock: Stock, names: list[str]
) -> tuple[dict[str, str], bool]:
    """Each agent's team, and whether that is known and not merely assumed."""
    if facts.teams == UNDECLARED:
        return dict.fromkeys(names, TEAM), False
    if facts.teams is not None:
        return groups_of("teams", facts.teams, names, TEAM), True
    if stock.teams:
        try:
            return groups_of("teams", stock.teams, names, TEAM), True
        except TeamlensError:  # a wrapper has renamed the agents, or a side is empty
            pass
    for rewards in () if survey.open_seats else (survey.payments, survey.returns):
        if sides := _opposed_sides(rewards, names):
            return sides, True
    return dict.fromkeys(names, TEAM), False


def cast_agents(
    survey: Survey, facts: Facts, stock: Stock, teams: Mapping[str, str], image_size: int
) -> tuple[Agent, ...]:
    forms = {name: survey.forms[model] for name, model in seat_models(survey, facts).items()}
    names, heads = list(forms), max(len(each.heads) for each in forms.values())
    picture = common_picture(
        [image for each in forms.values() for image in each.images], image_size
    )
    roles = _roles(forms) if facts.roles is None else groups_of("roles", facts.roles, names, "role")
    agents = [
        Agent(
            name=name,
            team=teams[name],
            role=roles[name],
            image_shape=(sum(image.channels for image in own.images), *picture),
            **own._replace(heads=own.heads + (_UNUSED,) * (heads - len(own.heads)))._asdict(),
        )
        for name, own in forms.items()
    ]
    if facts.noop is not None:
        return tuple(_with_noop(agent, _noop_for(agent, facts.noop, names)) for agent in agents)
    return tuple(_with_stock_noop(agent, stock.noop) for agent in agents)


def _opposed_sides(rewards: list[Mapping[str, float]], names: list[str]) -> dict[str, str] | None:
    """In a game where what one side wins the other loses, agents who always fare alike are a team.
    Adding up such rivals' returns would hide all that they learn."""
    returns = np.array([[each.get(name, 0.0) for name in names] for each in rewards])
    if returns.any(axis=-1).sum() < _LEAST_OPPOSED_REWARDS:
        return None
    leaders = [
        next(j for j in range(len(names)) if np.allclose(own, returns[:, j])) for own in returns.T
    ]
    sums = (returns.sum(axis=1), returns[:, sorted(set(leaders))].sum(axis=1))
    if not any(np.allclose(each, 0, atol=1e-6 * np.abs(returns).max()) for each in sums):
        return None
    return {
        name: names[leader] + "'s side" * (leaders.count(leader) > 1)
        for name, leader in zip(names, leaders, strict=True)
    }


def _roles(forms: Mapping[str, Any]) -> dict[str, str]:
    """Agents with different spaces never share a role."""
    kinds: dict[str, list[Any]] = {}
    for name, own in forms.items():
        if own not in kinds.setdefault(role_of(name), []):
            kinds[role_of(name)].append(own)
    return {
        name: f"{role} {kinds[role].index(own) + 1}" if len(kinds[role]) > 1 else role
        for name, own in forms.items()
        for role in [role_of(name)]
    }


def _noop_for(agent: Agent, given: Any, names: list[str]) -> Any:
    is_by_agent = isinstance(given, Mapping) and set(given) != {
        field.path[0] for field in agent.acts_as if field.path
    }
    if not is_by_agent:
        return given
    for pattern in given:
        if not matching(pattern, names):
            raise TeamlensError(f"In spec.noop: {unknown('agent', pattern, names)}")
    return next((each for key, each in given.items() if matching(key, [agent.name])), None)


def _with_stock_noop(agent: Agent, known: Any) -> Agent:
    if isinstance(known, Mapping):
        kinds = [agent.name, "continuous" if agent.heads[0].limits else "discrete"]
        known = next((each for key, each in known.items() if matching(key, kinds)), None)
    try:
        return _with_noop(agent, known)
    except TeamlensError:  # a wrapper has changed the actions
        return agent


def _with_noop(agent: Agent, action: Any) -> Agent:
    if action is None:
        return agent
    spec = Spec(agents=(agent,), time_limit=1)
    translator, (choices, _, amounts) = Translator(spec, 0), empty_decision(spec, 1)
    if len(agent.acts_as) == 1 and isinstance(action, int | float):
        action = np.full(agent.acts_as[0].shape, action)
    try:
        translator.read_action(action, choices[0, 0], amounts[0, 0])
    except MisfitError as misfit:
        raise TeamlensError(
            f"spec.noop {misfit}. {agent.name} acts in {translator.action_space()}."
        ) from None
    noop = np.where(spec.is_amount[0], amounts[0, 0], choices[0, 0])
    return agent.model_copy(update={"noop": tuple(noop.tolist())})
