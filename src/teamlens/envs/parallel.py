"""A built-in environment behind PettingZoo's parallel API."""

import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from pettingzoo import ParallelEnv

from teamlens.core.arrays import Array, Mask
from teamlens.core.batch import NO_EPISODE, empty_decision
from teamlens.core.drawing import Painter
from teamlens.core.env import Drawable, Env, Episodes, HasGlobalState, HasInfos
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.translation import MASK_KEY, MisfitError, Translator

Infos = dict[str, dict[str, Any]]


class PettingZooView(ParallelEnv):  # type: ignore[misc]
    """`reset(seed=s)` plays episode 0 of seed s, and each `reset()` after it the next episode."""

    def __init__(self, name: str, env: Env, render_mode: str | None) -> None:
        self._world = world = env.unwrapped
        self._tell = world.infos if isinstance(world, HasInfos) else None
        modes = ["rgb_array"] if isinstance(world, Drawable) else []
        if render_mode is not None and render_mode not in modes:
            raise unknown("render_mode", render_mode, modes)
        self.metadata = {"name": name, "render_modes": modes, "is_parallelizable": True}
        self.render_mode = render_mode
        self.possible_agents = env.spec.names
        self.agents: list[str] = []
        self._env, self._decision = env, empty_decision(env.spec, 1)
        self._seats = {agent: index for index, agent in enumerate(self.possible_agents)}
        self._translators = {
            agent: Translator(env.spec, seat) for agent, seat in self._seats.items()
        }
        self.observation_spaces = {
            a: each.observation_space() for a, each in self._translators.items()
        }
        self.action_spaces = {a: each.action_space() for a, each in self._translators.items()}
        if isinstance(world, HasGlobalState):
            low, high = env.spec.agents[0].observation_bounds
            bounds = -np.inf if low is None else low, np.inf if high is None else high
            self.state_space = Box(*bounds, world.global_state().shape[1:], np.float32)
        self._all_legal = env.spec.possible.tobytes()
        self._seed, self._episode = secrets.randbits(32), NO_EPISODE

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], Infos]:
        self._seed, self._episode = (self._seed, self._episode + 1) if seed is None else (seed, 0)
        self._env.reset(Episodes(self._seed, "outside", self._episode, self._episode + 1))
        self.agents = self._names(self._env.batch.alive[0])
        if self.render_mode and isinstance(self._world, Drawable):
            self._artist = self._world.artist(0)
            self._painter, self._stamps = Painter(self._artist.artwork), self._artist.stamps()
            self.metadata["render_fps"] = self._artist.artwork.steps_per_second
        return self._observations(self.agents), self._infos(self.agents)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not self.agents:
            raise TeamlensError("No episode is running: call reset() first.")
        batch = self._env.batch
        for agent in self._names(batch.acting[0]):
            self._enter_action(agent, actions.get(agent))
        self._env.step(self._decision)
        if self.render_mode:
            self._stamps = self._artist.stamps()
        self.agents = self._names(batch.alive[0])
        addressed = self._names(batch.alive[0] | batch.terminated[0] | batch.truncated[0])
        infos = self._infos(addressed)
        if not self.agents:
            outcome = self._env.spec.outcomes[batch.outcome[0]]
            infos = {agent: own | {"outcome": outcome} for agent, own in infos.items()}
        return (
            self._observations(addressed),
            self._by_agent(batch.rewards, addressed),
            self._by_agent(batch.terminated, addressed),
            self._by_agent(batch.truncated, addressed),
            infos,
        )

    def state(self) -> Array:
        if not isinstance(self._world, HasGlobalState):
            raise NotImplementedError(f"{self.metadata['name']} has no global state.")
        state: Array = self._world.global_state()[0]
        return state

    def render(self) -> Array | None:
        if self._episode == NO_EPISODE:
            raise TeamlensError("There is nothing to render yet: call reset() first.")
        return np.array(self._painter.paint(self._stamps)) if self.render_mode else None

    def _enter_action(self, agent: str, action: Any) -> None:
        seat, decision = self._seats[agent], self._decision
        try:
            self._translators[agent].read_action(
                action, decision.actions[0, seat], decision.amounts[0, seat]
            )
        except MisfitError:
            raise TeamlensError(
                f"{agent} needs an action in {self.action_spaces[agent]}, not {action!r}."
            ) from None

    def _infos(self, agents: list[str]) -> Infos:
        tell, batch = self._tell, self._env.batch
        infos = {agent: tell(0, self._seats[agent]) if tell else {} for agent in agents}
        if batch.legal[0].tobytes() != self._all_legal:
            for agent in self._names(batch.acting[0]):
                infos[agent][MASK_KEY] = self._translators[agent].mask(
                    batch.legal[0, self._seats[agent]]
                )
        return infos

    def _names(self, mask: Mask) -> list[str]:
        return [agent for agent, wanted in zip(self._seats, mask.tolist(), strict=True) if wanted]

    def _by_agent(self, values: Array, agents: list[str]) -> dict[str, Any]:
        row = values[0].tolist()
        return {agent: row[self._seats[agent]] for agent in agents}

    def _observations(self, agents: list[str]) -> dict[str, Array]:
        batch, observations = self._env.batch, {}
        for name in agents:
            seat = self._seats[name]
            now = batch if batch.alive[0, seat] else batch.as_it_ended()
            observations[name] = self._translators[name].observation(
                now.observations[0, seat], now.images[0, seat], now.legal[0, seat]
            )
        return observations
