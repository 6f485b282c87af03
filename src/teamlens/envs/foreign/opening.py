"""From a foreign environment's survey and the user's `spec.` keys to a blueprint."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from teamlens.core.env import Blueprint
from teamlens.core.errors import TeamlensError
from teamlens.core.layout import Layout
from teamlens.core.machine import usable_cores
from teamlens.core.seating import role_of
from teamlens.core.spec import Agent, Spec
from teamlens.envs.foreign.casting import UNDECLARED, cast_agents, find_teams, seat_models
from teamlens.envs.foreign.crew import Crew
from teamlens.envs.foreign.env import ForeignEnv
from teamlens.envs.foreign.facts import Facts, listed, nested, parse_facts
from teamlens.envs.foreign.lane import DRAW, ENDED, TIMEOUT, Plan, win_of
from teamlens.envs.foreign.maker import maker_for
from teamlens.envs.foreign.stock import Stock, stock_of
from teamlens.envs.foreign.survey import Survey
from teamlens.envs.request import FOREIGN_LEARNER, Opened, Request

DEFAULT_SECONDS = 60
_SAFETY_LIMIT = 10_000
_LEAST_COST = 0.00025
_MOST_FEATURES, _MOST_WORKERS, _MOST_RIVALS = 32, 1024, 8
_ANY_SIZE = 10**6


def open_foreign(request: Request, values: Mapping[str, Any]) -> Opened | None:
    """None if the name turns out to stand for a compiled environment."""
    facts, workers = parse_facts(request.facts), _workers(request.workers)
    maker = maker_for(request.source, _arguments(values))
    crew = Crew(min(workers, 1), facts.timeout)
    (survey,) = crew.call("survey", [(maker, request.for_callable)])
    crew.release()
    if survey is None:
        return None
    stock = stock_of(survey)
    models = seat_models(survey, facts)
    teams, knows_teams = find_teams(survey, facts, stock, list(models))
    image_size = _ANY_SIZE if request.for_callable else facts.image_size
    agents = cast_agents(survey, facts, stock, teams, image_size)
    has_state = request.wants_state and stock.has_state if facts.state is None else facts.state
    if facts.state and not survey.state_size:
        raise TeamlensError(
            "spec.state needs a state() that fits a Box state_space, and is no image."
        )
    known_cost = stock.step_cost if survey.is_unaltered and not values else None
    spec = _spec(survey, facts, stock, agents, facts.step_cost or known_cost, has_state)
    measured = _measured(spec)
    spec = spec.model_copy(update={"features": tuple(measured)})
    plan = Plan(
        maker=maker,
        spec=spec,
        bounds=[survey.bounds[model] for model in models.values()],
        stated_limits={facts.time_limit, survey.stated_limit} - {None},
        limit_was_chosen=facts.time_limit is not None,
        repeats_when_reused=not stock.carries_over
        and (survey.repeats_when_reused or not survey.repeats_when_fresh or survey.seeds_itself),
        seeds_itself=survey.seeds_itself and not stock.carries_over,
        uses_global_chance=survey.uses_global_chance,
        patience=facts.timeout,
    )
    common = request.workers, list(measured.values()), set[str]()
    cautious = {} if knows_teams else {"*": {"team_spirit": 0}}
    blueprint = Blueprint(
        spec=spec,
        build=partial(ForeignEnv, plan, *common),
        build_drawable=partial(ForeignEnv, replace(plan, rendered=True), *common, 1)
        if stock.draws
        else None,
        scripts={},
        default_learner=FOREIGN_LEARNER,
        default_budget={"seconds": DEFAULT_SECONDS},
        tuned=cautious or (stock.tuned if survey.is_unaltered else {}),
        workers=workers,
        most_test_lanes=1 if plan.seeds_itself else None,
        api=survey.api,
        lane_bytes=survey.instance_bytes,
        remarks=tuple(_remarks(survey, plan, knows_teams)),
    )
    return Opened(
        blueprint,
        {key: _portable(each) for key, each in values.items()},
        _settled(facts, spec, knows_teams),
    )


def _workers(asked: int | None) -> int:
    if asked is not None and not 0 <= asked <= _MOST_WORKERS:
        raise TeamlensError(f"workers cannot be {asked}: it must be from 0 to {_MOST_WORKERS:,}.")
    return usable_cores() if asked is None else asked


def _arguments(values: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in values.items():
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise TeamlensError(
                f"env.{key} cannot be saved with the run. Set it inside a function that makes the "
                "environment, and give that function."
            ) from None
    return nested(values)


def _portable(value: Any) -> Any:
    """A run holds no absolute path."""
    is_path = isinstance(value, str) and Path(value).is_absolute() and os.path.exists(value)  # noqa: PTH110
    return os.path.relpath(value) if is_path else value


def _spec(
    survey: Survey,
    facts: Facts,
    stock: Stock,
    agents: tuple[Agent, ...],
    step_cost: float | None,
    has_state: bool,
) -> Spec:
    turns = len(agents) if survey.takes_turns else 1
    stated = survey.stated_limit and survey.stated_limit * turns
    # Few, coarse levels, so that two timings of one environment seldom give different lanes.
    level = round(math.log(max(survey.step_seconds / _LEAST_COST, 1), 4))
    try:
        return Spec(
            agents=agents,
            time_limit=facts.time_limit or max(_SAFETY_LIMIT * turns, 2 * (stated or 0)),
            outcomes=_outcomes(facts, stock, agents),
            layout=_layout(survey, facts, stock),
            state_size=survey.state_size * has_state,
            takes_turns=survey.takes_turns,
            integer_names=survey.integer_names,
            open_seats=survey.open_seats,
            expected_steps=stated or 4 * max(survey.lengths, default=0) or None,
            step_cost=step_cost or _LEAST_COST * 4**level,
        )
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f".{each}" for each in first["loc"])
        reason = first["msg"].removeprefix("Value error, ")
        raise TeamlensError(f"spec.layout{place} is wrong: {reason}.") from None


def _layout(survey: Survey, facts: Facts, stock: Stock) -> Layout | None:
    if "layout" in facts.model_fields_set:
        return None if facts.layout is None else Layout.model_validate(facts.layout)
    return stock.layout(survey) if survey.is_unaltered else None


def _outcomes(facts: Facts, stock: Stock, agents: tuple[Agent, ...]) -> tuple[str, ...]:
    teams = list(dict.fromkeys(agent.team for agent in agents))
    if facts.outcomes is not None:
        return tuple(dict.fromkeys([TIMEOUT, *listed(facts.outcomes), ENDED]))
    return (
        (TIMEOUT, *map(win_of, teams), DRAW)
        if stock.has_winner and 1 < len(teams) <= _MOST_RIVALS
        else (TIMEOUT, ENDED)
    )


def _measured(spec: Spec) -> dict[str, int]:
    """The numbers of an observation that `explain` reads. They must mean the same to all."""
    if len({agent.observed_as for agent in spec.agents}) > 1:
        return {}
    own = (spec.layout or Layout.flat(spec.observation_size)).own
    columns = sorted({*(own.position or ()), *(own.heading or ()), *own.values})
    if len(columns) > _MOST_FEATURES:
        return {}
    return {f"observed_{own.start + column}": own.start + column for column in columns}


def _settled(given: Facts, spec: Spec, knows_teams: bool) -> dict[str, Any]:
    """What a run saves. It includes all that another trial might find to be different."""
    facts = given.model_dump(mode="json", exclude_unset=True)
    facts |= {"step_cost": spec.step_cost, "state": spec.state_size > 0}
    if spec.open_seats:
        facts["seats"] = dict(Counter(map(role_of, spec.names)))
    facts["teams"] = UNDECLARED
    if knows_teams:
        facts["teams"] = {
            team: [spec.names[seat] for seat in seats] for team, seats in spec.teams.items()
        }
    return facts


def _remarks(survey: Survey, plan: Plan, knows_teams: bool) -> Iterator[str]:
    """The weightiest first."""
    spec = plan.spec
    if not knows_teams and len(spec.agents) > 1:
        yield (
            "Teams are not declared. All agents count as one team, and each learns from its own "
            "reward. Set spec.teams."
        )
    if not (survey.lengths or plan.stated_limits):
        yield (
            f"No episode ended in a short trial. They are cut off after {spec.time_limit:,} steps; "
            "spec.time_limit changes that."
        )
    if plan.seeds_itself:
        yield (
            "reset() ignores its seed, and every instance plays the same episodes. Evaluation so "
            "uses one instance, which is slow."
        )
    if not survey.repeats_when_fresh:
        yield "reset(seed=...) does not decide the episode, so results will not repeat."
    if spec.open_seats:
        yield "Agents come under undeclared names and share seats. spec.seats makes room for more."
    if any(agent.noop is None for agent in spec.agents):
        yield "Without a no-op for every agent, no free rider can be named. Set spec.noop."
    if spec.layout is None and spec.observation_size:
        yield "Without a layout, observations are read flat and reliance is not tested."
    if not plan.repeats_when_reused:
        yield "A used instance does not repeat an episode, so evaluation builds one for each."
    if plan.uses_global_chance:
        yield "It draws from the global random generators. Each lane gets its own."
