"""What both pursuit worlds share: the cast, the outcomes, the rewards and what is reported."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from teamlens.core.batch import Batch
from teamlens.core.fields import Head
from teamlens.core.kernels import inlined
from teamlens.core.measures import Heatmap, Measure
from teamlens.core.settings import Settings
from teamlens.core.spec import Agent, Spec

OUTCOMES = ("timeout", "capture", "escape")
GOES_ON, CAPTURE, ESCAPE = range(len(OUTCOMES))
EVENTS = ("capture", "collision", "crowding", "flanking", "approach", "move")
CAPTOR, COLLISION, CROWDING, FLANKING, APPROACH, MOVE = range(len(EVENTS))
REACH = 3
"""An Assassin this close closes the Samurai's ways that lead towards it."""

# Random play almost never captures. Without the hint, a network often learns only to stand still.
DEEP_DEFAULTS = {"standardise": False, "gamma": 0.97, "team_spirit": 0.5, "hint": 0.004}
HEATMAPS = (
    Heatmap(name="Samurai's place", x="samurai_x", y="samurai_y"),
    Heatmap(name="captures", x="samurai_x", y="samurai_y", event="capture"),
)


class GameSettings(Settings):
    assassins: int = Field(3, ge=1, le=10_000, description="How many hunt the Samurai.")
    samurai: Literal["field", "learner"] = Field(
        "field",
        description="The Samurai follows its potential `field` as part of the world, or is an "
        "agent that a `learner` trains by self-play.",
    )
    stamina: int = Field(
        10, ge=0, le=1000, description="The most panic sprints that a Samurai has in an episode."
    )
    least_stamina: int = Field(
        0, ge=0, le=1000, description="Each episode draws its stamina evenly from here to the most."
    )
    capture_reward: float = Field(
        1.0,
        ge=0,
        le=1e6,
        description="Paid to the captor. A learning Samurai loses it, or wins it by escaping.",
    )
    step_cost: float = Field(0.001, ge=0, le=1e6, description="What each step costs an Assassin.")
    crowding_penalty: float = Field(
        0.001, ge=0, le=1e6, description="Per step, for each teammate next to an Assassin."
    )
    collision_penalty: float = Field(
        0.005, ge=0, le=1e6, description="For a move that a wall or a teammate stops."
    )

    @model_validator(mode="after")
    def _stamina_has_a_range(self) -> Self:
        if self.least_stamina > self.stamina:
            raise ValueError("env.least_stamina cannot be more than env.stamina.")
        return self


class Pay(NamedTuple):
    capture: float
    step: float
    crowding: float
    collision: float


def pay_from(settings: GameSettings) -> Pay:
    terms = ("capture_reward", "step_cost", "crowding_penalty", "collision_penalty")
    return Pay(*(float(getattr(settings, term)) for term in terms))


def shared_spec(assassins: int, **own: Any) -> Spec:
    # Rounds are counted in moves, since a learning Samurai's turn is a step of its own.
    rounds: dict[str, Any] = {"count": "move", "scale": 1 / assassins}
    measures = (
        Measure(name="capture rate", meaning="The share of episodes won.", count="capture"),
        Measure(name="capture time", meaning="Rounds to a capture.", when="capture", **rounds),
        Measure(
            name="survival time",
            meaning="Rounds that the Samurai stays in the field, however the episode ends.",
            **rounds,
        ),
        Measure(
            name="coordination efficiency",
            meaning="The share of the Assassins' moves after which one closes a way of the "
            "Samurai's that no teammate closes.",
            count="flanking",
            per="move",
        ),
        Measure(
            name="collisions", meaning="Moves stopped by a wall or a teammate.", count="collision"
        ),
    )
    return Spec(
        outcomes=OUTCOMES,
        events=EVENTS,
        hint="approach",
        measures=measures,
        heatmaps=HEATMAPS,
        **own,
    )


def cast(
    settings: GameSettings, walks: tuple[Head, ...], runs: tuple[Head, ...], size: int
) -> tuple[Agent, ...]:
    """The Assassins with their heads, then the Samurai with its own, if it is an agent."""
    seats = [(f"assassin_{n}", "assassins", "assassin", walks) for n in range(settings.assassins)]
    seats += [("samurai", "samurai", "samurai", runs)] * (settings.samurai == "learner")
    return tuple(
        Agent(
            name=name,
            team=team,
            role=role,
            observation_shape=(size,),
            heads=heads,
            noop=(0,) * len(heads),
        )
        for name, team, role, heads in seats
    )


@inlined
def settle_round(batch: Batch, lane: int, assassins: int, outcome: int, pay: Pay) -> None:
    """Turn the events so far and the outcome into rewards, and end the episode if it is over."""
    captors = 0
    for agent in range(assassins if outcome == CAPTURE else 0):
        captors += batch.events[lane, agent, CAPTOR]
    prize = pay.capture / max(captors, 1)
    for agent in range(assassins):
        events = batch.events[lane, agent]
        penalties = pay.crowding * events[CROWDING] + pay.collision * events[COLLISION]
        events[MOVE] = batch.acting[lane, agent]
        cost = pay.step * events[MOVE] + penalties
        batch.rewards[lane, agent] = prize * events[CAPTOR] - cost
    if outcome == GOES_ON:
        return
    batch.outcome[lane] = outcome
    for agent in range(batch.terminated.shape[1]):
        batch.terminated[lane, agent] = True
        if agent == assassins:
            batch.rewards[lane, agent] = pay.capture if outcome == ESCAPE else -pay.capture
