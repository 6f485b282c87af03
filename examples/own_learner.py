"""A learner in NumPy: REINFORCE with a linear policy for each agent."""

import numpy as np
from pydantic import Field

from teamlens import kit


class ReinforceSettings(kit.Settings):
    lr: float = Field(0.1, gt=0, description="The step size.")
    gamma: float = Field(0.7, ge=0, le=1, description="How long an action shares in later rewards.")


class LinearPolicy(kit.Policy):
    def __init__(self, spec, agents, matrices):
        self.agents, self.edges, self.matrices = list(agents), np.array(spec.head_edges), matrices

    def act(self, batch, seats, memory, decision):
        self.seen, self.acted = batch.observations[:, self.agents], seats[:, self.agents, None]
        logits = np.einsum("lao,aoc->lac", self.seen, self.matrices)
        logits[~batch.legal[:, self.agents]] = -np.inf
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        self.chances = odds / odds.sum(axis=-1, keepdims=True)
        decision.probabilities[seats] = self.chances[seats[:, self.agents]]
        kit.draw_actions(batch, seats, self.edges, decision)


class Reinforce(LinearPolicy, kit.Learner):
    """Moves each agent's policy towards the actions that came before the team's rewards."""

    settings_type = ReinforceSettings

    def __init__(self, spec, agents, settings, lanes, seed):
        shape = (len(agents), spec.observation_size, spec.head_edges[-1])
        super().__init__(spec, agents, np.zeros(shape))
        self.settings, self.traces = settings, np.zeros((lanes, *shape))

    @classmethod
    def frozen(cls, spec, agents, settings, weights):
        return LinearPolicy(spec, agents, weights["matrices"])

    def learn(self, batch, decision, remaining):
        chosen = decision.actions[:, self.agents] == np.arange(self.edges[-1])
        self.traces *= self.settings.gamma
        self.traces += self.seen[..., None] * (self.acted * (chosen - self.chances))[:, :, None]
        rewards = batch.rewards[:, self.agents].sum(axis=1)
        gradient = np.tensordot(rewards - rewards.mean(), self.traces, 1) / len(rewards)
        self.matrices += self.settings.lr * remaining * gradient
        self.traces[batch.finished != kit.NO_EPISODE] = 0

    def weights(self):
        return {"matrices": self.matrices.copy()}

    def restore(self, weights, snapshot):
        self.matrices[:] = weights["matrices"]
