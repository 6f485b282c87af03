"""A tiny two-agent game. An agent plays 0, 1 or idle, and what pays is a setting."""

from typing import NamedTuple

import numpy as np

from teamlens.core.fields import Head
from teamlens.core.kernels import inlined, kernel
from teamlens.core.layout import Layout, Rows
from teamlens.core.settings import Settings
from teamlens.core.spec import Agent, Spec
from teamlens.core.streams import uniform, world_key
from teamlens.envs.compiled import CompiledEnv

IDLE = 2
CUE, OWN_LAST, CLOCK, MATE_THERE, MATE_LAST = range(5)
# What an agent is paid for playing.
ITS_CUE, MATES_LAST, UNLIKE_MATE, ITS_SEAT, A_HIDDEN_COIN, MATES_LAST_CUE = range(6)
_DRAWS_PER_STEP = 8


class Rules(NamedTuple):
    pays_for: tuple[int, int] = (ITS_CUE, ITS_CUE)
    pay: tuple[float, float] = (1.0, 1.0)
    cue_bias: tuple[float, float] = (0.5, 0.5)
    cue_persistence: float = 0.0
    common_cue: bool = False
    death: float = 0.0
    ending: float = 0.0
    deadly_action: float = 0.0
    """The chance that agent 0's action 1 ends the episode."""
    shared_reward: bool = False


class LabSettings(Settings):
    rules: Rules = Rules()
    steps: int = 12
    roles: tuple[str, str] = ("player", "player")


class Lab(CompiledEnv):
    settings_type = LabSettings
    default_learner = "ppo"
    default_steps = 10_000
    checks_for_nan = False

    def __init__(self, settings, lanes):
        super().__init__(settings, lanes)
        self.cues, self.lasts = np.zeros((2, lanes, 2), np.int32)

    @classmethod
    def declare(cls, settings):
        agents = [
            Agent(
                name=name,
                team="team",
                role=role,
                observation_shape=(5,),
                observation_bounds=(0, 2),
                heads=[Head(name="action", choices=("0", "1", "idle"))],
                noop=(IDLE,),
            )
            for name, role in zip("ab", settings.roles, strict=True)
        ]
        own = Rows(name="own", start=0, width=3, values=(0, 1, 2))
        mate = Rows(
            name="mate", start=3, width=2, values=(1,), present="nonzero", agents=("a", "b")
        )
        layout = Layout(own=own, others=[mate])
        return Spec(
            agents=agents, time_limit=settings.steps, outcomes=("timeout", "ended"), layout=layout
        )

    def world_arrays(self):
        return {"cues": self.cues, "lasts": self.lasts}

    def start(self, lanes):
        _start(self.settings.rules, self.batch, lanes, self.cues, self.lasts)

    def play(self, actions):
        _play(self.settings.rules, self.batch, actions, self.cues, self.lasts)

    def observe(self, seats, observations):
        _observe(self.batch, seats, self.cues, self.lasts, observations)


@inlined
def _chance(batch, lane, step, purpose):
    return uniform(world_key(batch.key[lane]), step * _DRAWS_PER_STEP + purpose)


@inlined
def _deal_cues(rules, batch, lane, step, cues):
    for agent in range(2):
        source = 0 if rules.common_cue else agent
        draw, kept = _chance(batch, lane, step, source), rules.cue_persistence if step else 0.0
        if draw >= kept:
            cues[lane, agent] = (draw - kept) / (1 - kept) < rules.cue_bias[agent]


@kernel
def _start(rules, batch, lanes, cues, lasts):
    for lane in range(len(lanes)):
        if lanes[lane]:
            _deal_cues(rules, batch, lane, 0, cues)
            for agent in range(2):
                lasts[lane, agent] = _chance(batch, lane, 0, 2 + agent) < 0.5


@kernel
def _play(rules, batch, actions, cues, lasts):
    for lane in range(len(actions)):
        if batch.episode[lane] < 0:
            continue
        step, alive, rewards = batch.tick[lane] + 1, batch.alive[lane], batch.rewards[lane]
        for agent in range(2):
            action, mate, paid_for = actions[lane, agent, 0], 1 - agent, rules.pays_for[agent]
            wanted = cues[lane, agent]
            if paid_for == ITS_SEAT:
                wanted = agent
            elif paid_for == A_HIDDEN_COIN:
                wanted = int(_chance(batch, lane, step, 2 + agent) < 0.5)
            elif paid_for != ITS_CUE and not alive[mate]:
                wanted = -1
            elif paid_for == MATES_LAST:
                wanted = lasts[lane, mate]
            elif paid_for == UNLIKE_MATE:
                wanted = 1 - actions[lane, mate, 0]
            elif paid_for == MATES_LAST_CUE:
                # The cue before this one, which the teammate has had a step to pass on.
                wanted = int(_chance(batch, lane, step - 2, mate) < 0.5) if step > 1 else -1
            rewards[agent] = rules.pay[agent] * (alive[agent] and action == wanted != IDLE)
        if rules.shared_reward:
            rewards[0] = rewards[1] = (rewards[0] + rewards[1]) / 2
        risk = rules.ending + rules.deadly_action * (alive[0] and actions[lane, 0, 0] == 1)
        batch.outcome[lane] = ends = _chance(batch, lane, step, 6) < risk
        for agent in range(2):
            dies = _chance(batch, lane, step, 4 + agent) < rules.death
            batch.terminated[lane, agent] = alive[agent] and (ends or dies)
            lasts[lane, agent] = actions[lane, agent, 0]
        _deal_cues(rules, batch, lane, step, cues)


@kernel
def _observe(batch, seats, cues, lasts, observations):
    for lane in range(len(seats)):
        for agent in range(2):
            if seats[lane, agent]:
                seen, there = observations[lane, agent], batch.alive[lane, 1 - agent]
                seen[CUE], seen[OWN_LAST] = cues[lane, agent], lasts[lane, agent]
                seen[CLOCK] = (batch.tick[lane] + (_chance(batch, lane, 0, 7) < 0.5)) % 2
                seen[MATE_THERE], seen[MATE_LAST] = there, there * lasts[lane, 1 - agent]
