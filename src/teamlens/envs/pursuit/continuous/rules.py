"""The rules of `pursuit-continuous`. Lengths are in the grid's cells, and y points up."""

import math
from typing import NamedTuple, TypeAlias

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.kernels import inlined, kernel, pasted
from teamlens.core.streams import Key, uniform, world_key
from teamlens.envs.pursuit.game import (
    APPROACH,
    CAPTOR,
    CAPTURE,
    COLLISION,
    CROWDING,
    ESCAPE,
    FLANKING,
    GOES_ON,
    REACH,
    Pay,
    settle_round,
)

Vector: TypeAlias = tuple[float, float]

BODY, EXIT_RADIUS = 0.35, 2.0
"""The radius of a body, and of the escape zone around the top right corner."""
SPEED, SPRINT = 0.5, 2.0
"""The length of a step, and what a sprint multiplies it by."""
CAPTURE_GAP, CROWDING_GAP, START_GAP = 2 * BODY, 1.5, 3.0
LEAST_RADIUS, MOST_RADIUS, PASSAGE = 0.6, 1.6, 3 * BODY
"""Obstacles keep PASSAGE from each other and from the edge, so all ground is connected."""
_HEADINGS, _TRIES, _HEAD_START = 24, 200, 0.7
_COS, _SIN = math.cos(2 * math.pi / _HEADINGS), math.sin(2 * math.pi / _HEADINGS)
_OBSTACLE_AVERSION = 0.05
_APART = math.cos(math.radians(60))
"""An Assassin within REACH flanks if no other lies within this angle, seen from the Samurai."""


class Rules(NamedTuple):
    size: float
    samurai_acts: bool
    sight: float
    panic: float
    repulsion: float
    least_stamina: int
    most_stamina: int
    pay: Pay


class World(NamedTuple):
    """One lane's; or with a leading axis, those of all lanes."""

    places: Array
    """The Assassins', then the Samurai's."""
    previous: Array
    obstacles: Array
    """x, y and radius. One that found no room has the radius 0."""
    stamina: Array


@pasted
def world_in(worlds: World, lane: int) -> World:
    return World(
        worlds.places[lane], worlds.previous[lane], worlds.obstacles[lane], worlds.stamina[lane]
    )


@inlined
def norm(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inlined
def gap(one: Array, other: Array) -> float:
    return norm(one[0] - other[0], one[1] - other[1])


@inlined
def to_exit(rules: Rules, x: float, y: float) -> float:
    return norm(rules.size - x, rules.size - y) - EXIT_RADIUS


@inlined
def clearance(world: World, x: float, y: float) -> float:
    """From a point to the nearest obstacle's edge."""
    least = math.inf
    for obstacle in world.obstacles:
        if obstacle[2] > 0:
            least = min(least, norm(x - obstacle[0], y - obstacle[1]) - obstacle[2])
    return least


@inlined
def nearest_assassin(world: World) -> int:
    nearest, samurai = 0, world.places[-1]
    for index in range(len(world.places) - 1):
        if gap(world.places[index], samurai) < gap(world.places[nearest], samurai):
            nearest = index
    return nearest


@kernel
def start_games(worlds: World, rules: Rules, lanes: Mask, keys: Array) -> None:
    for lane in range(len(lanes)):
        if lanes[lane]:
            world, key = world_in(worlds, lane), world_key(keys[lane])
            choices = rules.most_stamina - rules.least_stamina + 1
            world.stamina[0] = rules.least_stamina + int(uniform(key, 0) * choices)
            _take_places(world, rules, key, _scatter_obstacles(world, rules, key))


@inlined
def _scatter_obstacles(world: World, rules: Rules, key: Key) -> int:
    """Returns the draws used so far."""
    draws = 1
    for obstacle in world.obstacles:
        obstacle[2] = 0
    for obstacle in world.obstacles:
        for _ in range(_TRIES):
            radius = LEAST_RADIUS + (MOST_RADIUS - LEAST_RADIUS) * uniform(key, draws)
            margin = radius + PASSAGE
            x = margin + (rules.size - 2 * margin) * uniform(key, draws + 1)
            y = margin + (rules.size - 2 * margin) * uniform(key, draws + 2)
            draws += 3
            if clearance(world, x, y) > margin and to_exit(rules, x, y) > radius:
                obstacle[0], obstacle[1], obstacle[2] = x, y, radius
                break
    return draws


@inlined
def _take_places(world: World, rules: Rules, key: Key, draws: int) -> None:
    """The Samurai first. Ground that suits each is always left along the field's edge."""
    samurai = len(world.places) - 1
    for body in range(samurai, -1, -1):
        place, is_allowed = world.places[body], False
        while not is_allowed:
            for axis in range(2):
                place[axis] = BODY + (rules.size - 2 * BODY) * uniform(key, draws + axis)
                world.previous[body, axis] = place[axis]
            draws += 2
            is_allowed = clearance(world, place[0], place[1]) > BODY and (
                to_exit(rules, place[0], place[1]) > _HEAD_START * rules.size - EXIT_RADIUS
                if body == samurai
                else gap(place, world.places[samurai]) > START_GAP
            )


@kernel
def play_games(worlds: World, rules: Rules, actions: Array, batch: Batch) -> None:
    """All move at once."""
    for lane in range(len(actions)):
        if batch.episode[lane] == NO_EPISODE:
            continue
        world, events = world_in(worlds, lane), batch.events[lane]
        samurai = len(world.places) - 1
        if rules.samurai_acts:
            run = float(actions[lane, samurai, 0]), float(actions[lane, samurai, 1])
        else:
            run = follow_field(world, rules)
        top_speed = SPRINT if may_sprint(world, rules) else 1.0
        world.stamina[0] -= top_speed > 1 and norm(run[0], run[1]) > 1 + 1e-6
        for index in range(samurai):
            push = float(actions[lane, index, 0]), float(actions[lane, index, 1])
            events[index, COLLISION] = _move(world, rules, index, push, 1.0)
            before = gap(world.previous[index], world.places[-1])
            events[index, APPROACH] = (
                gap(world.places[index], world.places[-1]) < before - SPEED / 2
            )
        _move(world, rules, samurai, run, top_speed)
        _note_bumps(world, events)
        outcome = CAPTURE if _is_caught(world, events) else GOES_ON
        if outcome == GOES_ON and to_exit(rules, world.places[-1, 0], world.places[-1, 1]) <= 0:
            outcome = ESCAPE
        _note_formation(world, events)
        settle_round(batch, lane, samurai, outcome, rules.pay)


@inlined
def _move(world: World, rules: Rules, body: int, push: Vector, top_speed: float) -> bool:
    """True if an obstacle or the edge took away more than half of the move."""
    place, speed = world.places[body], norm(push[0], push[1])
    scale = SPEED * min(1.0, top_speed / speed) if speed > 0 else 0.0
    world.previous[body, 0], world.previous[body, 1] = place[0], place[1]
    place[0], place[1] = _slide(world, rules, place, scale * push[0], scale * push[1])
    return gap(place, world.previous[body]) < 0.5 * scale * speed


@inlined
def _slide(world: World, rules: Rules, start: Array, across: float, up: float) -> Vector:
    """Where a move ends. An obstacle takes away the part of it that would lead inside."""
    for obstacle in world.obstacles:
        x, y, least = start[0] - obstacle[0], start[1] - obstacle[1], obstacle[2] + BODY
        if obstacle[2] > 0 and norm(x + across, y + up) < least:
            distance = norm(x, y)
            excess = least - distance - (x * across + y * up) / distance
            across, up = across + excess * x / distance, up + excess * y / distance
    x = min(max(start[0] + across, BODY), rules.size - BODY)
    y = min(max(start[1] + up, BODY), rules.size - BODY)
    return (x, y) if clearance(world, x, y) > BODY - 1e-9 else (start[0], start[1])


@inlined
def _note_bumps(world: World, events: Array) -> None:
    """Teammates may overlap, but each pair that runs into one another counts as a collision."""
    for one in range(len(world.places) - 1):
        for other in range(one):
            is_touching = gap(world.places[one], world.places[other]) < 2 * BODY
            if is_touching and gap(world.previous[one], world.previous[other]) >= 2 * BODY:
                events[one, COLLISION] = events[other, COLLISION] = 1


@inlined
def _is_caught(world: World, events: Array) -> bool:
    """At any moment of the step, so that nobody runs through an Assassin."""
    is_caught, before, after = False, world.previous, world.places
    for index in range(len(after) - 1):
        x, y = before[index, 0] - before[-1, 0], before[index, 1] - before[-1, 1]
        dx, dy = after[index, 0] - after[-1, 0] - x, after[index, 1] - after[-1, 1] - y
        moment = min(max(-(x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
        if norm(x + moment * dx, y + moment * dy) < CAPTURE_GAP:
            events[index, CAPTOR], is_caught = 1, True
    return is_caught


@inlined
def _note_formation(world: World, events: Array) -> None:
    places, samurai = world.places, world.places[-1]
    for one in range(len(places) - 1):
        reach, is_apart = gap(places[one], samurai), True
        for other in range(len(places) - 1):
            if other == one:
                continue
            events[one, CROWDING] += gap(places[one], places[other]) < CROWDING_GAP
            if max(reach, gap(places[other], samurai)) <= REACH:
                along = (places[one, 0] - samurai[0]) * (places[other, 0] - samurai[0])
                along += (places[one, 1] - samurai[1]) * (places[other, 1] - samurai[1])
                is_apart &= along < _APART * reach * gap(places[other], samurai)
        events[one, FLANKING] = is_apart and reach <= REACH


@inlined
def may_sprint(world: World, rules: Rules) -> bool:
    distance = gap(world.places[nearest_assassin(world)], world.places[-1])
    return world.stamina[0] > 0 and distance <= min(rules.panic, rules.sight)


@inlined
def follow_field(world: World, rules: Rules) -> Vector:
    """The run that ends at the lowest potential. It never stands still, and so slides round an
    obstacle that lies straight ahead."""
    here, best, lowest = world.places[-1], (0.0, 0.0), math.inf
    for sprints in range(2 if may_sprint(world, rules) else 1):
        speed, x, y = SPRINT if sprints else 1.0, 1.0, 0.0
        for _ in range(_HEADINGS):
            end = _slide(world, rules, here, SPEED * speed * x, SPEED * speed * y)
            potential = _potential(world, rules, end[0], end[1])
            if potential < lowest and norm(end[0] - here[0], end[1] - here[1]) > SPEED / 4:
                best, lowest = (speed * x, speed * y), potential
            x, y = _COS * x - _SIN * y, _SIN * x + _COS * y
    return best


@inlined
def _potential(world: World, rules: Rules, x: float, y: float) -> float:
    potential = to_exit(rules, x, y) + _OBSTACLE_AVERSION * max(0.0, 1 - clearance(world, x, y))
    for index in range(len(world.places) - 1):
        if gap(world.places[index], world.places[-1]) <= rules.sight:
            room = norm(x - world.places[index, 0], y - world.places[index, 1]) - CAPTURE_GAP
            potential += rules.repulsion / max(room, 0.01) ** 2
    return potential
