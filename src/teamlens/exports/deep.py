"""From a network's outputs to what is drawn from: the models of PPO and DQN, and their actor."""

from collections.abc import Sequence

import numpy as np

from teamlens.core.arrays import Tree
from teamlens.core.fields import RANGES
from teamlens.exports.graph import DEVIATION, MEAN, NEXT_MEMORY, PROBABILITIES, Value
from teamlens.exports.network import Member
from teamlens.exports.observation import Observation
from teamlens.learners.deep.inputs import Senses
from teamlens.learners.dqn.model import QNetwork
from teamlens.learners.ppo.model import (
    FORBIDDEN_LOGIT,
    LOG_DEVIATION,
    LOG_DEVIATION_LIMITS,
    ActorCritic,
)


def write_actor(
    seen: Observation, peers: Sequence[int], senses: Senses, model: ActorCritic, weights: Tree
) -> None:
    graph, member = seen.graph, Member(senses, model.actor, weights, seen.seat)
    outputs, memory = member.outputs(seen, peers)
    chances, means, deviations = [], [], []
    for number, (head, scores) in enumerate(zip(seen.heads, _by_head(seen, outputs), strict=True)):
        if not head.limits:
            chances.append(scores.op("Softmax"))
            continue
        log_deviation = weights[LOG_DEVIATION][model.head_owners[member.number], number]
        mean, deviation = scores.cut(0, 1), np.exp(log_deviation.clip(*LOG_DEVIATION_LIMITS))
        chances.append(_range_chances(mean, float(deviation)))
        low, high = head.span
        means.append(mean * ((high - low) / 2) + (high + low) / 2)
        deviations.append(deviation * (high - low) / 2)
    graph.output(PROBABILITIES, graph.join(chances), seen.choices)
    if memory:
        graph.output(NEXT_MEMORY, memory, senses.sizes.memory)
    if means:
        graph.output(MEAN, graph.join(means), len(means))
        graph.output(DEVIATION, graph.repeated(np.array(deviations, np.float32)), len(means))


def write_greedy(
    seen: Observation, peers: Sequence[int], senses: Senses, model: QNetwork, weights: Tree
) -> None:
    outputs, _ = Member(senses, model.network, weights, seen.seat).outputs(seen, peers)
    best = [
        scores.op("ArgMax", axis=-1).op("Equal", np.arange(len(head.choices)))
        for head, scores in zip(seen.heads, _by_head(seen, outputs), strict=True)
    ]
    seen.graph.output(PROBABILITIES, seen.graph.join(best).cast(np.float32), seen.choices)


def _by_head(seen: Observation, outputs: Value) -> list[Value]:
    """Without padding, and with illegal choices far below all others."""
    heads = zip(seen.spec.head_edges, seen.heads, strict=False)
    scores = [outputs.cut(first, first + len(head.choices)) for first, head in heads]
    for number, legal in seen.legal().items():
        scores[number] = legal.op("Where", scores[number], FORBIDDEN_LOGIT)
    return scores


def _range_chances(mean: Value, deviation: float) -> Value:
    """Under a normal distribution, with the span as ±1. The outer ranges have no far end."""
    graph, tops = mean.graph, np.linspace(-1, 1, len(RANGES) + 1, dtype=np.float32)[1:-1]
    below = (graph.op("Sub", tops, mean) / (deviation * 2**0.5)).op("Erf") * 0.5 + 0.5
    none = graph.zeros(1)
    return (graph.join([below, none + 1.0]) - graph.join([none, below])).op("Relu")
