"""PPO as a Learner. Its ratio corrects for the acting policy's lag of one update."""

from collections.abc import Sequence
from typing import Any

from teamlens.core.spec import Spec
from teamlens.learners.deep.inputs import Senses
from teamlens.learners.deep.learner import DeepLearner
from teamlens.learners.ppo.model import ActorCritic
from teamlens.learners.ppo.settings import MappoSettings, PpoSettings
from teamlens.learners.ppo.trainer import PpoTrainer


class Ppo(DeepLearner):
    """Proximal policy optimisation, for choices and amounts, with an optional GRU."""

    settings_type = PpoSettings
    trainer_type = PpoTrainer

    @classmethod
    def design(
        cls, spec: Spec, agents: Sequence[int], settings: PpoSettings
    ) -> tuple[Senses, ActorCritic]:
        memory = settings.width * settings.gru
        senses = Senses(spec, agents, settings, memory, cls.uses_state(settings))
        return senses, ActorCritic.design(spec, agents, settings, senses.sizes)

    @classmethod
    def uses_state(cls, given: PpoSettings) -> bool:
        return given.critic == "central"

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: PpoSettings) -> dict[str, Any]:
        suited = super().defaults(spec, agents, given)
        if spec.image_shape[0]:
            suited |= {"width": 128, "minibatches": 8, "lr": 5e-4}
        if given.device == "gpu" and not spec.step_cost:
            # More lanes mean fewer updates, so each has to go further.
            further = {"epochs": 4} if spec.image_shape[0] else {"epochs": 2, "lr": 2e-3}
            suited |= {"horizon": 16, **further}
        if spec.step_cost:
            # Steps are dear and arithmetic is cheap, so each step is learned from many times.
            suited |= {"gamma": 0.97, "gae_lambda": 0.9, "epochs": 4, "minibatches": 8}
        if spec.takes_turns and len(spec.teams) > 1:
            # Rivals must try enough moves to see odd positions, and in the end stop blundering.
            suited |= {"entropy": 0.2, "entropy_falls": True, "gamma": 0.99, "gae_lambda": 0.6}
            suited |= {"width": 128, "lr": 2e-3}
        if spec.is_amount.all():
            suited |= {"entropy": 0.001}
        return suited


class Mappo(Ppo):
    """PPO with a centralised critic, which sees the whole team and the global state."""

    settings_type = MappoSettings
