"""The literature's matrix games. An episode is one round."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from teamlens.core.game import Game, matrix_game
from teamlens.core.settings import Settings
from teamlens.envs.games.env import GameEnv


class MatrixEnv(GameEnv):
    default_steps = 2_000


def _shared(*payoffs: Any) -> Game:
    return matrix_game(["abc", "abc"], *([each, each] for each in payoffs))


def _opposed(actions: str, payoffs: Any) -> Game:
    return matrix_game([actions.split()] * 2, [payoffs, np.subtract(0, payoffs)])


def _symmetric(actions: str, payoffs: Any) -> Game:
    return matrix_game([actions.split()] * 2, [payoffs, np.transpose(payoffs)])


class _HardToCoordinate(MatrixEnv):
    # Kapetanakis and Kudenko's schedule, on the default budget.
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "*": {"temperature_start": 500, "temperature_end": 1}
    }


class ClimbingSettings(Settings):
    noise: Literal["none", "partial", "full"] = Field(
        "none", description="Which payoffs are a coin toss: none, that of (b, b), or all."
    )


class Climbing(_HardToCoordinate):
    """The best joint action lies between two heavy penalties (Claus and Boutilier, 1998)."""

    settings_type = ClimbingSettings

    @classmethod
    def write(cls, settings: ClimbingSettings) -> Game:
        means = np.array([[11, -30, 0], [-30, 7, 6], [0, 0, 5]])
        if settings.noise == "none":
            return _shared(means)
        spread = np.diag([0, 7, 0])
        if settings.noise == "full":
            spread = np.array([[1, 35, 8], [35, 7, 6], [5, 5, 5]])
        return _shared(means + spread, means - spread)


class PenaltySettings(Settings):
    k: float = Field(-100, ge=-1e9, le=0, description="The payoff for aiming at different optima.")


class Penalty(_HardToCoordinate):
    """Two best joint actions, and a penalty for mixing them up (Claus and Boutilier, 1998)."""

    settings_type = PenaltySettings

    @classmethod
    def write(cls, settings: PenaltySettings) -> Game:
        return _shared([[10, 0, settings.k], [0, 2, 0], [settings.k, 0, 10]])


class MatchingPennies(MatrixEnv):
    """One player wants the coins to match, and the other wants them to differ."""

    @classmethod
    def write(cls, settings: Settings) -> Game:
        return _opposed("heads tails", [[1, -1], [-1, 1]])


class RpsSettings(Settings):
    biased: bool = Field(False, description="Unequal stakes, whose equilibrium is (1, 10, 5) / 16.")


class Rps(MatrixEnv):
    """Rock, paper, scissors."""

    settings_type = RpsSettings

    @classmethod
    def write(cls, settings: RpsSettings) -> Game:
        paper, scissors, rock = (25, 5, 50) if settings.biased else (1, 1, 1)
        wins = np.array([[0, 0, rock], [paper, 0, 0], [0, scissors, 0]])
        return _opposed("rock paper scissors", wins - wins.T)


class Shapley(MatrixEnv):
    """Rock, paper, scissors with no loss for losing, where fictitious play cycles for ever."""

    @classmethod
    def write(cls, settings: Settings) -> Game:
        return _symmetric("a b c", [[0, 0, 1], [1, 0, 0], [0, 1, 0]])


class Tricky(MatrixEnv):
    """A general-sum game whose only equilibrium is mixed (Bowling and Veloso, 2002)."""

    @classmethod
    def write(cls, settings: Settings) -> Game:
        return matrix_game(["ab", "ab"], [[[0, 3], [1, 2]], [[3, 2], [0, 1]]])


class PrisonersDilemma(MatrixEnv):
    """Defecting always pays more, and both would gain if neither did."""

    @classmethod
    def write(cls, settings: Settings) -> Game:
        return _symmetric("cooperate defect", [[3, 0], [5, 1]])


class Chicken(MatrixEnv):
    """Each wants the other to swerve. A shared signal earns more than any Nash equilibrium."""

    @classmethod
    def write(cls, settings: Settings) -> Game:
        return _symmetric("swerve dare", [[6, 2], [7, 0]])


class StagHunt(MatrixEnv):
    """The stag pays most if both hunt it, and the hare is safe."""

    @classmethod
    def write(cls, settings: Settings) -> Game:
        return _symmetric("stag hare", [[4, 0], [3, 3]])
