"""Discs that glide, bump into one another, and should cover as many landmarks."""

import math
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.kernels import inlined, kernel, pasted
from teamlens.core.streams import uniform, world_key

ACTIONS = ("wait", "left", "right", "down", "up")
WAIT, LEFT, RIGHT, DOWN, UP = range(len(ACTIONS))
RADIUS = 0.15
STEP_SECONDS, DAMPING, THRUST = 0.1, 0.25, 5.0
_CONTACT_FORCE, _CONTACT_MARGIN = 100.0, 1e-3
_OUT_OF_TOUCH = 2 * RADIUS + 50 * _CONTACT_MARGIN
"""From here on, the soft contact force is below 1e-22."""


class World(NamedTuple):
    """One lane's x and y by agent or landmark; or with a leading axis, those of all lanes."""

    places: Array
    velocities: Array
    forces: Array
    landmarks: Array


@pasted
def world_in(worlds: World, lane: int) -> World:
    return World(
        worlds.places[lane], worlds.velocities[lane], worlds.forces[lane], worlds.landmarks[lane]
    )


@inlined
def distance(first: Array, second: Array) -> float:
    return math.sqrt((first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2)


@inlined
def nearest(point: Array, others: Array, skipped: int) -> float:
    least = math.inf
    for index in range(len(others)):
        least = least if index == skipped else min(least, distance(point, others[index]))
    return least


@kernel
def start_games(worlds: World, lanes: Mask, keys: Array) -> None:
    for lane in range(len(lanes)):
        if lanes[lane]:
            world, stream = world_in(worlds, lane), world_key(keys[lane])
            for index in range(world.places.size):
                world.places.flat[index] = 2 * uniform(stream, 2 * index) - 1
                world.landmarks.flat[index] = 2 * uniform(stream, 2 * index + 1) - 1
                world.velocities.flat[index] = 0


@kernel
def play_games(worlds: World, actions: Array, local_ratio: float, batch: Batch) -> None:
    for lane in range(len(actions)):
        if batch.episode[lane] != NO_EPISODE:
            world = world_in(worlds, lane)
            _move(world, actions[lane])
            _pay(world, local_ratio, batch.rewards[lane], batch.events[lane])


@inlined
def _move(world: World, actions: Array) -> None:
    """Forces come from the old places, and the places move by the old velocities."""
    count = len(world.places)
    for agent in range(count):
        for axis in range(2):
            world.forces[agent, axis] = THRUST * _push(actions[agent], axis)
    for agent in range(count):
        for other in range(agent + 1, count):
            _repel(world, agent, other)
    for agent in range(count):
        velocity, force = world.velocities[agent], world.forces[agent]
        for axis in range(2):
            world.places[agent, axis] += velocity[axis] * STEP_SECONDS
            velocity[axis] = velocity[axis] * (1 - DAMPING) + force[axis] * STEP_SECONDS


@inlined
def _push(action: Array, axis: int) -> float:
    """An action is one choice, or an amount for each of the five."""
    less, more = LEFT + 2 * axis, RIGHT + 2 * axis
    if len(action) == 1:
        return 1.0 if action[0] == more else -1.0 if action[0] == less else 0.0
    return np.float64(action[more] - action[less])


@inlined
def _repel(world: World, agent: int, other: int) -> None:
    gap = distance(world.places[agent], world.places[other])
    if 0 < gap < _OUT_OF_TOUCH:
        overlap = np.logaddexp(0.0, (2 * RADIUS - gap) / _CONTACT_MARGIN) * _CONTACT_MARGIN
        for axis in range(2):
            away = (world.places[agent, axis] - world.places[other, axis]) / gap
            world.forces[agent, axis] += _CONTACT_FORCE * away * overlap
            world.forces[other, axis] -= _CONTACT_FORCE * away * overlap


@inlined
def _pay(world: World, local_ratio: float, rewards: Array, events: Array) -> None:
    uncovered = 0.0
    for landmark in range(len(world.landmarks)):
        uncovered += nearest(world.landmarks[landmark], world.places, -1)
    for agent in range(len(world.places)):
        for other in range(len(world.places)):
            touching = distance(world.places[agent], world.places[other]) < 2 * RADIUS
            events[agent, 0] += touching and other != agent
        rewards[agent] = -(1 - local_ratio) * uncovered - local_ratio * events[agent, 0]
