"""What `explain` may read off a game. Lengths are in cells."""

from teamlens.core.arrays import Array
from teamlens.core.kernels import inlined, kernel
from teamlens.envs.pursuit.grid.atlas import Atlas, count_ways, length, outward, place
from teamlens.envs.pursuit.grid.world import World, Worlds, offset, world_in

FEATURES = (
    *("x", "y", "samurai_x", "samurai_y", "distance", "lead", "clustering", "cornering"),
    *("samurai_to_exit", "samurai_stamina", "samurai_ways", "map_corridors", "map_dead_ends"),
)
X, Y, SAMURAI_X, SAMURAI_Y, DISTANCE, LEAD, CLUSTERING, CORNERING = range(8)
TO_EXIT, STAMINA, WAYS, CORRIDORS, DEAD_ENDS = range(8, len(FEATURES))


@kernel
def measure_games(worlds: Worlds, atlas: Atlas, features: Array, contexts: Array) -> None:
    for lane in range(len(features)):
        world = world_in(worlds, lane)
        if world.status.samurai == 0:  # a lane that never had an episode
            continue
        status, ground = world.status, atlas.maps[world.status.slot]
        clustering = _clustering(world, atlas)
        chart, samurai = atlas.charts[status.slot], ground[status.samurai]
        for agent in range(features.shape[1]):
            is_assassin, measured = agent < len(world.assassins), features[lane, agent]
            own = world.assassins[agent if is_assassin else status.nearest]
            assassin, route = own.cell, own.route
            measured[X], measured[Y] = _centre(atlas, assassin if is_assassin else status.samurai)
            measured[SAMURAI_X], measured[SAMURAI_Y] = _centre(atlas, status.samurai)
            measured[DISTANCE] = length(route)
            measured[LEAD] = samurai.to_exit - ground[assassin].to_exit
            measured[CLUSTERING], measured[CORNERING] = clustering, status.cornering
            measured[TO_EXIT], measured[STAMINA] = samurai.to_exit, status.stamina
            measured[WAYS] = count_ways(samurai.ways)
            measured[CORRIDORS], measured[DEAD_ENDS] = chart.corridors, chart.dead_ends
            sides = outward(route)
            contexts[lane, agent] = count_ways((sides & -sides) - 1)


@inlined
def _centre(atlas: Atlas, cell: int) -> tuple[float, float]:
    x, y = place(atlas, cell)
    return x + 0.5, atlas.maps.shape[1] // atlas.stride - 2 - y - 0.5


@inlined
def _clustering(world: World, atlas: Atlas) -> float:
    """The mean over Assassins of 1 / the distance to the nearest teammate, along the axes."""
    total = 0.0
    for index in range(len(world.assassins)):
        closeness = 0.0
        for other in range(len(world.assassins)):
            right, down = offset(atlas, world.assassins[index].cell, world.assassins[other].cell)
            closeness = (
                closeness if other == index else max(closeness, 1 / (abs(right) + abs(down)))
            )
        total += closeness
    return total / len(world.assassins)
