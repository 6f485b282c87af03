"""One replication: diagnose a team on fresh episodes, and score the answers against the truth."""

from collections import Counter
from functools import cache

import numpy as np

from benchmarks.calibration import naive
from benchmarks.calibration.teams import VARIANTS, Scripted, suite
from teamlens.analysis.arena import Arena
from teamlens.analysis.diagnose_policy import ask_questions
from teamlens.analysis.experiments import cell_effect, pair_experiments
from teamlens.analysis.findings import judge
from teamlens.analysis.profiles import ACTIONS, count_behaviour
from teamlens.analysis.questions.contribution import measure_contribution
from teamlens.analysis.questions.convention import measure_convention
from teamlens.analysis.questions.reliance import measure_reliance
from teamlens.analysis.questions.roles import divergence
from teamlens.core.env import Episodes
from teamlens.runs.entrants import always

EPISODES, SEEDS = 200, 10
TRUTH_SEED = 2**32 - 1


def _arena(team, variant, habits, seed, episodes):
    return Arena(
        team.recipe(variant), "team", always(Scripted(habits)), Episodes(seed, "test", 0, episodes)
    )


class Truth:
    """The effects of a team's first kind, from far more episodes than a replication has."""

    def __init__(self, team, variant, episodes):
        arena = _arena(team, variant, team.kinds[0], TRUTH_SEED, episodes)
        self.play = arena.record(arena.policy)
        self.experiments = {
            "a → b": pair_experiments(self.play, 0, 1),
            "b → a": pair_experiments(self.play, 1, 0),
        }
        self.effects = {
            f"{part.name} contributes": part.effect for part in measure_contribution(arena).parts
        }
        self.effects |= {
            f"{part.name} relies": part.effect for part in measure_reliance(arena).parts
        }
        self.effects["roles"] = float(
            divergence(count_behaviour(self.play, (0, 1))[ACTIONS].sum(axis=0))
        )
        mixed = [[(first[0], second[1]) for second in team.kinds] for first in team.kinds]
        returns = np.array(
            [[arena.returns(always(Scripted(pair))).mean() for pair in row] for row in mixed]
        )
        weaker = np.minimum(returns.diagonal()[:, None], returns.diagonal())
        self.effects["convention"] = float((weaker - returns).mean())
        # What is absent by construction is exactly zero, and need not be estimated.
        self.absent = {claim for claim, found in team.expected.items() if not found} - {
            "convention",
            "b contributes",
        }
        self._cell = cache(self._cell)

    def effect(self, claim, part):
        if claim in self.absent:
            return 0.0
        if claim not in self.experiments:
            return self.effects[claim]
        cell = part.extras
        return cell["direction"] * self._cell(claim, cell["action"], cell["lag"], cell["response"])

    def _cell(self, claim, action, lag, response):
        index = self.play.actions.index
        return cell_effect(self.experiments[claim], None, index(action), lag - 1, index(response))[
            0
        ]


def diagnose(team, variant, seed):
    arena = _arena(team, variant, team.kinds[0], seed, EPISODES)
    play = arena.record(arena.policy)
    kinds = np.random.default_rng(seed).integers(len(team.kinds), size=SEEDS)
    policies = {number: always(Scripted(team.kinds[kind])) for number, kind in enumerate(kinds)}
    # Cross-play would take most of the time, so it gets fewer episodes than users give it.
    per_pair = 100 if team.expected.get("convention") else 20
    settled = {"convention": measure_convention(arena, policies, per_pair)}
    return arena, play, judge(ask_questions(arena, play, None, EPISODES, settled))


def _claims(findings):
    claims = {f"{part.name} contributes": part for part in findings["contribution"].parts}
    claims |= {f"{part.name} relies": part for part in findings["reliance"].parts}
    claims |= {part.name: part for part in findings["influence"].parts}
    return claims | {
        name: findings[name].parts[0] for name in ("roles", "convention") if findings[name].parts
    }


def _naive_verdict(claim, arena, play):
    if claim == "roles":
        return naive.roles(play)
    if "→" in claim:
        return naive.influence(play, "ab".index(claim[0]))
    return naive.reliance(arena, play, 1)


def replicate(variant_name, team_name, replications, truth_episodes=100_000):
    """By claim and by `found`, `covered`, `naive` or `withheld`: the share of replications."""
    variant = VARIANTS[variant_name]
    team, counts = suite(variant)[team_name], Counter()
    truth = Truth(team, variant, truth_episodes)
    for seed in range(replications):
        arena, play, findings = diagnose(team, variant, seed)
        claims = _claims(findings)
        for claim, expected in team.expected.items():
            if claim == "b rides free":
                counts[claim, "found"] += claims["b contributes"].extras["free_rider"]
                continue
            part = claims[claim]
            counts[claim, "found"] += part.verdict == "detected"
            # A confounded estimate is labelled as such, and claims nothing.
            withheld = part.extras.get("survival_confounded", False)
            counts[claim, "covered"] += (
                withheld or part.low - 1e-9 <= truth.effect(claim, part) <= part.high + 1e-9
            )
            if not expected and claim in ("roles", "a → b", "b → a", "b relies"):
                counts[claim, "naive"] += bool(_naive_verdict(claim, arena, play))
    return {key: count / replications for key, count in counts.items()}
