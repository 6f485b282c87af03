"""Influence for a policy that leaves nothing to chance, or does not say what it left."""

from dataclasses import replace

import numpy as np

from teamlens.analysis.arena import Arena
from teamlens.analysis.findings import Evidence, Finding
from teamlens.analysis.play import Play
from teamlens.analysis.questions.influence import measure_influence
from teamlens.core.arrays import Mask, Tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.policy import Policy, Wrapper, draw_actions, draw_amounts
from teamlens.core.spec import Spec
from teamlens.runs.wording import number

PROBE_SHARE = 0.05
_OTHER_STREAM = np.uint64(0x5DEECE66D)


class Blended(Wrapper):
    """Replaces a share of some agents' actions, by a random legal one or by the first."""

    def __init__(
        self, inner: Policy, spec: Spec, agents: Mask, share: float, at_random: bool
    ) -> None:
        super().__init__(inner)
        self._edges, self._agents = np.array(spec.head_edges), agents
        self._spans, self._is_amount = spec.spans, spec.is_amount
        self._share, self._at_random = share, at_random

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        self.inner.act(batch, seats, memory, decision)
        blended = seats & self._agents
        for head, (start, stop) in enumerate(zip(self._edges, self._edges[1:], strict=False)):
            legal = batch.legal[blended, start:stop]
            other = legal if self._at_random else legal & (legal.cumsum(axis=1) == 1)
            meant = decision.actions[blended, head, None] == np.arange(stop - start)
            mix = (1 - self._share) * meant + self._share * other / other.sum(axis=1, keepdims=True)
            decision.probabilities[blended, start:stop] = mix
        # The inner policy may have drawn from the agent's own stream, so this draw needs another.
        other_streams, before = (
            batch._replace(key=batch.key ^ _OTHER_STREAM),
            decision.actions.copy(),
        )
        draw_actions(other_streams, blended, self._edges, decision)
        moved = (decision.actions != before) & self._is_amount
        draw_amounts(other_streams, moved, self._spans, decision)


def probe_influence(arena: Arena, unprobed: Play) -> Evidence | Finding:
    members = np.isin(range(len(arena.spec.agents)), arena.team)
    play = arena.record(
        lambda env: Blended(arena.policy(env), arena.spec, members, PROBE_SHARE, True)
    )
    evidence = measure_influence(play)
    if isinstance(evidence, Finding):
        return evidence
    assert play.reward is not None and unprobed.reward is not None
    lost = float(unprobed.reward.sum() - play.reward.sum()) / play.episodes
    note = (
        f"Measured with {PROBE_SHARE:.0%} of actions made random, which cost {number(lost)} of "
        "return per episode."
    )
    return replace(evidence, caveats=[*evidence.caveats, note], details={"return_lost": lost})
