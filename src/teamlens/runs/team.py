"""A trained team that plays in anyone's PettingZoo loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.batch import empty_batch
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.policy import Controller, Policy
from teamlens.core.spec import Spec
from teamlens.core.streams import root_key


class Team:
    """Actions are drawn from the policy's probabilities, as in training, and repeat from one
    process to the next."""

    def __init__(self, policy: Policy, spec: Spec, seed: int) -> None:
        self.agents = spec.names
        self._spec = spec
        self._seats = {name: seat for seat, name in enumerate(self.agents)}
        self._batch = empty_batch(spec, 1)
        self._every_action = self._batch.legal.copy()
        self._controller = Controller(policy, spec, 1)
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """Call at the start of each episode. A `seed` restarts the draws of actions."""
        if seed is not None:
            self._seed, self._batch.episode[0] = seed, -1
        self._batch.episode[0] += 1
        self._batch.tick[0] = 0
        self._batch.key[0] = root_key(self._seed, f"play/{self._batch.episode[0]}")

    def act(
        self, observations: Mapping[str, Any], infos: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """An action for each agent in `observations`. An `action_mask` in its info is obeyed."""
        if not isinstance(observations, Mapping):
            kind = type(observations).__name__
            raise TeamlensError(f"act takes a dictionary of observations by agent, not a {kind}.")
        batch = self._batch
        batch.acting[:] = False
        batch.legal[:] = self._every_action
        for name, observation in observations.items():
            self._enter(name, observation, ((infos or {}).get(name) or {}).get("action_mask"))
        batch.alive[:] = batch.acting
        actions = self._controller.decide(batch).actions[0]
        batch.tick[0] += 1
        chosen = actions[:, 0].tolist() if actions.shape[1] == 1 else actions.copy()
        return {name: chosen[self._seats[name]] for name in observations}

    @property
    def probabilities(self) -> dict[str, Array]:
        """What the last `act` drew each action from."""
        drawn_from, acted = self._controller.decision.probabilities[0], self._batch.acting[0]
        return {name: drawn_from[seat].copy() for name, seat in self._seats.items() if acted[seat]}

    def _enter(self, name: str, observation: Any, mask: Any) -> None:
        if name not in self._seats:
            raise unknown("agent", str(name), self.agents)
        seat, batch = self._seats[name], self._batch
        agent, values = self._spec.agents[seat], np.asarray(observation)
        if values.shape != agent.observation_shape:
            raise TeamlensError(
                f"{name} was trained on observations of shape {agent.observation_shape}, not "
                f"{values.shape}. Give the environment the run's settings."
            )
        if not np.isfinite(values).all():
            raise TeamlensError(f"The observation of {name} holds NaN or infinity.")
        batch.observations[0, seat, : values.size] = values.ravel()
        batch.acting[0, seat] = True
        if mask is not None:
            choices = len(agent.heads[0].choices)
            if np.shape(mask) != (choices,) or not np.any(mask):
                raise TeamlensError(
                    f"The action_mask of {name} needs {choices} entries, not all 0."
                )
            batch.legal[0, seat, :choices] = mask
