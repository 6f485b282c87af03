"""Lets teammates in any environment send one another one of K symbols with each action."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field as Setting

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision, empty_batch, empty_decision
from teamlens.core.env import Blueprint, Env, Episodes, PolicyMaker
from teamlens.core.errors import TeamlensError
from teamlens.core.fields import Field, Head
from teamlens.core.layout import Layout, Rows
from teamlens.core.policy import Policy, Wrapper
from teamlens.core.settings import Settings
from teamlens.core.spec import Agent, Spec
from teamlens.core.views import Factor, View

OBSERVATION, HEARD, ACTION, SAID = "observation", "messages", "action", "message"
"""The keys under which code outside sees the two parts of an observation and of an action."""
_SILENT = -1


class MessageSettings(Settings):
    messages: int = Setting(
        0, ge=0, le=256, description="Symbols that teammates may send with each action; 0 for none."
    )


def with_messages(plain: Blueprint, symbols: int) -> Blueprint:
    if all(len(seats) == 1 for seats in plain.spec.teams.values()):
        raise TeamlensError("env.messages is for teammates, and no team here has two agents.")
    spec, drawable = _talking_spec(plain.spec, symbols), plain.build_drawable

    def silent(make: PolicyMaker) -> PolicyMaker:
        return lambda env: _Silent(make(env.unwrapped), env.unwrapped)

    return replace(
        plain,
        spec=spec,
        game=None,
        build=lambda lanes: Talking(plain.build(lanes), spec),
        build_drawable=drawable and (lambda: Talking(drawable(), spec)),
        scripts={name: silent(make) for name, make in plain.scripts.items()},
    )


class Relay:
    """A symbol is heard at the next step; where agents take turns, until the speaker's next."""

    def __init__(self, spec: Spec, lanes: int) -> None:
        teams = np.array([agent.team for agent in spec.agents])
        self._hears = ((teams[:, None] == teams) & ~np.eye(len(teams), dtype=bool))[..., None]
        self._symbols, self._lingers = np.arange(spec.messages), spec.takes_turns
        self.said = np.full((lanes, len(teams)), _SILENT, np.int32)

    def speak(self, seats: Mask, symbols: Array) -> None:
        self.said[:] = np.where(seats, symbols, self.said if self._lingers else _SILENT)

    def hush(self, lanes: Any) -> None:
        self.said[lanes] = _SILENT

    def heard(self) -> Mask:
        """By lane, listener, speaker and symbol."""
        heard: Mask = (self.said[..., None] == self._symbols)[:, None] & self._hears
        return heard


class Talking(Env):
    def __init__(self, inner: Env, spec: Spec) -> None:
        own = empty_batch(spec, inner.lanes)
        wider = ("observations", "final_observations", "legal")
        super().__init__(spec, inner.batch._replace(**{n: getattr(own, n) for n in wider}))
        self._inner, self._relay = inner, Relay(spec, inner.lanes)
        self._plain = empty_decision(inner.spec, inner.lanes)
        self.keeps_episodes = inner.keeps_episodes

    @property
    def unwrapped(self) -> Env:
        return self._inner

    def reset(self, episodes: Episodes) -> None:
        self._inner.reset(episodes)
        self._refresh()

    def step(self, decision: Decision) -> None:
        self._plain.actions[:] = decision.actions[..., :-1]
        self._plain.amounts[:] = decision.amounts[..., :-1]
        speakers = self.batch.acting.copy()
        self._inner.step(self._plain)
        self._relay.speak(speakers, decision.actions[..., -1])
        if self.batch.terminated.any() or self.batch.truncated.any():
            self._join(self._inner.batch.final_observations, self.batch.final_observations)
        self._refresh()

    def snapshot(self) -> Tree:
        return {"inner": self._inner.snapshot(), "said": self._relay.said.copy()}

    def restore(self, snapshot: Tree) -> None:
        self._inner.restore(snapshot["inner"])
        self._relay.said[:] = snapshot["said"]
        self._refresh()

    def close(self) -> None:
        self._inner.close()

    def _refresh(self) -> None:
        plain = self._inner.batch
        self._relay.hush(plain.tick == 0)
        self._join(plain.observations, self.batch.observations)
        self.batch.legal[..., : plain.legal.shape[-1]] = plain.legal

    def _join(self, plain: Array, observations: Array) -> None:
        observations[..., : plain.shape[-1]] = plain
        observations[..., plain.shape[-1] :] = self._relay.heard().reshape(*plain.shape[:2], -1)


class _Silent(Wrapper):
    """A script that knows nothing of messages always sends the first symbol."""

    def __init__(self, script: Policy, plain: Env) -> None:
        super().__init__(script)
        self._plain, self._decision = plain.batch, empty_decision(plain.spec, plain.lanes)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        seen = batch.observations[..., : self._plain.observations.shape[-1]].copy()
        self.inner.act(self._plain._replace(observations=seen), seats, memory, self._decision)
        for whole, part in zip(decision, self._decision, strict=True):
            whole[seats] = 0
            whole[seats, : part.shape[-1]] = part[seats]
        decision.probabilities[seats, self._decision.probabilities.shape[-1]] = 1


def _talking_spec(plain: Spec, symbols: int) -> Spec:
    count, start = len(plain.agents), plain.observation_size
    heard = Field(kind="numbers", path=(HEARD,), shape=(count, symbols), at=start, limits=(0, 1))

    def under(key: str, fields: tuple[Field, ...]) -> tuple[Field, ...]:
        return tuple(field.model_copy(update={"path": (key, *field.path)}) for field in fields)

    def hearing(view: View, listener: Agent) -> View:
        symbols_heard = (
            Factor(name=each.name, column=start + seat * symbols, size=symbols + 1, hots=symbols)
            for seat, each in enumerate(plain.agents)
            if each.team == listener.team and each is not listener
        )
        return view.model_copy(update={"factors": (*view.factors, *symbols_heard)})

    def talking(agent: Agent) -> Agent:
        choice = {"dtype": "int64", "at": len(agent.heads), "sizes": (symbols,), "starts": (0,)}
        said = Field.model_validate({"kind": "choices", "path": (SAID,), **choice})
        changes = {
            "observation_shape": (start + count * symbols,),
            "heads": (*agent.heads, Head.counted(SAID, symbols)),
            "noop": agent.noop and (*agent.noop, 0),
            "observed_as": (*under(OBSERVATION, agent.observation_fields), heard),
            "views": tuple(hearing(view, agent) for view in agent.views),
            "acts_as": (*under(ACTION, agent.action_fields), said),
        }
        return agent.model_copy(update=changes)

    layout = plain.layout or Layout.flat(start)
    rows = Rows(
        name=HEARD,
        start=start,
        width=symbols,
        count=count,
        values=tuple(range(symbols)),
        all_kept=True,
        agents=tuple(plain.names),
    )
    changes = {
        "agents": tuple(map(talking, plain.agents)),
        "layout": layout.model_copy(update={"others": (*layout.others, rows)}),
        "messages": symbols,
        "is_bound": False,
        "payoffs": (),
    }
    return plain.model_copy(update=changes)
