"""The joint action that maximises a sum of payoffs on the edges of a graph.

Both solvers read one flat array of values: first by agent and action (0, or minus infinity for an
illegal one), then by edge and the actions of its two agents.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.errors import TeamlensError
from teamlens.core.kernels import chosen_by_type, inlined, unsigned

MOST_TERMS = 10_000_000
Edges = Sequence[tuple[int, int]]
_STEP = np.dtype(
    [(name, np.int64) for name in ("agent", "terms", "entries", "first_scope", "stop_scope")]
)


class Elimination(NamedTuple):
    """Variable elimination (Guestrin, Koller and Parr, 2002), with all indices worked out."""

    steps: Array
    sources: Array
    """By step, entry of the new factor, the agent's action and term: a place among the values."""
    scopes: Array
    """By step: the agents on whom the new factor depends."""
    first_entry: int
    """The new factors follow the edges' among the values."""
    choices: Array

    def fresh(self) -> "Elimination":
        """With scratch arrays of its own."""
        return self._replace(choices=self.choices.copy())

    def value_count(self) -> int:
        return len(self.choices)


class MaxPlus(NamedTuple):
    """Max-plus (Kok and Vlassis, 2006)."""

    first_link: Array
    links: Array
    """Agent i owns `first_link[i]:first_link[i + 1]`: its edges, each as 2 × edge + i's end."""
    ends: Array
    order: Array
    """Breadth first."""
    messages: Array
    """By the link that receives it, and action."""
    beliefs: Array
    trial: Array
    rounds: int

    def fresh(self) -> "MaxPlus":
        return self._replace(
            messages=self.messages.copy(), beliefs=self.beliefs.copy(), trial=self.trial.copy()
        )

    def value_count(self) -> int:
        return (len(self.order) + len(self.ends) // 2 * len(self.beliefs)) * len(self.beliefs)


def plan_elimination(agents: int, actions: int, edges: Edges) -> Elimination:
    """Takes the agent with the fewest neighbours next."""
    scopes = [*((agent,) for agent in range(agents)), *edges]
    starts = np.cumsum([0, *(actions ** len(scope) for scope in scopes)]).tolist()
    first_entry, factors = starts[-1], {agent: set[int]() for agent in range(agents)}
    for factor, scope in enumerate(scopes):
        for agent in scope:
            factors[agent].add(factor)
    steps, sources, kept, terms = [], [], list[int](), 0
    while factors:
        agent = min(factors, key=lambda each: len({n for f in factors[each] for n in scopes[f]}))
        joined = sorted(factors.pop(agent))
        scope = tuple(sorted({each for factor in joined for each in scopes[factor]} - {agent}))
        if (terms := terms + len(joined) * actions ** (len(scope) + 1)) > MOST_TERMS:
            raise TeamlensError(
                f"Variable elimination on this graph adds up more than {MOST_TERMS:,} terms for "
                "each decision. Set algo.solver=max-plus, or choose a sparser algo.graph."
            )
        grid = dict(zip((*scope, agent), np.indices((actions,) * (len(scope) + 1)), strict=True))
        places = [
            starts[f] + sum(grid[n] * actions**k for k, n in enumerate(scopes[f][::-1]))
            for f in joined
        ]
        sources.append(np.stack(np.broadcast_arrays(*places), axis=-1).ravel())
        steps.append((agent, len(joined), actions ** len(scope), len(kept), len(kept) + len(scope)))
        for each in scope:
            factors[each] = factors[each] - set(joined) | {len(scopes)}
        kept, scopes = kept + list(scope), [*scopes, scope]
        starts.append(starts[-1] + actions ** len(scope))
    gathered, choices = np.concatenate(sources).astype(np.uint32), np.zeros(starts[-1], np.int32)
    return Elimination(np.array(steps, _STEP), gathered, np.array(kept, int), first_entry, choices)


def eliminate(plan: Elimination, values: Array, actions: int, chosen: Array) -> None:
    """Exact."""
    source, entry = 0, plan.first_entry
    for step in plan.steps:
        for _ in range(step.entries):
            best, choice = -np.inf, 0
            for action in range(actions):
                total = 0.0
                for _ in range(step.terms):
                    total, source = total + values[plan.sources[unsigned(source)]], source + 1
                if total > best:
                    best, choice = total, action
            values[unsigned(entry)], plan.choices[unsigned(entry)], entry = best, choice, entry + 1
    for step in plan.steps[::-1]:
        entry, place = entry - step.entries, 0
        for agent in plan.scopes[step.first_scope : step.stop_scope]:
            place = place * actions + chosen[agent]
        chosen[step.agent] = plan.choices[entry + place]


def plan_max_plus(agents: int, actions: int, edges: Edges, rounds: int) -> MaxPlus:
    ends = np.array(edges, int).ravel()
    links, first_link = np.argsort(ends), np.searchsorted(np.sort(ends), range(agents + 1))
    order: dict[int, None] = {}
    for root in range(agents):
        reached = [root]
        for agent in reached:
            if agent not in order:
                order[agent] = None
                reached += ends[links[first_link[agent] : first_link[agent + 1]] ^ 1].tolist()
    room = np.zeros((len(ends), actions)), np.zeros(actions), np.zeros(agents, int)
    return MaxPlus(first_link, links, ends, np.array([*order]), *room, rounds)


def max_plus(plan: MaxPlus, values: Array, actions: int, chosen: Array) -> None:
    """Exact on a tree. Otherwise it keeps the best joint action that it has come across."""
    plan.messages[:], best = 0, -np.inf
    for done in range(plan.rounds):
        # Passing inwards and then outwards carries every payoff across a tree in one round.
        change = 0.0
        for place in range(-len(plan.order), len(plan.order)):
            agent = plan.order[place if place >= 0 else -1 - place]
            change = max(change, _send(plan, values, agent))
        total = _decide(plan, values)
        if total > best or done == 0:
            best = total
            for agent, action in enumerate(plan.trial):
                chosen[agent] = action
        if change < 1e-9:
            return


@inlined
def _edge_value(plan: MaxPlus, values: Array, link: int, own: int, theirs: int) -> float:
    actions = len(plan.beliefs)
    cell = theirs * actions + own if link & 1 else own * actions + theirs
    value: float = values[unsigned((len(plan.order) + (link >> 1) * actions) * actions + cell)]
    return value


@inlined
def _send(plan: MaxPlus, values: Array, agent: int) -> float:
    """Returns the largest change in a message."""
    links, change = plan.links[plan.first_link[agent] : plan.first_link[agent + 1]], 0.0
    actions = len(plan.beliefs)
    for own in range(actions):
        plan.beliefs[own] = values[agent * actions + own]
        for link in links:
            plan.beliefs[own] += plan.messages[link, own]
    for link in links:
        sent, first = plan.messages[link ^ 1], 0.0
        for theirs in range(actions):
            most = -np.inf
            for own in range(actions):
                heard = plan.beliefs[own] - plan.messages[link, own]
                most = max(most, heard + _edge_value(plan, values, link, own, theirs))
            # On a cycle, messages would grow without bound if no constant were taken off.
            first = first if theirs else most
            change, sent[theirs] = max(change, abs(most - first - sent[theirs])), most - first
    return change


@inlined
def _decide(plan: MaxPlus, values: Array) -> float:
    """Agents choose in turn, knowing earlier choices, so that ties are broken consistently."""
    plan.trial[:], total, actions = -1, 0.0, len(plan.beliefs)
    for agent in plan.order:
        most, earned, choice = -np.inf, 0.0, 0
        for own in range(actions):
            settled, hoped = values[agent * actions + own], 0.0
            for link in plan.links[plan.first_link[agent] : plan.first_link[agent + 1]]:
                theirs = plan.trial[plan.ends[link ^ 1]]
                if theirs < 0:
                    hoped += plan.messages[link, own]
                else:
                    settled += _edge_value(plan, values, link, own, theirs)
            if settled + hoped > most:
                most, earned, choice = settled + hoped, settled, own
        plan.trial[agent], total = choice, total + earned
    return total


maximise: Callable[[Any, Array, int, Array], None] = chosen_by_type(
    {Elimination: eliminate, MaxPlus: max_plus}
)
"""For kernels. From a plan, its values and the number of actions: fills in the choices."""
