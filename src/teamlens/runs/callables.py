"""Anyone's Python policy, behind the Policy contract."""

import re
import runpy
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np

from teamlens.core.arrays import Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.errors import TeamlensError
from teamlens.core.policy import Policy, draw_actions
from teamlens.core.spec import Spec


class Actor(Protocol):
    def act(self, observations: Any, /) -> Any: ...


class CallablePolicy(Policy):
    """Wraps a function, or an object with `act`, from observations by agent to actions by agent.

    An agent's answer may be its probabilities instead, and we then draw. An object's `reset` is
    called at the start of each episode. It plays in one lane only.
    """

    def __init__(self, policy: Any, spec: Spec) -> None:
        self._answer = getattr(policy, "act", policy)
        if not callable(self._answer):
            raise TeamlensError(
                f"A team is a run, a script's name or a callable, not {type(policy).__name__}."
            )
        self._reset = getattr(policy, "reset", lambda: None)
        self._spec, self._edges = spec, np.array(spec.head_edges)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        if batch.tick[0] == 0:
            self._reset()
        if not seats.any():
            return
        observations = {
            agent.name: seen[: agent.observation_size].reshape(agent.observation_shape).copy()
            for agent, seen, acts in zip(
                self._spec.agents, batch.observations[0], batch.acting[0], strict=True
            )
            if acts
        }
        answers = self._answer(observations)
        to_draw = np.zeros_like(seats)
        for seat in np.flatnonzero(seats[0]).tolist():
            name = self._spec.agents[seat].name
            if not isinstance(answers, Mapping) or name not in answers:
                raise TeamlensError(
                    f"The policy must return a dictionary with an action for each agent, and at "
                    f"step {batch.tick[0]} it gave none for {name}."
                )
            to_draw[0, seat] = self._enter(np.asarray(answers[name]), seat, decision)
        draw_actions(batch, to_draw, self._edges, decision)

    def _enter(self, answer: Any, seat: int, decision: Decision) -> bool:
        """True if the answer was probabilities. Those behind a bare action are unknown: NaN."""
        agent, probabilities = self._spec.agents[seat], decision.probabilities[0, seat]
        if answer.dtype.kind in "iub" and answer.size == len(agent.heads):
            decision.actions[0, seat], probabilities[:] = answer, np.nan
            return False
        choices = len(agent.heads[0].choices)
        fits = answer.dtype.kind in "iuf" and answer.shape == (choices,) and len(agent.heads) == 1
        if not (fits and answer.min() >= 0 and abs(answer.sum() - 1) < 1e-3):
            raise TeamlensError(
                f"For {agent.name} the policy must return an action in {agent.action_space()}, or "
                f"{choices} probabilities that sum to 1, not {answer.tolist()!r}."
            )
        probabilities[:choices], probabilities[choices:] = answer, 0
        return True


def names_code(text: str) -> bool:
    """Whether `text` is `module:name` or `file.py:name`, and not a path."""
    return bool(re.fullmatch(r"(.+\.py|[\w.]{2,}):\w+", text)) and not Path(text).exists()


def import_named(text: str) -> Any:
    source, _, name = text.rpartition(":")
    try:
        return runpy.run_path(source)[name] if source.endswith(".py") else resolve_name(text)
    except (ImportError, FileNotFoundError, KeyError, AttributeError) as error:
        raise TeamlensError(f"Cannot load {name!r} from {source}: {error!r}.") from error
