"""Boutilier's coordination game (1999)."""

from collections.abc import Iterator

from pydantic import Field

from teamlens.core.game import Game, numbered_players
from teamlens.core.settings import Settings
from teamlens.envs.games.env import GameEnv
from teamlens.envs.games.writing import Result, State, stochastic_game

START, RISKY, SAFE, MATCHED, MISMATCHED, SETTLED = range(6)
_PAYOFFS = {MATCHED: 10, MISMATCHED: -10, SETTLED: 5}


class BoutilierSettings(Settings):
    time_limit: int = Field(30, ge=1, le=10**6, description="Steps in an episode; a lap takes 3.")


class Boutilier(GameEnv):
    """One agent picks a safe 5, or a gamble on both choosing alike: 10 if they do, else −10."""

    settings_type = BoutilierSettings
    default_steps = 20_000

    @classmethod
    def write(cls, settings: BoutilierSettings) -> Game:
        start: dict[State, float] = {(START,): 1.0}
        return stochastic_game(numbered_players(2), ("a", "b"), start, _step, 0.9, ("timeout",))


def _step(state: State, actions: tuple[int, ...]) -> Iterator[Result]:
    successors = {
        START: SAFE if actions[0] else RISKY,
        RISKY: MATCHED if actions[0] == actions[1] else MISMATCHED,
        SAFE: SETTLED,
    }
    yield Result(1, (successors.get(state[0], START),), (_PAYOFFS.get(state[0], 0),) * 2)
