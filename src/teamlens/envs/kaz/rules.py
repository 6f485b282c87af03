"""The course of a game: its start, one cycle, and its end."""

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.kernels import inlined, kernel
from teamlens.core.streams import world_key
from teamlens.envs.kaz.players import act_players, post_players
from teamlens.envs.kaz.weapons import fly_arrows, swing_swords
from teamlens.envs.kaz.world import (
    BREACHED,
    DEATHS,
    KILLS,
    OVERRUN,
    SURVIVED,
    Rules,
    World,
    world_in,
)
from teamlens.envs.kaz.zombies import BREACH_Y, bite_players, move_zombies, spawn_zombie


@kernel
def start_games(worlds: World, lanes: Mask, keys: Array, rules: Rules) -> None:
    for lane in range(len(lanes)):
        if lanes[lane]:
            world = world_in(worlds, lane)
            status = world.status
            status.stream, status.draws = world_key(keys[lane]), 0
            status.arrows = status.zombies = status.spawn_timer = 0
            post_players(world, rules)


@kernel
def play_games(worlds: World, actions: Array, rules: Rules, batch: Batch) -> None:
    for lane in range(len(actions)):
        if batch.episode[lane] == NO_EPISODE:
            continue
        world, events = world_in(worlds, lane), batch.events[lane]
        play_cycle(world, actions[lane], rules, events)
        batch.outcome[lane] = outcome = _judge(world)
        for agent in range(len(world.players)):
            batch.rewards[lane, agent] = events[agent, KILLS]
            if batch.alive[lane, agent]:
                died = not world.players[agent].alive
                events[agent, DEATHS] = died
                batch.terminated[lane, agent] = died or outcome != SURVIVED


@inlined
def play_cycle(world: World, actions: Array, rules: Rules, events: Array) -> None:
    """Advance one world by one cycle. The order matters and matches PettingZoo's."""
    act_players(world, actions, rules, events)
    fly_arrows(world, events)
    swing_swords(world, rules, events)
    bite_players(world, rules)
    move_zombies(world)
    spawn_zombie(world, rules)


@inlined
def _judge(world: World) -> int:
    if world.status.zombies > 0 and world.zombies[0].y > BREACH_Y:
        return BREACHED
    # As in PettingZoo, an unkillable player who was bitten fights on, but counts as fallen here.
    for index in range(len(world.players)):
        if world.players[index].alive and not world.players[index].bitten:
            return SURVIVED
    return OVERRUN
