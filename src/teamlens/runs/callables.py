"""Anyone's Python policy, behind the Policy contract."""

import inspect
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from teamlens.core.arrays import Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.errors import TeamlensError
from teamlens.core.policy import Policy, draw_actions
from teamlens.core.spec import Spec
from teamlens.core.translation import MASK_KEY, MisfitError, Translator


class Actor(Protocol):
    def act(self, observations: Any, /) -> Any: ...


class CallablePolicy(Policy):
    """Wraps a function, or an object with `act`, from observations by agent to actions by agent.

    An agent's answer may be its probabilities instead, and we then draw. A parameter named `infos`
    gets the action masks. An object's `reset` is called at the start of each episode. It plays in
    one lane only.
    """

    def __init__(self, policy: Any, spec: Spec) -> None:
        self._answer = getattr(policy, "act", policy)
        if not callable(self._answer):
            raise TeamlensError(
                f"A team is a run, a script's name or a callable, not {type(policy).__name__}."
            )
        self._takes_infos = "infos" in inspect.signature(self._answer).parameters
        self._reset = getattr(policy, "reset", lambda: None)
        self._spec, self._edges = spec, np.array(spec.head_edges)
        self._keys = [int(name) if spec.integer_names else name for name in spec.names]
        self._translators = [Translator(spec, seat) for seat in range(len(spec.agents))]

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        if batch.tick[0] == 0:
            self._reset()
        if not seats.any():
            return
        answers, to_draw = self._ask(batch), np.zeros_like(seats)
        for seat in np.flatnonzero(seats[0]).tolist():
            name = self._keys[seat]
            if not isinstance(answers, Mapping) or name not in answers:
                raise TeamlensError(
                    f"The policy must return a dictionary with an action for each agent, and at "
                    f"step {batch.tick[0]} it gave none for {name}."
                )
            to_draw[0, seat] = self._enter(answers[name], seat, batch.legal[0, seat], decision)
        draw_actions(batch, to_draw, self._edges, decision)

    def _ask(self, batch: Batch) -> Any:
        observations, infos = {}, {}
        for seat in np.flatnonzero(batch.acting[0]).tolist():
            name, translator = self._keys[seat], self._translators[seat]
            seen = batch.observations[0, seat], batch.images[0, seat], batch.legal[0, seat]
            observations[name] = translator.observation(*seen)
            if self._takes_infos:
                infos[name] = {MASK_KEY: translator.mask(seen[2])}
        return self._answer(observations, **({"infos": infos} if self._takes_infos else {}))

    def _enter(self, answer: Any, seat: int, legal: Mask, decision: Decision) -> bool:
        """True if the answer was probabilities. Those behind a bare action are unknown: NaN."""
        agent, translator = self._spec.agents[seat], self._translators[seat]
        probabilities, choices = decision.probabilities[0, seat], len(agent.heads[0].choices)
        is_one_choice = len(agent.heads) == 1 and not agent.heads[0].limits
        if is_one_choice and _are_probabilities(answer, choices) and legal[:choices] @ answer > 0:
            allowed = np.multiply(answer, legal[:choices])
            probabilities[:choices], probabilities[choices:] = allowed / allowed.sum(), 0
            return True
        try:
            translator.read_action(answer, decision.actions[0, seat], decision.amounts[0, seat])
        except MisfitError:
            alternative = f", or {choices} probabilities that sum to 1" * is_one_choice
            raise TeamlensError(
                f"For {agent.name} the policy must return an action in "
                f"{translator.action_space()}{alternative}, not {answer!r:.200}."
            ) from None
        probabilities[:] = np.nan
        return False


def _are_probabilities(answer: Any, choices: int) -> bool:
    values = np.asarray(answer)
    fits = values.dtype.kind in "iuf" and values.shape == (choices,)
    return bool(fits and values.min() >= 0 and abs(values.sum() - 1) < 1e-3)
