"""Scripted stochastic teams for the lab game, each with what the diagnostics should say of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from benchmarks.calibration import lab
from teamlens.core.kernels import kernel
from teamlens.core.policy import Policy, draw_action
from teamlens.runs.recipes import EnvRecipe

ANYTHING, RESTING, SEAT = -1, -2, -3
_EDGES = np.array([0, 3])


class Habit(NamedTuple):
    """An agent means to play what it reads at `reads`, with the chance `skill`."""

    reads: int = lab.CUE
    flips: int = 0
    skill: float = 0.0
    repeats: float = 0.0
    copies: float = 0.0


class Scripted(Policy):
    def __init__(self, habits):
        self.habits = tuple(habits)

    def act(self, batch, seats, memory, decision):
        _act(self.habits, batch, seats, _EDGES, decision)


@kernel
def _act(habits, batch, seats, edges, decision):
    for lane in range(len(seats)):
        for agent in range(2):
            if not seats[lane, agent]:
                continue
            habit, seen = habits[agent], batch.observations[lane, agent]
            chances = decision.probabilities[lane, agent]
            meant = agent if habit.reads < 0 else int(seen[habit.reads])
            if habit.reads == lab.MATE_LAST and (not seen[lab.MATE_THERE] or meant == lab.IDLE):
                meant = int(seen[lab.CUE])
            meant ^= habit.flips
            chances[meant], chances[1 - meant], chances[lab.IDLE] = habit.skill, 1 - habit.skill, 0
            if habit.reads == ANYTHING:
                chances[0] = chances[1] = chances[lab.IDLE] = 1 / 3
            elif habit.reads == RESTING:
                chances[0] = chances[1] = 0.25
                chances[lab.IDLE] = 0.5
            copies = habit.copies * seen[lab.MATE_THERE]
            for action in range(3):
                chances[action] *= 1 - habit.repeats - copies
            chances[int(seen[lab.OWN_LAST])] += habit.repeats
            chances[int(seen[lab.MATE_LAST])] += copies
            draw_action(batch, lane, agent, edges, decision)


class Variant(NamedTuple):
    skill: float
    steps: int
    rules: dict


_ROUGH = {"death": 0.015, "ending": 0.03, "shared_reward": True}
VARIANTS = {
    "plain": Variant(0.8, 12, {}),
    "rough": Variant(0.8, 24, _ROUGH),
    "near-deterministic": Variant(0.98, 24, _ROUGH),
}

NO_COORDINATION = {
    "roles": False,
    "a → b": False,
    "b → a": False,
    "a relies": False,
    "b relies": False,
    "convention": False,
}
BOTH_COUNT = {"a contributes": True, "b contributes": True}


@dataclass(frozen=True)
class Team:
    """`kinds` are the equally likely results of a training seed. `expected` maps each claim to
    whether it should be detected; one that is left out is not counted."""

    kinds: list[tuple[Habit, Habit]]
    expected: dict[str, bool]
    rules: dict = field(default_factory=dict)
    roles: tuple[str, str] = ("player", "player")

    def recipe(self, variant):
        rules = lab.Rules(**self.rules, **variant.rules)
        return EnvRecipe.checked(
            "lab", {"rules": rules, "steps": variant.steps, "roles": self.roles}
        )


def suite(variant):
    """The teams by name."""
    skill = variant.skill
    solo, follower = Habit(skill=skill), Habit(lab.MATE_LAST, skill=skill)
    sticky, usual = solo._replace(repeats=0.5), NO_COORDINATION | BOTH_COUNT
    follow = {"pays_for": (lab.ITS_CUE, lab.MATES_LAST)}
    led = usual | {"a → b": True, "b relies": True}
    own_gain, bias = skill - 1 / 3, 0.05 / (2 * skill - 1)
    weak_pay = 0.1 * own_gain / (skill - 0.5 - 0.1 * own_gain)
    copying = 0.1 if skill < 0.9 else 0.3
    teams = {
        "Uniform random": Team(
            [(Habit(ANYTHING),) * 2], NO_COORDINATION | dict.fromkeys(BOTH_COUNT, False)
        ),
        "Independent, sticky": Team([(sticky, sticky)], usual, {"cue_persistence": 0.6}),
        "Hidden common cause": Team(
            [(solo, solo)], usual, {"cue_persistence": 0.7, "common_cue": True}
        ),
        "Leader and follower": Team([(solo, follower)], led, follow),
        "Reactive turn-taking": Team(
            [(follower, follower)],
            led | {"b → a": True, "a relies": True},
            {"pays_for": (lab.MATES_LAST,) * 2},
        ),
        "Clock turn-taking": Team(
            [
                (Habit(lab.CLOCK, phase, skill), Habit(lab.CLOCK, 1 - phase, skill))
                for phase in (0, 1)
            ],
            usual | {"convention": True},
            {"pays_for": (lab.UNLIKE_MATE,) * 2},
        ),
        "Free rider": Team(
            [(solo, Habit(RESTING))],
            usual | {"b contributes": False, "b rides free": True, "roles": True},
            {"pays_for": (lab.ITS_CUE, lab.A_HIDDEN_COIN), "pay": (1.0, 0.03)},
        ),
        "Specialists": Team(
            [(Habit(SEAT, skill=skill),) * 2],
            usual | {"roles": True},
            {"pays_for": (lab.ITS_SEAT,) * 2},
        ),
        "Signal code": Team(
            [(solo._replace(flips=code), follower._replace(flips=code)) for code in (0, 1)],
            {claim: found for claim, found in led.items() if claim != "roles"}
            | {"convention": True},
            {"pays_for": (lab.ITS_CUE, lab.MATES_LAST_CUE), "pay": (0.0, 1.0)},
            roles=("speaker", "listener"),
        ),
        "Useless reaction": Team(
            [(solo, follower)], usual | {"a → b": True}, {"pays_for": (lab.A_HIDDEN_COIN,) * 2}
        ),
        "Uneven seeds": Team([(Habit(skill=level),) * 2 for level in (skill, 0.7, 0.6)], usual),
        "Action ends episodes": Team(
            [(solo, solo)],
            {"a → b": False, "b → a": False},
            {"deadly_action": 0.15, "cue_persistence": 0.7, "common_cue": True},
        ),
    }
    smallest_effects = {
        "Contribution of 10%": Team([(solo, solo)], {"b contributes": True}, {"pay": (1.0, 1 / 9)}),
        "Reliance of 10%": Team(
            [(solo, follower)], {"b relies": True}, follow | {"pay": (1.0, weak_pay)}
        ),
        "Ten-point role": Team(
            [(sticky, sticky)], {"roles": True}, {"cue_bias": (0.5 - bias, 0.5 + bias)}
        ),
        "Copying, 10% or 30%": Team([(solo, solo._replace(copies=copying))], {"a → b": True}),
    }
    return teams if variant is VARIANTS["rough"] else teams | smallest_effects
