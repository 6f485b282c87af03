"""A run's policies as ONNX models: one per role, or per agent where a role's agents differ."""

import json
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import NamedTuple, TypeAlias

from onnx import ModelProto, helper

from teamlens.core.arrays import Tree
from teamlens.core.errors import TeamlensError
from teamlens.core.spec import Spec
from teamlens.exports.graph import OPSET, Graph
from teamlens.exports.observation import Observation
from teamlens.exports.tables import write_table
from teamlens.learners.tabular.acting import SIGNALLED, TablePolicy
from teamlens.learners.tabular.graphs import GraphPolicy
from teamlens.runs.manifest import Manifest
from teamlens.runs.recipes import LearnerRecipe

PRODUCER = "teamlens"
_IR_VERSION = 8
"""The oldest that has the operator set, so that older runtimes load the files too."""

Writer: TypeAlias = Callable[[Observation, Sequence[int]], None]
"""Completes the graph of one seat, given the seats that it should share a file with."""


class Part(NamedTuple):
    name: str
    seats: list[int]
    graph: Graph

    def model(self, spec: Spec, metadata: dict[str, str]) -> ModelProto:
        model = helper.make_model(
            self.graph.proto(),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
            producer_name=PRODUCER,
            producer_version=version("teamlens"),
        )
        agent = spec.agents[self.seats[0]]
        described = {
            "agents": [spec.names[seat] for seat in self.seats],
            "actions": [choice for head in agent.heads for choice in head.choices],
            "heads": [head.model_dump(exclude_none=True) for head in agent.heads],
        }
        if spec.messages:
            described["speakers"] = spec.names
        helper.set_model_props(model, {k: json.dumps(v) for k, v in described.items()} | metadata)
        return model


def parts_of(manifest: Manifest, weights: Tree) -> Iterator[Part]:
    spec, writers, roles = manifest.spec, dict[int, Writer](), dict[str, list[int]]()
    for side, recipe in enumerate(manifest.learners.values()):
        writers |= dict.fromkeys(recipe.agents, _writer(spec, recipe, weights[str(side)]))
    for seat, agent in enumerate(spec.agents):
        roles.setdefault(agent.role, []).append(seat)

    def graph_of(seat: int, peers: Sequence[int]) -> Graph:
        graph = Graph()
        writers[seat](Observation(graph, spec, seat), peers)
        return graph

    for role, seats in roles.items():
        graph, heads = graph_of(seats[0], seats), spec.agents[seats[0]].heads
        proto = graph.proto()
        if all(
            spec.agents[seat].heads == heads and graph_of(seat, seats).proto() == proto
            for seat in seats[1:]
        ):
            yield Part(role, seats, graph)
        else:
            yield from (Part(spec.names[seat], [seat], graph_of(seat, [seat])) for seat in seats)


def _writer(spec: Spec, recipe: LearnerRecipe, weights: Tree) -> Writer:
    """Types must match exactly, since a user's subclass may act in any way."""
    policy = recipe.frozen(spec, weights)
    if type(policy) is TablePolicy and policy.habit.manner != SIGNALLED:
        return lambda seen, peers: write_table(seen, policy, weights)
    if type(policy) in (TablePolicy, GraphPolicy):
        raise TeamlensError(
            f"{recipe.name} cannot be exported: its agents choose their actions together, and an "
            "ONNX file is one agent's policy. Play the run with teamlens.load, or train a learner "
            "whose agents act alone, such as q or ppo."
        )
    # These import JAX, which tables can do without.
    from teamlens.exports.deep import write_actor, write_greedy
    from teamlens.learners.deep.acting import FrozenPolicy
    from teamlens.learners.dqn.model import QNetwork
    from teamlens.learners.ppo.model import ActorCritic

    if type(policy) is FrozenPolicy:
        senses, model = policy.actor.senses, policy.actor.model
        if type(model) is ActorCritic:
            return lambda seen, peers: write_actor(seen, peers, senses, model, weights)
        if type(model) is QNetwork:
            return lambda seen, peers: write_greedy(seen, peers, senses, model, weights)
    raise TeamlensError(
        f"{recipe.name} cannot be exported: its policy is your own code, which teamlens cannot "
        "turn into ONNX. Play the run with teamlens.load."
    )
