"""DQN, VDN and QMIX as Learners."""

from collections.abc import Sequence
from math import prod
from typing import Any, ClassVar

from teamlens.core.errors import TeamlensError
from teamlens.core.spec import Spec
from teamlens.learners.deep.inputs import Senses
from teamlens.learners.deep.learner import DeepLearner
from teamlens.learners.dqn.model import Mixing, QNetwork
from teamlens.learners.dqn.settings import DqnSettings
from teamlens.learners.dqn.trainer import DqnTrainer

_USUAL_REPLAY_BYTES = {"cpu": 500_000_000, "gpu": 2_000_000_000}
_GPU_REPLAY = 2_000_000


class Dqn(DeepLearner):
    """Double DQN with n-step returns, and one replay buffer for the whole team."""

    settings_type = DqnSettings
    trainer_type = DqnTrainer
    memory_advice = "algo.replay, algo.lanes or algo.width"
    mixing: ClassVar[Mixing] = "none"
    settings: DqnSettings

    @classmethod
    def design(
        cls, spec: Spec, agents: Sequence[int], settings: DqnSettings
    ) -> tuple[Senses, QNetwork]:
        senses = Senses(spec, agents, settings, 0, cls.uses_state(settings))
        return senses, QNetwork.design(spec, agents, settings, senses.sizes, cls.mixing)

    @classmethod
    def uses_state(cls, given: Any) -> bool:
        return cls.mixing == "monotonic"

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: DqnSettings) -> dict[str, Any]:
        suited = super().defaults(spec, agents, given)
        has_many_lanes = given.device == "gpu" and not spec.step_cost
        fitting = _USUAL_REPLAY_BYTES[given.device] // cls._decision_bytes(spec, agents, given)
        suited["replay"] = max(1, min(_GPU_REPLAY if has_many_lanes else given.replay, fitting))
        if spec.image_shape[0]:
            suited |= {"width": 128, "batch_size": 256, "lr": 5e-4}
        if has_many_lanes:
            # A gradient step costs a GPU much the same whatever its size.
            size, ratio = (1024, 2) if spec.image_shape[0] else (4096, 1)
            suited |= {"horizon": 16, "batch_size": size, "replay_ratio": ratio}
        if cls.mixing != "none":
            if given.team_spirit != 1:
                raise TeamlensError(
                    "A mixer learns from the team's reward: algo.team_spirit must be 1."
                )
            suited["team_spirit"] = 1
        if spec.step_cost:
            suited |= {"replay_ratio": 4, "batch_size": 256}
        return suited

    @classmethod
    def misfit(cls, spec: Spec, agents: Sequence[int]) -> str | None:
        if spec.is_amount[list(agents)].any():
            return "needs discrete actions, and these are continuous"
        if cls.mixing != "none" and spec.takes_turns and len(agents) > 1:
            return "needs teammates who act at once, and these take turns"
        return None

    @classmethod
    def bytes_needed(cls, spec: Spec, agents: Sequence[int], settings: Any, lanes: int) -> float:
        windows = 4 * (1 + settings.horizon) * lanes * len(agents)
        replay = max(settings.replay, windows) * cls._decision_bytes(spec, agents, settings)
        return float(super().bytes_needed(spec, agents, settings, lanes) + replay)

    def exploration(self, remaining: float) -> float:
        return self.settings.epsilon(remaining)

    def figures(self) -> dict[str, float]:
        return super().figures() | {"epsilon": self.exploration(float(self._remaining))}

    @classmethod
    def _decision_bytes(cls, spec: Spec, agents: Sequence[int], settings: DqnSettings) -> int:
        sizes = cls.design(spec, agents, settings)[0].sizes
        numbers = sizes.features + sizes.state // len(agents) + len(spec.head_edges) + 8
        return 4 * numbers + sizes.choices + prod(sizes.patching.plane_shape)


class Vdn(Dqn):
    """DQN in which the team's value is the sum of its agents' values."""

    mixing = "sum"


class Qmix(Dqn):
    """DQN in which the team's value is a learned, monotonic mix of its agents' values."""

    mixing = "monotonic"
