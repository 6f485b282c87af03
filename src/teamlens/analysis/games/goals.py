"""The learning goals of Buşoniu, Babuška and De Schutter's survey, measured exactly.

A *value* is the payoff of a round in a matrix game, and otherwise the discounted return.
"""

from collections import Counter
from itertools import islice

import numpy as np

from teamlens.analysis.games.plays import Reader, is_memoryless
from teamlens.analysis.games.trials import goals_of_learners
from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.game import Game, typical_spread
from teamlens.core.intervals import Estimate, estimate_known, estimate_mean
from teamlens.core.plain import PlainData
from teamlens.runs.entrants import Entrant
from teamlens.solvers.appraisal import (
    best_response_values,
    guaranteed_values,
    state_values,
    strategies_in,
    values_of,
)
from teamlens.solvers.equilibria import ALL, Targets, nash_equilibria, one_equilibrium, targets_in
from teamlens.solvers.matrix import gains_from_deviating, tolerances
from teamlens.solvers.stochastic import security_level

MARGIN = 0.02
"""Of the typical spread of a player's rewards: a gain too small to matter."""
_MOST_WORK, _MOST_WORK_PER_SEED, _MOST_ENDINGS = 10_000_000, 100_000_000, 6


class AgentGoals(PlainData):
    learner: str | None
    strategy: dict[str, float] | None
    """In a matrix game: the mean over seeds."""
    value: Estimate
    exploitability: Estimate
    """What the agent would gain by a best response to the others."""
    margin: float
    """A gain of up to this counts as none."""
    guaranteed: Estimate
    """Its value if all others did their worst to it."""
    safety_level: float
    """The most that any strategy guarantees."""
    regret: Estimate | None = None
    """Per round of training: what the best single action would have earned more."""
    model_error: Estimate | None = None
    """The total variation between its model of the others and their final strategies."""
    rationality: Estimate | None = None
    """How far its learner ends below a best response, trained against stationary opponents."""
    targeted_optimality: Estimate | None = None
    """The same, as a mean over all of that training's rounds."""
    stationary_model_error: Estimate | None = None
    compatibility: Estimate | None = None
    """Its learner's value in self-play, less that of its worst equilibrium that no other beats
    for everyone."""


class Goals(PlainData):
    """Intervals are over seeds."""

    seeds: int
    exploitability: Estimate
    """Summed over the agents. It is 0 at an equilibrium, and nowhere else."""
    at_equilibrium: float
    """The share of seeds in which no agent could gain more than its margin."""
    optimal: float | None
    """With a common payoff: the share of seeds within the margin of the best value."""
    distance: Estimate | None
    """To the nearest known equilibrium: the largest gap in any action's chance, or in a
    stochastic game, the mean gap in the states' values."""
    distance_to: str
    endings: dict[str, float]
    """In a matrix game: the share of seeds by their likeliest joint action."""
    agents: dict[str, AgentGoals]
    notes: tuple[str, ...]


def written_game(entrant: Entrant) -> Game | None:
    blueprint = entrant.env.blueprint
    try:
        return blueprint.game() if blueprint.game and not blueprint.one_at_a_time else None
    except TeamlensError:
        return None


def measure_goals(entrant: Entrant, seconds: float) -> Goals | None:
    """None unless the game is written out and not huge, and the policy has no memory."""
    if (game := written_game(entrant)) is None:
        return None
    if (work := len(game.branches.chance) * max(game.sizes)) > _MOST_WORK_PER_SEED:
        return None
    most, env = max(1, _MOST_WORK // work), entrant.env.build(1)
    policies = {seed: make(env) for seed, make in islice(entrant.policies.items(), most)}
    if not is_memoryless(next(iter(policies.values()))):
        return None
    reader, targets = Reader(game, entrant.env.spec), targets_in(game)
    plays = np.array([reader.play(policy) for policy in policies.values()])
    values, guaranteed = values_of(game, plays), guaranteed_values(game, plays)
    gains = (best_response_values(game, plays) - values).clip(0)
    margins = MARGIN * np.array([*map(typical_spread, game.rewards_by_player)])
    learned, notes = goals_of_learners(entrant, game, targets, values, seconds)
    agents = {}
    for agent, (name, own) in enumerate(
        zip(game.players, strategies_in(plays[:, 0], game.sizes), strict=True)
    ):
        errors = map(reader.model_error, policies.values(), [agent] * len(plays), plays)
        strategy = dict(zip(game.actions[agent], own.mean(axis=0).tolist(), strict=True))
        agents[name] = AgentGoals(
            strategy=strategy if game.is_static else None,
            value=estimate_mean(values[:, agent]),
            exploitability=estimate_mean(gains[:, agent]),
            margin=margins[agent],
            guaranteed=estimate_mean(guaranteed[:, agent]),
            safety_level=security_level(game, agent),
            model_error=estimate_known(errors),
            **learned[agent],
        )
    is_team = game.stakes == "common-payoff"
    return Goals(
        seeds=len(plays),
        exploitability=estimate_mean(gains.sum(axis=1)),
        at_equilibrium=float((gains <= margins).all(axis=1).mean()),
        optimal=float((values[:, 0] >= targets.values.max() - margins[0]).mean())
        if is_team
        else None,
        distance=_distance(game, targets, plays),
        distance_to=_nearest(game),
        endings=_endings(game, plays[:, 0]) if game.is_static else {},
        agents=agents,
        notes=(*[f"These are the first {most:,} seeds."] * (most < len(entrant.policies)), *notes),
    )


def _distance(game: Game, targets: Targets, plays: Array) -> Estimate | None:
    if not len(targets.values):
        return None
    if not game.is_static:
        gaps = state_values(game, plays) - state_values(game, one_equilibrium(game)[None])
        return estimate_mean(np.abs(gaps).mean(axis=(1, 2)))
    distances, limits = [], tolerances(game.payoffs)
    for own in zip(*strategies_in(plays[:, 0], game.sizes), strict=True):
        # A degenerate game has equilibria between the extreme ones.
        is_one = (gains_from_deviating(game.payoffs, [*own]) <= limits).all()
        distances.append(
            0 if is_one else np.abs(targets.strategies - np.hstack(own)).max(axis=1).min()
        )
    return estimate_mean(distances)


def _nearest(game: Game) -> str:
    if not game.is_static:
        return "the exact values, as a mean over the states,"
    is_complete = nash_equilibria(game.payoffs)[1] == ALL
    return "the nearest Nash equilibrium" + ("" if is_complete else " that is known")


def _endings(game: Game, plays: Array) -> dict[str, float]:
    """Only of seeds that mostly keep to one joint action."""
    counts = Counter(plays.argmax(axis=1)[plays.max(axis=1) > 0.5].tolist())
    return {
        ", ".join(
            names[part] for names, part in zip(game.actions, game.joint.parts[joint], strict=True)
        ): count / len(plays)
        for joint, count in counts.most_common(_MOST_ENDINGS)
    }
