"""Writes out a small pursuit for the exact solver, by playing the rules from every state.

A state is whose turn it is, the Samurai's stamina and cell, and the set of the Assassins' cells.
"""

from collections.abc import Callable
from itertools import combinations, permutations, product
from math import comb, factorial, prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from teamlens.core.arrays import Array, Mask
from teamlens.core.env import Episodes
from teamlens.core.errors import TeamlensError
from teamlens.core.kernels import kernel
from teamlens.core.machine import check_memory
from teamlens.core.model import Model
from teamlens.envs.pursuit.game import CAPTURE, GOES_ON, OUTCOMES
from teamlens.envs.pursuit.grid.atlas import MOVES, SAMURAI_START, Atlas
from teamlens.envs.pursuit.grid.rules import may_start, play_step
from teamlens.envs.pursuit.grid.samurai import SAMURAI_ACTIONS
from teamlens.envs.pursuit.grid.settings import PursuitSettings
from teamlens.envs.pursuit.grid.world import Rules, Scratch, Worlds, world_in

if TYPE_CHECKING:
    from teamlens.envs.pursuit.grid.env import Pursuit

MOST_STEPS, MOST_CHOICES = 400_000_000, 40_000_000
_BYTES_PER_CHOICE = 64
_STEPS_AT_A_TIME = 2_000_000
_WON, _LOST = -1, -2


class States(NamedTuple):
    """States are numbered as the cells of an array of this `shape`."""

    shape: tuple[int, int, int, int]
    """Turns, staminas, the Samurai's cells, the Assassins' sets."""
    cells: Array
    """The open ones."""
    ranks: Array
    """By cell: its place among the open ones."""
    sets: Array
    binomials: Array


def write_out(
    settings: PursuitSettings, build: Callable[[PursuitSettings, int], "Pursuit"]
) -> Model:
    _check_kind(settings)
    env = build(settings, 1)
    env.reset(Episodes(0, "train"))
    count, ground = settings.assassins, env.atlas.maps[0]
    cells = np.flatnonzero(ground["open"])
    shape = (1 + env.rules.samurai_acts, settings.stamina + 1, len(cells), comb(len(cells), count))
    _check_size(shape, count)
    # In this order, a set's number is the sum of C(its kth rank, k).
    ranked = np.array(sorted(combinations(range(len(cells)), count), key=lambda each: each[::-1]))
    binomials = np.array([[comb(n, k + 1) for k in range(count)] for n in range(len(cells))])
    states = States(shape, cells, np.cumsum(ground["open"]) - 1, cells[ranked], binomials)
    transitions, wins = _transitions(env, states)
    start = np.zeros(shape)
    start[0, settings.least_stamina :] = _start_chances(env, states)
    openings = np.arange(start.size).reshape(shape)[0, -1].T
    is_free = (states.sets[:, :, None] != cells).all(axis=1) & (ground["to_exit"][cells] > 0)
    return Model(
        goal=OUTCOMES[CAPTURE],
        transitions=transitions,
        wins=wins,
        opposed=np.arange(start.size) >= start[0].size,
        start=start.ravel() / start.sum(),
        openings=np.where(is_free, openings, -1),
        time_limit=env.spec.time_limit,
        steps_per_round=shape[0],
    )


def _check_kind(settings: PursuitSettings) -> None:
    if not settings.has_one_map:
        raise TeamlensError(
            "The solver needs one small map: give env.map, or env.map_seed with an env.size near 6."
        )
    if settings.samurai == "learner" and settings.moves != "turns":
        raise TeamlensError("A free Samurai is solved only with env.moves=turns.")


def _check_size(shape: tuple[int, int, int, int], assassins: int) -> None:
    choices = prod(shape) * _choice_count(assassins, shape[0] > 1)
    if choices > MOST_CHOICES or choices * 4 * factorial(assassins) > MOST_STEPS:
        raise TeamlensError(
            f"{assassins} Assassins on {shape[2]:,} open cells make too many states to solve. "
            "Lower env.size, env.assassins or env.stamina."
        )
    check_memory(_BYTES_PER_CHOICE * choices, "These states", "Lower env.size or env.stamina.")


def _choice_count(assassins: int, samurai_acts: bool) -> int:
    return max(int(len(MOVES) ** assassins), len(SAMURAI_ACTIONS) * samurai_acts)


def _transitions(env: "Pursuit", states: States) -> tuple[sparse.csr_array, Array]:
    count, total = env.settings.assassins, prod(states.shape)
    joint = list(product(range(len(MOVES)), repeat=count))
    # Whoever has fewer choices repeats some.
    choices = np.array(
        [
            (*joint[n % len(joint)], n % len(SAMURAI_ACTIONS))
            for n in range(_choice_count(count, env.rules.samurai_acts))
        ],
        np.int32,
    )[..., None]
    turns = [0] if env.rules.samurai_acts else range(4)
    lots = np.array([(*order, turn) for order in permutations(range(count)) for turn in turns])
    parts, wins, chunk = [], [], max(1, _STEPS_AT_A_TIME // (len(choices) * len(lots)))
    for first in range(0, total, chunk):
        results = np.empty((min(chunk, total - first), len(choices), len(lots)), np.int32)
        world = env.worlds, env.atlas, env.rules, env.scratch
        _play_all(*world, states, first, choices, lots, env.batch.events[0], results)
        wins.append((results == _WON).mean(axis=-1))
        goes_on = results.reshape(-1, len(lots)) >= 0
        edges = np.append(0, goes_on.sum(axis=1).cumsum()).astype(np.int32)
        entries = np.full(edges[-1], 1 / len(lots)), results[results >= 0], edges
        parts.append(sparse.csr_array(entries, shape=(len(goes_on), total)))
        parts[-1].sum_duplicates()
    return sparse.vstack(parts, "csr"), np.concatenate(wins)


def _start_chances(env: "Pursuit", states: States) -> Array:
    """By the Samurai's cell and the Assassins' set, up to a factor."""
    ground = env.atlas.maps[0]
    allowed = np.zeros((len(states.cells), len(ground)), bool)
    _allow_starts(env.atlas, env.rules, states.cells, allowed)
    fits = allowed[:, states.sets].all(axis=-1)
    fits &= (ground["starts"][states.cells, None] & SAMURAI_START) > 0
    chances: Array = fits / np.maximum(fits.sum(axis=1, keepdims=True), 1)
    return chances


@kernel
def _allow_starts(atlas: Atlas, rules: Rules, cells: Array, allowed: Mask) -> None:
    for rank, samurai in enumerate(cells):
        for cell in cells:
            allowed[rank, cell] = may_start(atlas, atlas.maps[0], rules, samurai, cell)


@kernel
def _play_all(
    worlds: Worlds,
    atlas: Atlas,
    rules: Rules,
    scratch: Scratch,
    states: States,
    first: int,
    choices: Array,
    lots: Array,
    events: Array,
    results: Array,
) -> None:
    """Fill `results`, by state from `first` on, choice and lots, with the next state."""
    world, (turns, staminas, cells, sets) = world_in(worlds, 0), states.shape
    status, assassins = world.status, world.assassins
    for number, choice, lot in np.ndindex(results.shape):
        state = first + number
        turn, status.stamina = divmod(state // (sets * cells), staminas)
        status.samurai, status.samurai_to_move = states.cells[state // sets % cells], turn
        for index in range(len(assassins)):
            assassins[index].cell = states.sets[state % sets, index]
        for index in range(len(world.lots)):
            world.lots[index] = lots[lot, index]
        outcome = play_step(world, atlas, rules, scratch, choices[choice], events)
        if outcome != GOES_ON:
            results[number, choice, lot] = _WON if outcome == CAPTURE else _LOST
            continue
        state = ((turn + 1) % turns * staminas + status.stamina) * cells
        state = (state + states.ranks[status.samurai]) * sets
        for index in range(len(assassins)):
            before = 0
            for other in range(len(assassins)):
                before += assassins[other].cell < assassins[index].cell
            state += states.binomials[states.ranks[assassins[index].cell], before]
        results[number, choice, lot] = state
