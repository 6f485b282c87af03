"""A trained team that plays in anyone's PettingZoo loop."""

from collections.abc import Mapping
from typing import Any

from teamlens.core.arrays import Array
from teamlens.core.batch import empty_batch
from teamlens.core.errors import TeamlensError
from teamlens.core.policy import Controller, Policy
from teamlens.core.seating import Seating
from teamlens.core.spec import Spec
from teamlens.core.streams import root_key
from teamlens.core.translation import MASK_KEY, BlankMaskError, MisfitError, Translator
from teamlens.envs import messages


class Team:
    """Actions are drawn from the policy's probabilities, as in training, and repeat from one
    process to the next."""

    def __init__(self, policy: Policy, spec: Spec, seed: int) -> None:
        self.agents = spec.names
        self._spec, self._seating = spec, Seating(spec)
        self._translators = [Translator(spec, seat) for seat in range(len(self.agents))]
        self._batch = empty_batch(spec, 1)
        self._controller = Controller(policy, spec, 1)
        self._relay = messages.Relay(spec, 1)
        self._seats: dict[Any, int] = {}
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """Call at the start of each episode. A `seed` restarts the draws of actions."""
        if seed is not None:
            self._seed, self._batch.episode[0] = seed, -1
        self._batch.episode[0] += 1
        self._batch.tick[0] = 0
        self._batch.key[0] = root_key(self._seed, f"play/{self._batch.episode[0]}")
        self._seating.clear()
        self._relay.hush(0)

    def act(
        self, observations: Mapping[Any, Any], infos: Mapping[Any, Any] | None = None
    ) -> dict[Any, Any]:
        """An action for each agent in `observations`. An `action_mask` is obeyed, and messages
        are passed among the agents unless the observations already bring them."""
        if not isinstance(observations, Mapping):
            kind = type(observations).__name__
            raise TeamlensError(f"act takes a dictionary of observations by agent, not a {kind}.")
        batch = self._batch
        relays = bool(self._spec.messages) and not any(map(_has_messages, observations.values()))
        self._take_seats(observations)
        for name, seat in self._seats.items():
            seen = observations[name]
            if relays:
                seen = {messages.OBSERVATION: seen, messages.HEARD: self._relay.heard()[0, seat]}
            batch.acting[0, seat] = self._enter(name, seat, seen, (infos or {}).get(name))
        if self._seats and not batch.acting.any():
            raise TeamlensError(f"The {MASK_KEY} of {next(iter(self._seats))} allows no action.")
        self._seats = {name: seat for name, seat in self._seats.items() if batch.acting[0, seat]}
        batch.alive[:] = batch.acting
        decision = self._controller.decide(batch)
        batch.tick[0] += 1
        if relays:
            self._relay.speak(batch.acting, decision.actions[..., -1])
        actions = {
            name: self._translators[seat].action(
                decision.actions[0, seat], decision.amounts[0, seat]
            )
            for name, seat in self._seats.items()
        }
        return (
            {name: each[messages.ACTION] for name, each in actions.items()} if relays else actions
        )

    @property
    def probabilities(self) -> dict[Any, Array]:
        """What the last `act` drew each action from, with all heads side by side."""
        drawn_from, possible = self._controller.decision.probabilities[0], self._spec.possible
        return {name: drawn_from[seat, possible[seat]] for name, seat in self._seats.items()}

    def _take_seats(self, observations: Mapping[Any, Any]) -> None:
        batch = self._batch
        batch.terminated[:] = batch.acting[:] = False
        if self._spec.open_seats and not self._spec.takes_turns:
            for gone in [
                name for name in self._seating.seats if name not in map(str, observations)
            ]:
                batch.terminated[0, self._seating.seats[gone]] = True
                self._seating.vacate(gone)
        self._seats = {name: self._seating.seat_of(name) for name in observations}

    def _enter(self, name: Any, seat: int, observation: Any, info: Any) -> bool:
        """False for a blank mask, which is how a final observation may come."""
        batch, translator = self._batch, self._translators[seat]
        try:
            translator.read_observation(
                observation, batch.observations[0, seat], batch.images[0, seat]
            )
            translator.read_mask(observation, info, batch.legal[0, seat])
        except BlankMaskError:
            return False
        except MisfitError as misfit:
            raise TeamlensError(
                f"The observation of {name} {misfit}. It must be as in training."
            ) from None
        return True


def _has_messages(observation: Any) -> bool:
    keys = {messages.OBSERVATION, messages.HEARD}
    return isinstance(observation, Mapping) and set(observation) == keys
