"""SysAdmin (Guestrin, Koller and Parr, 2002), with the chances of MultiAgentSysAdmin.jl."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import product
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import NO_EPISODE, Batch, Decision
from teamlens.core.env import Blueprint, Env
from teamlens.core.errors import TeamlensError
from teamlens.core.fields import Head
from teamlens.core.game import Branches, Game
from teamlens.core.kernels import kernel
from teamlens.core.policy import Policy, commit_action
from teamlens.core.routines import Call, run
from teamlens.core.settings import Settings
from teamlens.core.spec import Agent, Spec
from teamlens.core.streams import uniform, world_key
from teamlens.core.views import Factor, View
from teamlens.envs.compiled import BoundEnv

if TYPE_CHECKING:
    from teamlens.core.drawing import Artist

GOOD, FAULTY, DEAD = range(3)
IDLE, WORKING, DONE = range(3)
WAIT, REBOOT = range(2)
ACTIONS, GAMMA, MOST_SOLVED = ("wait", "reboot"), 0.9, 3
_SEEN = [f"{whose}{what}" for whose in ("", "left ", "right ") for what in ("status", "load")]


class SysAdminSettings(Settings):
    machines: int = Field(8, ge=2, le=1000, description="On a ring, with one agent for each.")
    time_limit: int = Field(50, ge=1, le=10**6, description="Steps in an episode.")


class RebootDead(Policy):
    """Reboots a machine as soon as it is dead."""

    def __init__(self, env: Env) -> None: ...

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        run(self.acting(batch, seats, decision))

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call]:
        return [partial(_reboot_dead, batch, seats, decision)]


class SysAdmin(BoundEnv):
    """Each agent keeps one machine of a ring at work, while faults spread between neighbours."""

    settings_type = SysAdminSettings
    default_learner = "sparse-q"
    default_steps = 300_000
    scripts: ClassVar[Mapping[str, Callable[[Any], Policy]]] = {"reboot-dead": RebootDead}
    tuned: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "*": {"gamma": GAMMA, "sharing": "agent"},
        "sparse-q": {"state": "own"},
    }

    def __init__(self, settings: SysAdminSettings, lanes: int) -> None:
        super().__init__(settings, lanes)
        self.machines = np.zeros((lanes, settings.machines), np.uint8)
        """3 × status + load."""

    @classmethod
    def declare(cls, settings: SysAdminSettings) -> Spec:
        factors = tuple(Factor(name=name, column=n, size=3) for n, name in enumerate(_SEEN))
        views = View(name="neighbours", factors=factors), View(name="own", factors=factors[:2])
        count, heads = settings.machines, (Head(name="action", choices=ACTIONS),)
        agents = tuple(
            Agent(
                name=f"admin_{number}",
                team="admins",
                role="admin",
                observation_shape=(len(_SEEN),),
                observation_bounds=(0, 2),
                heads=heads,
                noop=(WAIT,),
                views=views,
            )
            for number in range(count)
        )
        return Spec(
            agents=agents,
            time_limit=settings.time_limit,
            outcomes=("timeout",),
            events=("reboot",),
            features=("status", "load"),
            is_bound=True,
            graph=tuple((n, (n + 1) % count) for n in range(count if count > 2 else 1)),
        )

    @classmethod
    def blueprint(cls, settings: SysAdminSettings) -> Blueprint:
        return replace(super().blueprint(settings), game=partial(_written_out, settings))

    def world_arrays(self) -> Tree:
        return {"machines": self.machines}

    def starting(self, lanes: Mask) -> Call:
        return partial(_start, self.machines, lanes)

    def playing(self, actions: Array) -> Call:
        return partial(_play, self.machines, _machine_chances(), actions, self.batch)

    def observing(self, seats: Mask, observations: Array) -> Call:
        return partial(_observe, self.machines, seats, observations)

    def features(self, features: Array, contexts: Array) -> None:
        features[..., 0], features[..., 1] = np.divmod(self.machines, 3)
        contexts[:] = self.machines // 3

    def artist(self, lane: int) -> "Artist":
        from teamlens.envs.games.artists import RingArtist

        return RingArtist(self, lane)


@cache
def _machine_chances() -> Array:
    """By a machine's state, its two neighbours' statuses and the action: each next state's."""
    chances = np.zeros((3, 3, 3, 3, 2, 3, 3))
    chances[..., REBOOT, GOOD, IDLE] = 1
    for status, load, left, right in product(range(3), repeat=4):
        pressure = sum((0, 0.2, 0.5)[neighbour] for neighbour in (left, right)) / 2
        worsens = (0.4 + pressure, 0.1 + pressure, 0)[status]
        for new, chance in ((status, 1 - worsens), (min(status + 1, DEAD), worsens)):
            advances = (0.6, 0.9 if new == GOOD else 0.6, 1)[load]
            loads = [(load, 1 - advances), ((load + 1) % 3, advances)]
            for new_load, share in [(IDLE, 1)] if new == DEAD else loads:
                chances[status, load, left, right, WAIT, new, new_load] += chance * share
    return chances.reshape(9, 3, 3, 2, 9)


@cache
def _written_out(settings: SysAdminSettings) -> Game:
    """Every agent is paid the team's total."""
    count = settings.machines
    if count > MOST_SOLVED:
        raise TeamlensError(f"The solver takes at most env.machines={MOST_SOLVED}.")
    states = np.array(list(product(range(9), repeat=count)), np.uint8)
    neighbours = (np.roll(states, shift, axis=1) // 3 for shift in (1, -1))
    own = _machine_chances()[states, *neighbours]
    chances = np.vstack([reduce(np.kron, each) for each in own])
    cells, successors = np.nonzero(chances)
    jobs = (states[successors] % 3 == DONE).sum(axis=1, keepdims=True)
    first = np.searchsorted(cells, range(len(chances) + 1))
    paid = np.repeat(jobs.astype(float), count, axis=1)
    observations = np.zeros((*states.shape, len(_SEEN)), np.float32)
    _observe(states, np.ones(states.shape, bool), observations)
    return Game(
        players=tuple(SysAdmin.declare(settings).names),
        actions=(ACTIONS,) * count,
        branches=Branches(first, chances[cells, successors], successors.copy(), paid, 0 * cells),
        start=1.0 * (np.arange(len(states)) == 0),
        legal=np.ones((*states.shape, 2), bool),
        observations=observations,
        gamma=GAMMA,
    )


@kernel
def _start(machines: Array, lanes: Mask) -> None:
    for lane in range(len(lanes)):
        if lanes[lane]:
            machines[lane] = 3 * GOOD + IDLE


@kernel
def _play(machines: Array, chances: Array, actions: Array, batch: Batch) -> None:
    for lane, ring in enumerate(machines):
        if batch.episode[lane] == NO_EPISODE:
            continue
        # All change at once, so each must see its neighbours as they were.
        first, left = ring[0], ring[-1]
        for number, own in enumerate(ring):
            right, action = (
                ring[number + 1] if number + 1 < len(ring) else first,
                actions[lane, number, 0],
            )
            draw = uniform(world_key(batch.key[lane]), batch.tick[lane] * len(ring) + number)
            new = 0
            for state, chance in enumerate(chances[own, left // 3, right // 3, action]):
                new, draw = state if draw >= 0 and chance > 0 else new, draw - chance
            ring[number], left = new, own
            batch.rewards[lane, number], batch.events[lane, number, 0] = new % 3 == DONE, action


@kernel
def _observe(machines: Array, seats: Mask, observations: Array) -> None:
    for lane, ring in enumerate(machines):
        for number in range(len(ring)):
            if seats[lane, number]:
                seen = observations[lane, number]
                for place, other in enumerate((number, number - 1, number + 1 - len(ring))):
                    seen[2 * place], seen[2 * place + 1] = ring[other] // 3, ring[other] % 3


@kernel
def _reboot_dead(batch: Batch, seats: Mask, decision: Decision) -> None:
    for lane, agent in np.ndindex(seats.shape):
        if seats[lane, agent] and batch.acting[lane, agent]:
            commit_action(decision, lane, agent, int(batch.observations[lane, agent, 0] == DEAD))
