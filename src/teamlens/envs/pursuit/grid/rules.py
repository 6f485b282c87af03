"""The rules of `pursuit`."""

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.kernels import inlined, kernel
from teamlens.core.streams import Key, branch, uniform, world_key
from teamlens.envs.pursuit.game import (
    CAPTOR,
    CAPTURE,
    COLLISION,
    CROWDING,
    ENGAGED,
    ESCAPE,
    FLANKING,
    GOES_ON,
    settle_round,
)
from teamlens.envs.pursuit.grid.atlas import (
    ASSASSIN_START,
    EVERY_WAY,
    FAR,
    SAMURAI_START,
    STAY,
    Atlas,
    count_ways,
    length,
    outward,
)
from teamlens.envs.pursuit.grid.samurai import follow_field, may_sprint, moves_of
from teamlens.envs.pursuit.grid.world import (
    NOBODY,
    Rules,
    Scratch,
    World,
    Worlds,
    offset,
    routes_to,
    world_in,
)

REACH = 3
"""An Assassin this close is engaged, and closes the Samurai's ways that lead towards it."""


@kernel
def start_games(
    worlds: Worlds, atlas: Atlas, rules: Rules, scratch: Scratch, lanes: Mask, batch: Batch
) -> None:
    for lane in range(len(lanes)):
        if lanes[lane]:
            world = world_in(worlds, lane)
            _take_places(world, atlas, rules, scratch, branch(world_key(batch.key[lane]), 0))
            _survey(world, atlas, rules, scratch)
            _give_turn(world, rules, batch, lane, False)


@kernel
def draw_lots(lots: Array, batch: Batch) -> None:
    for lane in range(len(lots)):
        key = branch(world_key(batch.key[lane]), 1 + batch.tick[lane])
        for index in range(lots.shape[1]):
            lots[lane, index] = branch(key, index) >> np.uint64(1)


@kernel
def play_games(
    worlds: Worlds, atlas: Atlas, rules: Rules, scratch: Scratch, actions: Array, batch: Batch
) -> None:
    for lane in range(len(actions)):
        if batch.episode[lane] == NO_EPISODE:
            continue
        world, events = world_in(worlds, lane), batch.events[lane]
        outcome = play_step(world, atlas, rules, scratch, actions[lane], events)
        _survey(world, atlas, rules, scratch)
        if not world.status.samurai_to_move:
            _note_formation(world, events)
        settle_round(batch, lane, len(world.assassins), outcome, rules.pay)
        _give_turn(world, rules, batch, lane, not world.status.samurai_to_move)


@inlined
def play_step(
    world: World, atlas: Atlas, rules: Rules, scratch: Scratch, actions: Array, events: Array
) -> int:
    """A round; or half of one, where a learning Samurai has turns of its own."""
    if rules.in_turns and not world.status.samurai_to_move:
        _move_assassins(world, atlas, scratch, actions, events)
        if _is_caught(world, NOBODY, events):
            return CAPTURE
        if rules.samurai_acts:
            return GOES_ON
    if rules.samurai_acts:
        first, second = moves_of(actions[len(world.assassins), 0])
        second = second if second and may_sprint(world, atlas, rules) else STAY
    else:
        first, second = moves_of(follow_field(world, atlas, rules, scratch, world.lots[-1] % 4))
    if not rules.in_turns:
        _move_assassins(world, atlas, scratch, actions, events)
    outcome = _move_samurai(world, atlas, first, not rules.in_turns, events)
    if outcome == GOES_ON and second != STAY:
        world.status.stamina -= 1
        outcome = _move_samurai(world, atlas, second, False, events)
    return outcome


@inlined
def _move_samurai(world: World, atlas: Atlas, move: int, at_once: bool, events: Array) -> int:
    ground, here = atlas.maps[world.status.slot], world.status.samurai
    if ground[here + atlas.steps[move]].open:
        world.status.samurai += atlas.steps[move]
    if _is_caught(world, here if at_once else NOBODY, events):
        return CAPTURE
    return ESCAPE if ground[world.status.samurai].to_exit == 0 else GOES_ON


@inlined
def _is_caught(world: World, left: int, events: Array) -> bool:
    """By an Assassin on its cell, or one that it passed on the way from the cell that it `left`."""
    is_caught, samurai = False, world.status.samurai
    for index in range(len(world.assassins)):
        assassin = world.assassins[index]
        if assassin.cell == samurai or (assassin.cell == left and assassin.previous == samurai):
            events[index, CAPTOR], is_caught = 1, True
    return is_caught


@inlined
def _move_assassins(
    world: World, atlas: Atlas, scratch: Scratch, actions: Array, events: Array
) -> None:
    """All at once. Of those who want one cell, the highest lot gets it. Two cannot swap, and
    one who stays, or is stopped, keeps its cell."""
    assassins, ground = world.assassins, atlas.maps[world.status.slot]
    holders, claims = scratch.holders, scratch.claims
    for index in range(len(assassins)):
        own = assassins[index]
        target = own.cell + atlas.steps[actions[index, 0]]
        own.previous, own.target = own.cell, target if ground[target].open else own.cell
        holders[own.cell], rival = index, claims[own.target]
        if own.target != own.cell and (rival == NOBODY or world.lots[index] > world.lots[rival]):
            claims[own.target] = index
    for index in range(len(assassins)):
        own = assassins[index]
        holder = holders[own.target]
        swaps = holder != NOBODY and assassins[holder].target == own.previous
        own.cell = own.target if claims[own.target] == index and not swaps else own.previous
    for index in range(len(assassins)):
        own = assassins[index]
        follower = claims[own.cell] if own.cell == own.previous else NOBODY
        while follower != NOBODY and assassins[follower].cell != assassins[follower].previous:
            assassins[follower].cell = assassins[follower].previous
            follower = claims[assassins[follower].cell]
    for index in range(len(assassins)):
        own = assassins[index]
        holders[own.previous] = claims[own.target] = NOBODY
        events[index, COLLISION] = own.cell == own.previous and actions[index, 0] != STAY


@inlined
def _survey(world: World, atlas: Atlas, rules: Rules, scratch: Scratch) -> None:
    """Bring up to date what follows from the places: routes, crowds and cornering."""
    assassins, status, holders = world.assassins, world.status, scratch.holders
    row, least = routes_to(world, atlas, rules, status.samurai), FAR + 1
    closed = EVERY_WAY & ~atlas.maps[status.slot, status.samurai].ways
    for index in range(len(assassins)):
        own = assassins[index]
        own.route, holders[own.cell] = atlas.routes[row, own.cell], index
        closed |= outward(own.route) * (length(own.route) <= REACH)
        if length(own.route) < least:
            status.nearest, least = index, length(own.route)
    status.cornering = count_ways(closed)
    for index in range(len(assassins)):
        own, crowd = assassins[index], -1
        for middle in (own.cell - atlas.stride, np.int64(own.cell), own.cell + atlas.stride):
            for side in range(-1, 2):
                crowd += holders[np.uint32(middle + side)] != NOBODY
        own.crowd = crowd
    for index in range(len(assassins)):
        holders[assassins[index].cell] = NOBODY


@inlined
def _note_formation(world: World, events: Array) -> None:
    engaged, once, twice = 0, 0, 0
    for index in range(len(world.assassins)):
        own = world.assassins[index]
        events[index, CROWDING] = own.crowd
        if 0 < length(own.route) <= REACH:
            engaged, twice = engaged + 1, twice | once & outward(own.route)
            once |= outward(own.route)
    for index in range(len(world.assassins) if engaged > 1 else 0):
        route = world.assassins[index].route
        if 0 < length(route) <= REACH:
            events[index, ENGAGED], events[index, FLANKING] = 1, outward(route) & ~twice != 0


@inlined
def _give_turn(world: World, rules: Rules, batch: Batch, lane: int, to_samurai: bool) -> None:
    if rules.in_turns and rules.samurai_acts:
        world.status.samurai_to_move = to_samurai
        for agent in range(batch.acting.shape[1]):
            batch.acting[lane, agent] = (agent == len(world.assassins)) == to_samurai


@inlined
def _take_places(world: World, atlas: Atlas, rules: Rules, scratch: Scratch, key: Key) -> None:
    """Each draws cells until one is allowed, which makes all allowed ones equally likely."""
    status, ground, draws = world.status, atlas.maps[world.status.slot], 1
    choices = rules.most_stamina - rules.least_stamina + 1
    status.stamina, status.samurai = rules.least_stamina + int(uniform(key, 0) * choices), 0
    while not ground[status.samurai].starts & SAMURAI_START:
        status.samurai, draws = int(uniform(key, draws) * len(ground)), draws + 1
    for index in range(len(world.assassins)):
        cell = 0
        while scratch.holders[cell] != NOBODY or not may_start(
            atlas, ground, rules, status.samurai, cell
        ):
            cell, draws = int(uniform(key, draws) * len(ground)), draws + 1
        own, scratch.holders[cell] = world.assassins[index], index
        own.cell = own.previous = own.target = cell
    for index in range(len(world.assassins)):
        scratch.holders[world.assassins[index].cell] = NOBODY


@inlined
def may_start(atlas: Atlas, ground: Array, rules: Rules, samurai: int, cell: int) -> bool:
    right, down = offset(atlas, samurai, cell)
    return bool(ground[cell].starts & ASSASSIN_START) and abs(right) + abs(down) >= rules.start_gap
