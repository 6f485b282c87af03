"""The rules of `pursuit-continuous`."""

import math

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.kernels import inlined, kernel
from teamlens.core.streams import Key, uniform, world_key
from teamlens.envs.pursuit.continuous.samurai import follow_field, may_sprint
from teamlens.envs.pursuit.continuous.world import (
    BODY,
    CAPTURE_GAP,
    EXIT_RADIUS,
    SPEED,
    SPRINT,
    Rules,
    Vector,
    World,
    clearance,
    gap,
    norm,
    slide,
    to_exit,
    world_in,
)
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
    settle_round,
)

CROWDING_GAP, START_GAP = 1.5, 3.0
LEAST_RADIUS, MOST_RADIUS, PASSAGE = 0.6, 1.6, 3 * BODY
"""Obstacles keep PASSAGE from each other and from the edge, so all ground is connected."""
_TRIES, _HEAD_START = 200, 0.7
_APART = math.cos(math.radians(60))
"""An Assassin within REACH flanks if no other lies within this angle, seen from the Samurai."""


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
    place[0], place[1] = slide(world, rules, place, scale * push[0], scale * push[1])
    return gap(place, world.previous[body]) < 0.5 * scale * speed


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
