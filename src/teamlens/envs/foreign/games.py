"""One instance of a PettingZoo or Gymnasium environment, behind one small interface."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from gymnasium.spaces import Space, Tuple
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import aec_to_parallel_wrapper

from teamlens.core.errors import TeamlensError

Name: TypeAlias = Hashable


class Results(NamedTuple):
    rewards: Mapping[Name, Any]
    truncated: Sequence[Name]
    """Whoever else has left `playing` was terminated."""


class Game(ABC):
    api: str
    takes_turns = False
    hides_time_limit = False
    """Whether it may report its time limit as a termination."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.playing: list[Name] = []
        self.acting: list[Name] = []
        self.observations: dict[Name, Any] = {}
        self.infos: dict[Name, Any] = {}

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, actions: Mapping[Name, Any]) -> Results: ...

    def begin(self, seed: int) -> None:
        self.reset(seed)
        if not self.playing:
            raise TeamlensError("no agent is in play after reset()")

    def observe(self, agent: Name) -> Any:
        """For an agent that plays or was just truncated. KeyError if the game gave nothing."""
        return self.observations[agent]

    def close(self) -> None:
        with suppress(Exception):  # all that was wanted of it is done
            self.env.close()

    def possible_agents(self) -> list[Name]:
        return list(getattr(self.env, "possible_agents", ()))

    def spaces(self, agent: Name) -> tuple[Space[Any], Space[Any]]:
        return self.env.observation_space(agent), self.env.action_space(agent)


class ParallelGame(Game):
    api = "PettingZoo parallel"

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        if type(env) is aec_to_parallel_wrapper:
            # That wrapper has each agent observe twice per step, and throws the first away.
            env.aec_env.last = partial(env.aec_env.last, observe=False)

    def reset(self, seed: int) -> None:
        self.observations, infos = _parts(self.env.reset(seed=seed), "reset", 2)
        self.infos, self.playing = infos or {}, list(self.env.agents)
        self.acting = self.playing

    def step(self, actions: Mapping[Name, Any]) -> Results:
        observations, rewards, ended, cut, infos = _parts(self.env.step(actions), "step", 5)
        truncated = [agent for agent in self.playing if cut.get(agent) and not ended.get(agent)]
        last_seen = {agent: self.observations[agent] for agent in truncated}
        self.observations, self.infos = last_seen | dict(observations), infos or {}
        self.playing = [each for each in self.env.agents if not (ended.get(each) or cut.get(each))]
        self.acting = self.playing
        return Results(rewards, truncated)


class TurnGame(Game):
    api = "PettingZoo turn-based (AEC)"
    takes_turns = True

    def reset(self, seed: int) -> None:
        self.env.reset(seed=seed)
        self._find_next()

    def step(self, actions: Mapping[Name, Any]) -> Results:
        self.env.step(actions[self.env.agent_selection])
        rewards = dict(self.env.rewards)
        return Results(rewards, self._find_next())

    def observe(self, agent: Name) -> Any:
        return self.observations[agent] if agent in self.observations else self.env.observe(agent)

    def _find_next(self) -> list[Name]:
        """Step each finished agent once with None, as the API asks. Returns the truncated."""
        env, truncated = self.env, []
        self.observations, self.infos = {}, dict(env.infos)
        while env.agents:
            agent = env.agent_selection
            if not (env.terminations[agent] or env.truncations[agent]):
                break
            if not env.terminations[agent]:
                truncated.append(agent)
                self.observations[agent] = env.observe(agent)
            env.step(None)
            if agent in env.agents:
                raise TeamlensError(f"{agent} stays among the agents after its step with None")
        self.playing = list(env.agents)
        self.acting = [env.agent_selection] if self.playing else []
        return truncated


class GymGame(Game):
    """One tuple entry per agent. Without tuples, a single agent."""

    api = "Gymnasium"
    hides_time_limit = True

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        spaces = env.observation_space, env.action_space
        self._is_joint = all(isinstance(each, Tuple) for each in spaces) and len(spaces[0]) == len(
            spaces[1]
        )
        pairs = zip(*spaces, strict=True) if self._is_joint else [spaces]
        self._spaces = {f"agent_{index}": pair for index, pair in enumerate(pairs)}
        self._actions: dict[Name, Any] = {}

    def possible_agents(self) -> list[Name]:
        return list(self._spaces)

    def spaces(self, agent: Name) -> tuple[Space[Any], Space[Any]]:
        return self._spaces[str(agent)]

    def reset(self, seed: int) -> None:
        self._note(*_parts(self.env.reset(seed=seed), "reset", 2))
        self.playing = self.acting = self.possible_agents()

    def step(self, actions: Mapping[Name, Any]) -> Results:
        # The tuple needs an entry for those who have left, too. They repeat their last.
        self._actions |= actions
        joint = tuple(self._actions[agent] for agent in self._spaces)
        answer = self.env.step(joint if self._is_joint else joint[0])
        observation, *by_agent, info = _parts(answer, "step", 5)
        rewards, ended, cut = map(self._each, by_agent)
        self._note(observation, info)
        truncated = [agent for agent in self.playing if cut[agent] and not ended[agent]]
        self.playing = self.acting = [a for a in self.playing if not (ended[a] or cut[a])]
        return Results(rewards, truncated)

    def _note(self, observation: Any, info: Mapping[str, Any]) -> None:
        seen = observation if self._is_joint else [observation]
        self.observations = dict(zip(self._spaces, seen, strict=False))
        self.infos = dict.fromkeys(self._spaces, info)
        if self._is_joint and "action_mask" in info:
            masks = zip(self._spaces, info["action_mask"], strict=True)
            self.infos = {agent: {**info, "action_mask": mask} for agent, mask in masks}

    def _each(self, value: Any) -> dict[Name, Any]:
        values = value if np.ndim(value) else [value] * len(self._spaces)
        return dict(zip(self._spaces, values, strict=True))


def as_game(env: Any) -> Game:
    if isinstance(env, AECEnv):
        can_be_parallel = getattr(env, "metadata", {}).get("is_parallelizable")
        return ParallelGame(aec_to_parallel_wrapper(env)) if can_be_parallel else TurnGame(env)
    if isinstance(env, gymnasium.Env):
        return GymGame(env)
    if isinstance(env, ParallelEnv) or all(hasattr(env, each) for each in ("reset", "step")):
        return ParallelGame(env)
    raise TeamlensError(
        f"it gave a {type(env).__name__}, not a PettingZoo or Gymnasium environment"
    )


def _parts(answer: Any, method: str, count: int) -> Any:
    if not isinstance(answer, tuple | list) or len(answer) != count:
        wanted = (
            "observations, rewards, terminations, truncations" if count == 5 else "observations"
        )
        raise TeamlensError(f"{method}() must return {wanted} and infos")
    return answer
