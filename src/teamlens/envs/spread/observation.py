"""What an agent sees, and what `explain` may read off a game."""

from teamlens.core.arrays import Array, Mask
from teamlens.core.kernels import kernel
from teamlens.core.layout import Layout, Rows
from teamlens.envs.spread.rules import World, nearest, world_in

FEATURES = ("x", "y", "spacing", "nearest_landmark", "worst_covered")
FIELD = 3.0
"""The side of the square that plots and replays show. Games start in the middle 2 of it."""


def observation_size(count: int) -> int:
    """Velocity, place, landmarks, other agents, and their speech, which here is always zero."""
    return 4 + 2 * count + 4 * (count - 1)


def observation_layout(names: list[str]) -> Layout:
    count = len(names)
    landmarks = Rows(name="landmarks", start=4, width=2, count=count, position=(0, 1))
    others = {"name": "agents", "start": 4 + 2 * count, "count": count - 1, "agents": tuple(names)}
    return Layout(
        own=Rows(name="own", start=0, width=4, values=(0, 1)),
        others=(landmarks, landmarks.model_copy(update=others))[: 1 + (count > 1)],
    )


@kernel
def observe_games(worlds: World, seats: Mask, observations: Array) -> None:
    count = seats.shape[1]
    for lane in range(len(seats)):
        world = world_in(worlds, lane)
        for agent in range(count):
            if not seats[lane, agent]:
                continue
            seen = observations[lane, agent]
            for axis in range(2):
                here = world.places[agent, axis]
                seen[axis], seen[2 + axis] = world.velocities[agent, axis], here
                for index in range(count):
                    seen[4 + 2 * index + axis] = world.landmarks[index, axis] - here
                for index in range(count - 1):
                    other = index + (index >= agent)
                    seen[4 + 2 * (count + index) + axis] = world.places[other, axis] - here


@kernel
def measure_games(worlds: World, features: Array) -> None:
    for lane in range(len(features)):
        world, worst = world_in(worlds, lane), 0.0
        for landmark in range(len(world.landmarks)):
            worst = max(worst, nearest(world.landmarks[landmark], world.places, -1))
        for agent in range(len(world.places)):
            place, measured = world.places[agent], features[lane, agent]
            measured[0], measured[1] = place[0] + FIELD / 2, place[1] + FIELD / 2
            measured[2] = min(nearest(place, world.places, agent), FIELD)
            measured[3], measured[4] = nearest(place, world.landmarks, -1), worst
