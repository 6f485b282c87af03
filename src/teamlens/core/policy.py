"""The Policy contract, and the policies that fit every environment."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from teamlens.core.arrays import Array, Mask, Tree
from teamlens.core.batch import Batch, Decision, empty_decision
from teamlens.core.fields import RANGES, range_of
from teamlens.core.kernels import inlined, kernel, unsigned
from teamlens.core.routines import Call, joined
from teamlens.core.spec import Spec
from teamlens.core.streams import agent_key, amount_key, uniform


class Policy(ABC):
    """Chooses actions for a group of seats, from raw observations."""

    def memory(self, lanes: int) -> Tree:
        """Fresh per-lane memory. The caller keeps it and hands it to every `act`."""
        return {}

    @abstractmethod
    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        """Fill in `decision` for `seats`, and leave the other seats as they are."""

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call] | None:
        """The calls that make up `act` for those of `seats` that are acting at the time, if it
        is nothing but kernels."""
        return None


class Wrapper(Policy):
    """A policy that watches or alters another, and keeps that one's memory."""

    def __init__(self, inner: Policy) -> None:
        self.inner = inner

    def memory(self, lanes: int) -> Tree:
        return self.inner.memory(lanes)


class Watched(Wrapper):
    """Shows `watch` each batch that the policy is about to act on."""

    def __init__(self, inner: Policy, watch: Callable[[Batch], None]) -> None:
        super().__init__(inner)
        self._watch = watch

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        self._watch(batch)
        self.inner.act(batch, seats, memory, decision)


class RandomPolicy(Policy):
    """Every agent picks uniformly among its legal actions."""

    def __init__(self, spec: Spec) -> None:
        self._edges = np.array(spec.head_edges)
        self._spans, self._is_amount = spec.spans, spec.is_amount
        self._has_amounts = self._is_amount.any()

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        _act_randomly(batch, seats, self._edges, decision)
        if self._has_amounts:
            draw_amounts(batch, seats[..., None] & self._is_amount, self._spans, decision)


class IdlePolicy(Policy):
    """Every agent plays its no-op, which the spec must declare."""

    def __init__(self, spec: Spec) -> None:
        edges = spec.head_edges
        noops = [agent.noop or (0,) * (len(edges) - 1) for agent in spec.agents]
        self._amounts = np.array(noops, np.float32)
        chosen = np.where(spec.is_amount, range_of(self._amounts, spec.spans), self._amounts)
        self._actions = chosen.astype(np.int32)
        self._probabilities = np.zeros((len(spec.agents), edges[-1]), np.float32)
        np.put_along_axis(self._probabilities, self._actions + edges[:-1], 1, axis=1)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        np.copyto(decision.actions, self._actions, where=seats[..., None])
        np.copyto(decision.amounts, self._amounts, where=seats[..., None])
        np.copyto(decision.probabilities, self._probabilities, where=seats[..., None])


class Lineup(Policy):
    """Shares the seats among policies: in episode k, agent a is played by the policy whose index
    is `seatings[k % len(seatings)][a]`."""

    def __init__(self, policies: Sequence[Policy], seatings: ArrayLike) -> None:
        self._policies = {str(index): policy for index, policy in enumerate(policies)}
        self._seatings = np.asarray(seatings)

    def policy_of(self, agent: int) -> Policy:
        """In the first seating."""
        policy = self._policies[str(self._seatings[0, agent])]
        return policy.policy_of(agent) if isinstance(policy, Lineup) else policy

    def memory(self, lanes: int) -> Tree:
        return {name: policy.memory(lanes) for name, policy in self._policies.items()}

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        seating = self._seatings[batch.episode % len(self._seatings)]
        for index, (name, policy) in enumerate(self._policies.items()):
            policy.act(batch, seats & (seating == index), memory[name], decision)

    def acting(self, batch: Batch, seats: Mask, decision: Decision) -> list[Call] | None:
        if len(self._seatings) > 1:
            return None
        return joined(
            policy.acting(batch, seats & (self._seatings == index), decision)
            for index, policy in enumerate(self._policies.values())
        )


def seated(agents: int, policies: Sequence[Policy], sides: Iterable[Sequence[int]]) -> Policy:
    """Seat each policy for the agents at the same place in `sides`. The first policy also
    takes any agent that no side names."""
    if len(policies) == 1:
        return policies[0]
    places = {agent: place for place, side in enumerate(sides) for agent in side}
    return Lineup(policies, [[places.get(agent, 0) for agent in range(agents)]])


class Controller:
    """A policy together with the memory and the output arrays for a number of lanes."""

    def __init__(self, policy: Policy, spec: Spec, lanes: int) -> None:
        self.policy = policy
        self.memory = policy.memory(lanes)
        self.decision = empty_decision(spec, lanes)

    def decide(self, batch: Batch) -> Decision:
        self.policy.act(batch, batch.acting, self.memory, self.decision)
        return self.decision


@inlined
def draw_action(batch: Batch, lane: int, agent: int, edges: Array, decision: Decision) -> None:
    """Draw a seat's action from its probabilities, with that agent's own stream."""
    stream = agent_key(batch.key[lane], agent)
    probabilities = decision.probabilities[lane, agent]
    heads = len(edges) - 1
    for head in range(heads):
        # Scaling by the total means that rounding can never select a choice of probability 0.
        start, stop, total = unsigned(edges[head]), unsigned(edges[head + 1]), 0.0
        for index in range(start, stop):
            total += probabilities[index]
        threshold = total * uniform(stream, batch.tick[lane] * heads + head)
        choice, passed = 0, 0.0
        for index in range(start, unsigned(stop - 1)):
            passed += probabilities[index]
            choice += passed <= threshold
        decision.actions[lane, agent, head] = choice


@inlined
def blend_evenly(chances: Array, legal: Mask, edges: Array, share: float) -> None:
    """Move `share` of each head's probability to an even spread over its legal choices."""
    for head in range(len(edges) - 1):
        count = 0
        for index in range(edges[head], edges[head + 1]):
            count += legal[index]
        for index in range(edges[head], edges[head + 1]):
            chances[index] += share * (legal[index] / count - chances[index])


@inlined
def commit_action(decision: Decision, lane: int, agent: int, choice: int) -> None:
    """Record a single-headed action that was chosen with certainty."""
    decision.actions[lane, agent, 0] = choice
    for index in range(decision.probabilities.shape[2]):
        decision.probabilities[lane, agent, index] = index == choice


def commit_amounts(decision: Decision, seats: Mask, amounts: Array, spans: Array) -> None:
    """Record actions of nothing but amounts, by seat and head, that were chosen with certainty."""
    chosen = range_of(amounts, spans)
    decision.amounts[seats], decision.actions[seats] = amounts, chosen
    columns = decision.probabilities.shape[-1]
    decision.probabilities[seats] = np.eye(len(RANGES))[chosen].reshape(-1, columns)


@kernel
def draw_actions(batch: Batch, seats: Mask, edges: Array, decision: Decision) -> None:
    """Draw from the probabilities that are already in `decision`."""
    for lane in range(seats.shape[0]):
        for agent in range(seats.shape[1]):
            if seats[lane, agent]:
                draw_action(batch, lane, agent, edges, decision)


@kernel
def draw_amounts(batch: Batch, heads: Mask, spans: Array, decision: Decision) -> None:
    """For `heads`, by lane, agent and head: an even draw from the range that was chosen."""
    for lane in range(heads.shape[0]):
        for agent, head in np.ndindex(heads.shape[1:]):
            if heads[lane, agent, head]:
                stream, number = (
                    amount_key(batch.key[lane], agent),
                    batch.tick[lane] * heads.shape[2],
                )
                place = decision.actions[lane, agent, head] + uniform(stream, number + head)
                low, high = spans[agent, head, 0], spans[agent, head, 1]
                decision.amounts[lane, agent, head] = low + (high - low) * place / len(RANGES)


@kernel
def _act_randomly(batch: Batch, seats: Mask, edges: Array, decision: Decision) -> None:
    for lane in range(seats.shape[0]):
        for agent in range(seats.shape[1]):
            if not seats[lane, agent]:
                continue
            chances = decision.probabilities[lane, agent]
            for index in range(len(chances)):
                chances[index] = 0
            blend_evenly(chances, batch.legal[lane, agent], edges, 1.0)
            draw_action(batch, lane, agent, edges, decision)
