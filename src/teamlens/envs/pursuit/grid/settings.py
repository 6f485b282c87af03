"""The settings of `pursuit`, and the sizes that follow from them."""

from collections.abc import Collection
from functools import cached_property
from os import PathLike, fspath
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from teamlens.core.arrays import Array
from teamlens.envs.pursuit.game import GameSettings
from teamlens.envs.pursuit.grid import drawings
from teamlens.envs.pursuit.grid.drawings import ASSASSIN, EXIT, GROUND, WALL

_STEPS_PER_SIDE = 4
_GENERATOR_KEYS = ("size", "density", "style", "maps", "map_seed")


class PursuitSettings(GameSettings):
    size: int = Field(16, ge=3, le=1024, description="The side of a generated map.")
    density: float = Field(
        0.3, ge=0, le=0.6, description="The most of a generated map that is blocked."
    )
    style: Literal["mixed", "scatter", "walls", "rooms", "maze"] = Field(
        "mixed", description="Of generated maps. `mixed` has both walls and scattered obstacles."
    )
    maps: int = Field(
        256, ge=1, le=2**16, description="Maps that training draws on. Each test has a fresh one."
    )
    map_seed: int | None = Field(
        None,
        ge=0,
        le=2**32 - 1,
        description="Always play on the one generated map with this number.",
    )
    map: str | None = Field(
        None, description="Always play on this Moving AI .map file or text drawing."
    )
    exit_size: int = Field(
        2,
        ge=0,
        le=1024,
        description="The side of the escape zone at the top right, unless a drawing marks one. "
        "0 for none.",
    )
    moves: Literal["turns", "simultaneous"] = Field(
        "turns", description="The Samurai answers the Assassins' moves, or all move at once."
    )
    sight: int = Field(
        4, ge=1, le=200, description="How far Assassins see, and the Samurai notices them."
    )
    tracking: bool = Field(
        True,
        description="Out of sight, Assassins still know the way to the Samurai and where their "
        "teammates are. If not, they know only the Samurai's quadrant.",
    )
    panic: int = Field(
        2, ge=0, le=200, description="The Samurai may sprint if an Assassin is this close."
    )
    repulsion: float = Field(
        4.0, ge=0, le=1000, description="The strength of an Assassin in the Samurai's field."
    )
    max_cycles: int | None = Field(
        None, ge=1, le=10**6, description="The time limit, in rounds. `auto`: 4 × (width + height)."
    )

    @classmethod
    def displaced_by(cls, keys: Collection[str]) -> Collection[str]:
        if "map" in keys:
            return _GENERATOR_KEYS
        return ["map"] * any(key in keys for key in _GENERATOR_KEYS)

    @field_validator("map", mode="before")
    @classmethod
    def _as_drawing(cls, given: Any) -> Any:
        """A run so keeps the map itself, and no path."""
        is_text = isinstance(given, str | PathLike)
        return drawings.tidy_drawing(fspath(given)) if is_text else given

    @model_validator(mode="after")
    def _all_fit(self) -> Self:
        for key in _GENERATOR_KEYS if self.map else ():
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"Give env.map or env.{key}, which generates maps, not both.")
        if self.assassins >= self.open_cells:
            raise ValueError(
                f"{self.assassins:,} Assassins and a Samurai do not fit on a map with "
                f"{self.open_cells:,} open cells."
            )
        if 0 < (marked := self.marked(ASSASSIN)) < self.assassins:
            raise ValueError(
                f"The map marks starts for {marked} Assassins, and env.assassins is "
                f"{self.assassins}."
            )
        exits = self.marked(EXIT) or self.exit_size**2
        if exits + self.marked(ASSASSIN) >= self.open_cells:
            raise ValueError(
                f"An escape zone of {exits:,} cells leaves the Samurai nowhere to start. Lower "
                "env.exit_size, or draw more ground."
            )
        return self

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return (self.map.count("\n"), self.map.index("\n")) if self.map else (self.size, self.size)

    @property
    def has_one_map(self) -> bool:
        return self.map is not None or self.map_seed is not None

    @property
    def most_blocked(self) -> int:
        return int(self.density * self.size**2)

    @property
    def open_cells(self) -> int:
        """On generated maps, the fewest."""
        height, width = self.shape
        return height * width - (self.marked(WALL) if self.map else self.most_blocked)

    @property
    def rounds(self) -> int:
        return self.max_cycles or _STEPS_PER_SIDE * sum(self.shape)

    @property
    def samurai_has_turns(self) -> bool:
        return self.samurai == "learner" and self.moves == "turns"

    def marked(self, sign: str) -> int:
        return self.map.count(sign) if self.map else 0

    @cached_property
    def signs(self) -> Array:
        """Of a drawn map. Without an exit of its own, it gets the ground nearest the top right."""
        assert self.map
        signs = drawings.signs_of(self.map).copy()
        if not self.marked(EXIT):
            rows, columns = np.nonzero(signs == GROUND)
            nearest = np.argsort(np.hypot(rows, signs.shape[1] - 1 - columns), kind="stable")
            zone = nearest[: self.exit_size**2]
            signs[rows[zone], columns[zone]] = EXIT
        return signs
