"""Evaluates a team on episodes that training never saw, beside the baselines."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import Field

from teamlens.core.env import Episodes, PolicyMaker
from teamlens.core.errors import TeamlensError
from teamlens.core.policy import Lineup
from teamlens.core.settings import Settings, parse_settings
from teamlens.core.spec import Spec
from teamlens.runs.allowance import affordable_episodes
from teamlens.runs.entrants import Entrant
from teamlens.runs.manifest import LARGEST_SEED
from teamlens.runs.measuring import pair_measures
from teamlens.runs.playing import play_episodes
from teamlens.runs.scores import Evaluation, Scores, SeedScores, score
from teamlens.runs.tally import Totals

_MOST_AGENT_EPISODES = 20_000_000
_MOST_RIVALS = 4


class _Request(Settings):
    seed: int = Field(ge=0, le=LARGEST_SEED)
    episodes: int = Field(1, ge=1)
    episode: int = Field(0, ge=0, le=10**12)


@dataclass(frozen=True)
class Evaluated:
    evaluation: Evaluation
    totals: Mapping[int | None, Totals]
    """By training seed."""


def fresh_episodes(seed: int, count: int = 1, first: int = 0) -> Episodes:
    asked = parse_settings(_Request, {"seed": seed, "episodes": count, "episode": first}, "")
    return Episodes(asked.seed, "test", asked.episode, asked.episode + asked.episodes)


def available_episodes(entrant: Entrant, episodes: Episodes) -> Episodes:
    """A history has only so many tests, and playing them twice would feign more evidence."""
    history = entrant.env.spec.history
    return episodes.part(0, len(history.starts)) if history else episodes


def check_size(entrant: Entrant, episodes: Episodes) -> None:
    most = _MOST_AGENT_EPISODES // (len(entrant.env.spec.agents) * len(entrant.policies))
    if len(episodes) > most:
        raise TeamlensError(f"An evaluation of this team can have at most {most:,} episodes.")


def fit_to_budget(
    entrant: Entrant, episodes: Episodes, seconds: float, stretch: float = 1
) -> Episodes:
    if entrant.env.spec.history:
        return episodes
    baselines = len(entrant.env.blueprint.baselines)
    contenders = baselines + len(entrant.policies) * (
        1 + baselines * len(rival_teams(entrant.env.spec))
    )
    each, recipe, count = 0.8 * seconds / contenders, entrant.env, len(episodes)
    count = affordable_episodes(recipe, next(iter(entrant.policies.values())), count, each, stretch)
    # A script that searches may cost far more than the team does.
    for script in recipe.blueprint.scripts.values():
        count = affordable_episodes(recipe.batched(), script, count, each, stretch)
    return episodes.part(0, count)


def evaluate_entrant(
    entrant: Entrant, episodes: Episodes, wanted: int, with_baselines: bool
) -> Evaluated:
    recipe, spec = entrant.env, entrant.env.spec
    totals = {
        seed: play_episodes(recipe, make, episodes) for seed, make in entrant.policies.items()
    }
    seeds, baselines, paired = {}, {}, {}
    mixed: dict[str, dict[str, Scores]] = {}
    if entrant.run:
        for seed, position in entrant.run.positions.items():
            seeds[seed] = SeedScores(
                **dict(score(spec, [totals[seed]])),
                trained_steps=position.steps,
                finished=entrant.run.folder.is_finished(position),
            )
    for name, script in recipe.blueprint.baselines.items() if with_baselines else ():
        theirs = play_episodes(recipe.batched(), script, episodes)
        baselines[name] = score(spec, [theirs])
        if len(spec.teams) == 1:
            paired[name] = pair_measures(spec, [*totals.values()], theirs)
        for team in rival_teams(spec):
            makers = (against(make, script, spec, team) for make in entrant.policies.values())
            played = [play_episodes(recipe, make, episodes) for make in makers]
            mixed.setdefault(name, {})[team] = score(spec, played)
    evaluation = Evaluation(
        **dict(score(spec, [*totals.values()])),
        team=entrant.name,
        env=recipe.name,
        seed=episodes.seed,
        cut_short=len(episodes) < wanted and not spec.history,
        seeds=seeds,
        baselines=baselines,
        paired=paired,
        against=mixed,
    )
    return Evaluated(evaluation, totals)


def rival_teams(spec: Spec) -> list[str]:
    """Between trained opponents, a return says little about either."""
    return list(spec.teams) if 1 < len(spec.teams) <= _MOST_RIVALS else []


def against(make: PolicyMaker, script: PolicyMaker, spec: Spec, team: str) -> PolicyMaker:
    seating = [[int(agent.team != team) for agent in spec.agents]]
    return lambda env: Lineup([make(env), script(env)], seating)
