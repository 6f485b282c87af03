"""A user's matrix game, from payoff arrays or a Gambit file."""

import json
from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from teamlens.core.arrays import Array
from teamlens.core.game import Game, matrix_game, numbered_players
from teamlens.core.settings import Settings
from teamlens.envs.games.matrices import MatrixEnv
from teamlens.envs.games.nfg import LARGEST_PAYOFF, check_size, read_nfg


class MatrixSettings(Settings):
    payoffs: tuple[Any, ...] = Field(
        (((2.0, 0.0), (0.0, 1.0)), ((1.0, 0.0), (0.0, 2.0))),
        description="By player, and then by each player's action. As text, JSON.",
    )
    players: tuple[str, ...] = Field((), description="The players' names.")
    actions: tuple[tuple[str, ...], ...] = Field((), description="By player: their names.")
    title: str = Field("", description="The game's name.")

    @field_validator("payoffs", "players", "actions", mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        try:
            return json.loads(given) if isinstance(given, str) else given
        except RecursionError:
            raise ValueError("its brackets are nested too deeply") from None

    @field_validator("payoffs", mode="before")
    @classmethod
    def _from_arrays(cls, given: Any) -> Any:
        return given.tolist() if isinstance(given, np.ndarray) else given

    @model_validator(mode="after")
    def _is_a_game(self) -> Self:
        payoffs = _as_payoffs(self.payoffs)
        if self.players and len(self.players) != len(payoffs):
            raise ValueError(f"env.players must hold {len(payoffs)} names.")
        if self.actions and tuple(map(len, self.actions)) != payoffs.shape[1:]:
            raise ValueError(f"env.actions must hold {payoffs.shape[1:]} names, by player.")
        # As nested tuples of floats, which can be hashed and saved.
        self.__dict__["payoffs"] = _nested(payoffs.tolist())
        return self


class OwnMatrix(MatrixEnv):
    """Your own matrix game, as payoff arrays or a `.nfg` file. By default, battle of the sexes."""

    settings_type = MatrixSettings

    @classmethod
    def write(cls, settings: MatrixSettings) -> Game:
        payoffs = np.array(settings.payoffs)
        actions = [
            _distinct(names, [str(number) for number in range(1, size + 1)])
            for names, size in zip(
                settings.actions or [()] * len(payoffs), payoffs.shape[1:], strict=True
            )
        ]
        players = _distinct(settings.players, numbered_players(len(payoffs)))
        return matrix_game(actions, payoffs, players=players)


def matrix_settings(source: Any) -> dict[str, Any]:
    """A run keeps these, and no path."""
    is_file = isinstance(source, str | PathLike)
    return read_nfg(Path(fspath(source))) if is_file else {"payoffs": source}


def _as_payoffs(given: Any) -> Array:
    try:
        payoffs = np.array(given, float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("Payoffs must be numbers, in arrays of one shape.") from None
    if payoffs.ndim == 2:
        raise ValueError(
            "One matrix does not say what the other player earns. Give [A, B]: [A, A] for a "
            "common payoff, or [A, -A] for a zero-sum game."
        )
    if payoffs.ndim != len(payoffs) + 1:
        raise ValueError(
            "Payoffs go by player first, with one more axis for each player's action, as in "
            f"[A, B]. These have the shape {payoffs.shape}."
        )
    check_size(payoffs.shape[1:])
    if not (np.abs(payoffs) <= LARGEST_PAYOFF).all():
        raise ValueError(f"Payoffs must be finite, and within ±{LARGEST_PAYOFF:.0e}.")
    return payoffs


def _nested(values: list[Any]) -> tuple[Any, ...]:
    return tuple(map(_nested, values)) if isinstance(values[0], list) else tuple(values)


def _distinct(names: Sequence[str], otherwise: Sequence[str]) -> Sequence[str]:
    """Gambit allows names that are blank or alike."""
    tidy = [" ".join(name.split()) for name in names]
    return tidy if len(set(tidy) - {""}) == len(otherwise) else otherwise
