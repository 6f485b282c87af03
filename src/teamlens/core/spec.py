"""What an environment declares about itself. Plain data, saved with every run."""

from itertools import accumulate
from math import prod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import model_validator

from teamlens.core.layout import Layout
from teamlens.core.plain import PlainData

if TYPE_CHECKING:
    from gymnasium.spaces import Space


class Head(PlainData):
    """One discrete part of an action."""

    name: str
    choices: tuple[str, ...]


class Agent(PlainData):
    name: str
    team: str
    role: str
    observation_shape: tuple[int, ...]
    observation_bounds: tuple[float, float]
    heads: tuple[Head, ...]
    noop: tuple[int, ...] | None = None
    """The action that does nothing, one choice per head."""

    @property
    def observation_size(self) -> int:
        return prod(self.observation_shape)

    def observation_space(self) -> "Space[Any]":
        from gymnasium.spaces import Box

        return Box(*self.observation_bounds, self.observation_shape, np.float32)

    def action_space(self) -> "Space[Any]":
        from gymnasium.spaces import Discrete, MultiDiscrete

        sizes = [len(head.choices) for head in self.heads]
        return Discrete(sizes[0]) if len(sizes) == 1 else MultiDiscrete(sizes)


class Spec(PlainData):
    """Agents may differ in observation size and in choices per head. Batches pad to the most."""

    agents: tuple[Agent, ...]
    time_limit: int
    outcomes: tuple[str, ...]
    """The ways an episode can end. The first is that of reaching the time limit."""
    events: tuple[str, ...] = ()
    """What is counted per agent and step, such as kills."""
    features: tuple[str, ...] = ()
    """What `HasFeatures` measures. `x` and `y` are the agent's place, with y pointing up."""
    extent: tuple[float, float] | None = None
    """The field's width and height, in the unit of `x` and `y`."""
    layout: Layout | None = None

    @model_validator(mode="after")
    def _layout_fits(self) -> Self:
        # Kernels follow the layout without checking bounds.
        for rows in (self.layout.own, *self.layout.others) if self.layout else ():
            columns = (*(rows.position or ()), *(rows.heading or ()), *rows.values)
            columns += (rows.distance or ())[:1]
            if (
                not 0 <= rows.start <= rows.start + rows.count * rows.width <= self.observation_size
                or not all(0 <= column < rows.width for column in columns)
                or not set(rows.agents) <= set(self.names)
            ):
                raise ValueError(f"the layout's rows {rows.name!r} do not fit the observation")
        return self

    @property
    def names(self) -> list[str]:
        return [agent.name for agent in self.agents]

    @property
    def teams(self) -> dict[str, list[int]]:
        """The indices of each team's agents."""
        teams: dict[str, list[int]] = {}
        for index, agent in enumerate(self.agents):
            teams.setdefault(agent.team, []).append(index)
        return teams

    @property
    def observation_size(self) -> int:
        return max(agent.observation_size for agent in self.agents)

    @property
    def head_edges(self) -> tuple[int, ...]:
        """Head h owns `edges[h]:edges[h + 1]` of a seat's legal mask and probabilities."""
        heads = zip(*(agent.heads for agent in self.agents), strict=True)
        return (0, *accumulate(max(len(head.choices) for head in same) for same in heads))
