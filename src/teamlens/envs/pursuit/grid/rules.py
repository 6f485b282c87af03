"""The rules of `pursuit`."""

import numpy as np

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.kernels import called, inlined, kernel, prefetch, unsigned
from teamlens.core.streams import Key, branch, uniform, world_key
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
from teamlens.envs.pursuit.grid.atlas import (
    ACROSS,
    ASSASSIN_START,
    DOWNWARD,
    EVERY_WAY,
    SAMURAI_START,
    STAY,
    Atlas,
    count_ways,
    inward,
    length,
    outward,
    row_for,
    way,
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
def play_games(
    worlds: Worlds, atlas: Atlas, rules: Rules, scratch: Scratch, actions: Array, batch: Batch
) -> None:
    """In two passes, so that the routes to each Samurai's new cell load while others move."""
    for lane in range(len(actions)):
        if batch.episode[lane] != NO_EPISODE:
            world, events = world_in(worlds, lane), batch.events[lane]
            _draw_lots(world, branch(world_key(batch.key[lane]), 1 + batch.tick[lane]))
            world.status.outcome = play_step(world, atlas, rules, scratch, actions[lane], events)
            row = row_for(atlas, world.status.slot, world.status.samurai)
            prefetch(atlas.sources, row)
            for assassin in world.assassins:
                prefetch(atlas.routes[row], assassin.cell)
    for lane in range(len(actions)):
        if batch.episode[lane] != NO_EPISODE:
            world = world_in(worlds, lane)
            _survey(world, atlas, rules, scratch)
            is_half = rules.in_turns and rules.samurai_acts and not world.status.samurai_to_move
            if world.status.outcome != GOES_ON or not is_half:
                _note_formation(world, batch.events[lane])
            settle_round(batch, lane, len(world.assassins), world.status.outcome, rules.pay)
            _give_turn(world, rules, batch, lane, not world.status.samurai_to_move)


@inlined
def _draw_lots(world: World, key: Key) -> None:
    for index in range(len(world.lots)):
        world.lots[index] = branch(key, index) >> np.uint64(1)


@inlined
def play_step(
    world: World, atlas: Atlas, rules: Rules, scratch: Scratch, actions: Array, events: Array
) -> int:
    """A round; or half of one, where a learning Samurai has turns of its own."""
    first = second = STAY
    if not (rules.in_turns or rules.samurai_acts):
        first, second = moves_of(follow_field(world, atlas, rules, scratch, world.lots[-1] & 3))
    if rules.samurai_acts and (world.status.samurai_to_move or not rules.in_turns):
        first, second = moves_of(actions[len(world.assassins), 0])
        second *= may_sprint(world, atlas, rules)
    if not world.status.samurai_to_move:
        _move_assassins(world, atlas, scratch, actions, events)
        if rules.in_turns and _is_caught(world, NOBODY, events):
            return CAPTURE
        if rules.in_turns and rules.samurai_acts:
            return GOES_ON
        if rules.in_turns:
            first, second = moves_of(follow_field(world, atlas, rules, scratch, world.lots[-1] & 3))
    outcome = _move_samurai(world, atlas, first, not rules.in_turns, events)
    if outcome == GOES_ON and second != STAY:
        world.status.stamina -= 1
        outcome = _move_samurai(world, atlas, second, False, events)
    return outcome


@inlined
def _step(ground: Array, atlas: Atlas, cell: int, move: int) -> int:
    """The cell after a move. A wall stops it."""
    step = (way(move) & ground[cell].ways != 0) * (ACROSS[move] + DOWNWARD[move] * atlas.stride)
    return unsigned(cell + step)


@inlined
def _move_samurai(world: World, atlas: Atlas, move: int, at_once: bool, events: Array) -> int:
    ground, here = atlas.maps[world.status.slot], world.status.samurai
    world.status.samurai = _step(ground, atlas, here, unsigned(move))
    if _is_caught(world, here if at_once else NOBODY, events):
        return CAPTURE
    return ESCAPE if ground[world.status.samurai].to_exit == 0 else GOES_ON


@inlined
def _is_caught(world: World, left: int, events: Array) -> bool:
    """By an Assassin on its cell, or one that it passed on the way from the cell that it `left`."""
    is_caught, samurai = False, world.status.samurai
    for index, own in enumerate(world.assassins):
        if (own.cell == samurai) | (own.cell == left) & (own.previous == samurai):
            events[index, CAPTOR], is_caught = 1, True
    return is_caught


@inlined
def _move_assassins(
    world: World, atlas: Atlas, scratch: Scratch, actions: Array, events: Array
) -> None:
    ground, claims, is_contested = atlas.maps[world.status.slot], scratch.claims, False
    for index, own in enumerate(world.assassins):
        own.previous, scratch.holders[own.cell] = own.cell, index
        own.cell = own.target = _step(ground, atlas, own.cell, unsigned(actions[index, 0]))
    for index, own in enumerate(world.assassins):
        holder = world.assassins[unsigned(max(scratch.holders[own.target], 0))]
        swaps = (holder.previous == own.target) & (holder.target == own.previous)
        is_contested |= (claims[own.target] != NOBODY) | swaps & (own.target != own.previous)
        claims[own.target] = index
    if is_contested:
        _settle_contests(world.assassins, world.lots, scratch.holders, claims)
    for index, own in enumerate(world.assassins):
        scratch.holders[own.previous] = claims[own.target] = NOBODY
        events[index, COLLISION] = (own.cell == own.previous) & (actions[index, 0] != STAY)
        is_inward = way(actions[index, 0]) & inward(own.route) != 0
        events[index, APPROACH] = is_inward & (own.cell != own.previous)


@called
def _settle_contests(assassins: Array, lots: Array, holders: Array, claims: Array) -> None:
    """Of those who want one cell, the highest lot gets it. Two cannot swap, and one who stays, or
    is stopped, keeps its cell."""
    for own in assassins:
        claims[own.target] = NOBODY
    for index, own in enumerate(assassins):
        rival = claims[own.target]
        if own.target != own.previous and (rival == NOBODY or lots[index] > lots[rival]):
            claims[own.target] = index
    for index, own in enumerate(assassins):
        holder = holders[own.target]
        swaps = holder != NOBODY and assassins[holder].target == own.previous
        own.cell = own.target if claims[own.target] == index and not swaps else own.previous
    for own in assassins:
        follower = claims[own.cell] if own.cell == own.previous else NOBODY
        while follower != NOBODY and assassins[follower].cell != assassins[follower].previous:
            assassins[follower].cell = assassins[follower].previous
            follower = claims[assassins[follower].cell]


@inlined
def _survey(world: World, atlas: Atlas, rules: Rules, scratch: Scratch) -> None:
    """Bring up to date what follows from the places: routes, crowds and cornering."""
    status, occupied = world.status, scratch.occupied
    routes, least = atlas.routes[routes_to(world, atlas, rules, status.samurai)], 2**62
    closed = EVERY_WAY & ~atlas.maps[status.slot, status.samurai].ways
    for index, own in enumerate(world.assassins):
        own.route, occupied[own.cell] = routes[own.cell], 1
        closed |= outward(own.route) * (length(own.route) <= REACH)
        least = min(least, length(own.route) << 32 | index)
    status.nearest, status.cornering = unsigned(least), count_ways(closed)
    for own in world.assassins:
        crowd = -1
        for down in range(-1, 2):
            for right in range(-1, 2):
                crowd += occupied[unsigned(own.cell + down * atlas.stride + right)]
        own.crowd = crowd
    for own in world.assassins:
        occupied[own.cell] = 0


@inlined
def _note_formation(world: World, events: Array) -> None:
    once = twice = 0
    for own in world.assassins:
        ways = outward(own.route) * (length(own.route) <= REACH)
        twice, once = twice | once & ways, once | ways
    for index, own in enumerate(world.assassins):
        ways = outward(own.route) * (length(own.route) <= REACH)
        events[index, CROWDING], events[index, FLANKING] = own.crowd, ways & ~twice != 0


@inlined
def _give_turn(world: World, rules: Rules, batch: Batch, lane: int, to_samurai: bool) -> None:
    if rules.in_turns and rules.samurai_acts:
        world.status.samurai_to_move = to_samurai
        for agent in range(batch.acting.shape[1]):
            batch.acting[lane, agent] = (agent == len(world.assassins)) == to_samurai


@called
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
