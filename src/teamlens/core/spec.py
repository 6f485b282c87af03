"""What an environment declares about itself. Plain data, saved with every run."""

from itertools import accumulate
from math import prod
from typing import Self

import numpy as np
from pydantic import model_validator

from teamlens.core.arrays import Array, Mask
from teamlens.core.fields import Field, Head, Limits
from teamlens.core.game import Stakes
from teamlens.core.layout import Layout
from teamlens.core.measures import Heatmap, Measure
from teamlens.core.plain import PlainData
from teamlens.core.views import View


class Agent(PlainData):
    name: str
    team: str
    role: str
    observation_shape: tuple[int, ...]
    """Of the numbers that it observes."""
    observation_bounds: Limits = (None, None)
    image_shape: tuple[int, int, int] = (0, 0, 0)
    """The channels, height and width of the image that it observes."""
    heads: tuple[Head, ...]
    noop: tuple[float, ...] | None = None
    """The action that does nothing: a choice or an amount for each head."""
    observed_as: tuple[Field, ...] = ()
    acts_as: tuple[Field, ...] = ()
    """The forms that code outside sees, where they do not follow from the shapes and heads."""
    views: tuple[View, ...] = ()
    """Discrete states for tabular learners. The first is their default."""

    @model_validator(mode="after")
    def _views_fit(self) -> Self:
        for view in self.views:
            if view.reach > self.observation_size:
                raise ValueError(f"the view {view.name!r} reads past the observation")
        return self

    @property
    def observation_size(self) -> int:
        return prod(self.observation_shape)

    @property
    def observation_fields(self) -> tuple[Field, ...]:
        channels, height, width = self.image_shape
        numbers = Field(
            kind="numbers", shape=self.observation_shape, limits=self.observation_bounds
        )
        image = Field(
            kind="image",
            shape=(height, width, channels),
            dtype="uint8",
            limits=(0, 255),
            channel_axis=2,
        )
        if channels and self.observation_size:
            both = (each.model_copy(update={"path": (each.kind,)}) for each in (image, numbers))
            return self.observed_as or tuple(both)
        return self.observed_as or (image if channels else numbers,)

    @property
    def action_fields(self) -> tuple[Field, ...]:
        if self.acts_as:
            return self.acts_as
        if len({head.limits is None for head in self.heads}) == 1:
            return (_action_field(self.heads),)
        return tuple(
            _action_field((head,)).model_copy(update={"path": (head.name,), "at": index})
            for index, head in enumerate(self.heads)
        )


def _action_field(heads: tuple[Head, ...]) -> Field:
    if heads[0].limits:
        return Field(kind="numbers", shape=(len(heads),))
    return Field(
        kind="choices",
        shape=(len(heads),) if len(heads) > 1 else (),
        dtype="int64",
        sizes=tuple(len(head.choices) for head in heads),
        starts=(0,) * len(heads),
    )


class History(PlainData):
    """A world that replays a record. Both are in seconds since 1970."""

    cutoffs: tuple[float, ...]
    """One policy is trained for each, on nothing later."""
    starts: tuple[float, ...]
    """Of the test episodes, of which there are no others."""


class Spec(PlainData):
    """Agents may differ in observation size and in choices per head, and batches pad to the most.
    All have the same number of heads."""

    agents: tuple[Agent, ...]
    time_limit: int
    outcomes: tuple[str, ...] = ("timeout", "ended")
    """The ways an episode can end. The first is that of reaching the time limit."""
    events: tuple[str, ...] = ()
    """What is counted per agent and step, such as kills."""
    hint: str | None = None
    """An event that tends to lead to reward, where that is too rare to find by chance."""
    features: tuple[str, ...] = ()
    """What `HasFeatures` measures. `x` and `y` are the agent's place, with y pointing up."""
    extent: tuple[float, float] | None = None
    """The field's width and height, in the unit of `x` and `y`."""
    is_grid: bool = False
    """Places are the centres of cells of side 1."""
    measures: tuple[Measure, ...] = ()
    heatmaps: tuple[Heatmap, ...] = ()
    layout: Layout | None = None
    state_size: int = 0
    """The numbers in the global state that a batch carries for centralised learners."""
    messages: int = 0
    """The symbols among which each agent's last head chooses. Observations end in one row per
    agent, with what that teammate last said as a one-hot."""
    takes_turns: bool = False
    integer_names: bool = False
    """The environment knows its agents by the numbers that their names spell."""
    open_seats: bool = False
    """Agents come under names of their own, and each takes a free seat of its role."""
    expected_steps: int | None = None
    """A length that few episodes will pass, where the time limit says little about it."""
    most_lanes: int = 2**16
    """More copies than this, unless a user asks for them, would be too large or too slow."""
    step_cost: float = 0.0
    """Roughly, the seconds that one step of one lane takes. 0 for a compiled environment."""
    is_bound: bool = False
    """The environment is a `BoundEnv`."""
    stakes: Stakes | None = None
    """None where only the teams are known."""
    payoffs: tuple[float, ...] = ()
    """Of a matrix game: the mean reward by agent and joint action, for learners that know it."""
    graph: tuple[tuple[int, int], ...] = ()
    """The pairs of agents whose actions bear on each other."""
    history: History | None = None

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
    def periods(self) -> int:
        """The policies that one seed trains."""
        return len(self.history.cutoffs) if self.history else 1

    @property
    def sizes(self) -> tuple[int, ...]:
        """By agent: the choices of its first head."""
        return tuple(len(agent.heads[0].choices) for agent in self.agents)

    @property
    def observation_size(self) -> int:
        return max(agent.observation_size for agent in self.agents)

    @property
    def image_shape(self) -> tuple[int, ...]:
        return tuple(map(max, zip(*(agent.image_shape for agent in self.agents), strict=True)))

    @property
    def likely_steps(self) -> int:
        """An episode's length, for planning time and memory."""
        return min(self.time_limit, self.expected_steps or self.time_limit)

    @property
    def spans(self) -> Array:
        """By agent and head: the `span`."""
        return np.array([[head.span for head in agent.heads] for agent in self.agents], np.float32)

    @property
    def limits(self) -> Array:
        """The lows and the highs, each by agent and head. Infinite where there is none."""
        given = [[head.limits or (None, None) for head in agent.heads] for agent in self.agents]
        sides = np.moveaxis(np.array(given, float), -1, 0)
        return np.where(np.isnan(sides), [[[-np.inf]], [[np.inf]]], sides)

    @property
    def is_amount(self) -> Mask:
        """By agent and head."""
        return np.array([[bool(head.limits) for head in agent.heads] for agent in self.agents])

    @property
    def possible(self) -> Mask:
        """By agent: the columns of a legal mask that are not padding."""
        edges = self.head_edges
        possible = np.zeros((len(self.agents), edges[-1]), bool)
        for own, agent in zip(possible, self.agents, strict=True):
            for start, head in zip(edges, agent.heads, strict=False):
                own[start : start + len(head.choices)] = True
        return possible

    @property
    def head_edges(self) -> tuple[int, ...]:
        """Head h owns `edges[h]:edges[h + 1]` of a seat's legal mask and probabilities."""
        heads = zip(*(agent.heads for agent in self.agents), strict=True)
        return (0, *accumulate(max(len(head.choices) for head in same) for same in heads))
