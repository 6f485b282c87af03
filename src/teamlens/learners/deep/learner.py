"""The Learner that PPO and DQN both are.

One thread plays a window while another learns from the window before it. The acting policy is so
always exactly one update behind, which keeps a run repeatable.
"""

from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from math import prod
from typing import Any, ClassVar

import numpy as np

from teamlens.core.arrays import Mask, Tree, copy_tree, fill_tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.learner import Learner, usual_lanes
from teamlens.core.machine import check_memory, usable_cores
from teamlens.core.policy import Policy
from teamlens.core.spec import Spec
from teamlens.core.threads import LaneThreads
from teamlens.core.transitions import collect_step
from teamlens.learners.deep.acting import Actor, FrozenPolicy, Model
from teamlens.learners.deep.devices import device_for, moved
from teamlens.learners.deep.inputs import Senses
from teamlens.learners.deep.settings import DeepSettings
from teamlens.learners.deep.trainer import Progress, Trainer
from teamlens.learners.deep.window import Window

_SEATS, _IMAGE_SEATS = {"cpu": 1024, "gpu": 16_384}, {"cpu": 128, "gpu": 512}


class DeepLearner(Learner):
    trainer_type: ClassVar[type[Trainer]]
    memory_advice: ClassVar[str] = "algo.lanes, algo.horizon or algo.width"

    def __init__(
        self, spec: Spec, agents: Sequence[int], settings: DeepSettings, lanes: int, seed: int
    ) -> None:
        self.period, self.settings = settings.horizon, settings
        self._actor = actor = Actor(spec, *self.design(spec, agents, settings))
        self._team = np.array(spec.teams[spec.agents[agents[0]].team])
        self._is_central = self.uses_state(settings)
        self._trainer = self.trainer_type(spec, agents, actor, settings, seed)
        gpu = self._trainer.gpu
        # On a CPU the update is the slower side, and quicker play would only take its core.
        self.threads = actor.senses.threads = LaneThreads(1 if gpu is None else usable_cores())
        self._window, self._spare_window = (
            Window(actor.senses, actor.heads, settings.horizon, lanes, gpu) for _ in range(2)
        )
        self._slot, self._memory, self._remaining = 1, Tree(), np.ones(())
        self._worker = ThreadPoolExecutor(1, "teamlens-update")
        self._act_with(self._trainer.begin())
        self._latest: Future[Progress] = self._worker.submit(lambda: self._acting)

    @classmethod
    @abstractmethod
    def design(cls, spec: Spec, agents: Sequence[int], settings: Any) -> tuple[Senses, Model]: ...

    def exploration(self, remaining: float) -> float:
        return 0.0

    @classmethod
    def defaults(cls, spec: Spec, agents: Sequence[int], given: Any) -> dict[str, Any]:
        forms = {spec.agents[agent].observation_fields for agent in agents}
        return {"sharing": "role"} if len(forms) > 1 else {}

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: DeepSettings) -> int:
        device_for(settings.device)
        lanes = settings.lanes or cls._usual_lanes(spec, agents, settings)
        needed = cls.bytes_needed(spec, agents, settings, lanes)
        check_memory(needed, "These settings", f"Lower {cls.memory_advice}.")
        return lanes

    @classmethod
    def bytes_needed(cls, spec: Spec, agents: Sequence[int], settings: Any, lanes: int) -> float:
        """A rough count: each term is a size times the copies of it that exist at once."""
        senses, model = cls.design(spec, agents, settings)
        sizes, seats, image = senses.sizes, lanes * len(agents), prod(spec.image_shape)
        observations = 6 * lanes * len(spec.agents) * (4 * spec.observation_size + image)
        decision = 4 * (sizes.features + sizes.memory + sizes.state + 16) + sizes.choices + image
        windows = 2 * (1 + settings.horizon) * seats * decision
        return float(observations + windows + 80 * sum(layer.size for layer in model.layers))

    @classmethod
    def frozen(cls, spec: Spec, agents: Sequence[int], settings: Any, weights: Tree) -> Policy:
        senses, model = cls.design(spec, agents, settings)
        senses.drop_state()
        return FrozenPolicy(Actor(spec, senses, model.for_acting()), weights)

    def memory(self, lanes: int) -> Tree:
        return self._actor.memory(lanes)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        actor, window, self._memory = self._actor, self._window, memory
        inputs = window.slots[self._slot]
        seen = batch.alive if self._is_central else seats
        actor.senses.read(batch, seen, inputs, window.frames, in_turn=True)
        if memory:
            actor.forget_the_departed(batch, memory)
            inputs.memory[:] = memory["gru"]
        predictions = actor.predict(self._parameters, inputs, window.planes())
        exploration = self.exploration(float(self._remaining))
        actor.decide(predictions, batch, seats, memory, decision, exploration)
        window.record(self._slot, batch, seats, decision, predictions)

    def learn(self, batch: Batch, decision: Decision, remaining: float) -> None:
        window, agents = self._window, self._actor.senses.agents
        if batch.truncated.any():
            window.note_timeouts(batch, self._memory)
        collect_step(window.transitions, batch, agents, self._team, self.settings.team_spirit)
        self._slot += 1
        if self._slot > self.period:
            self._hand_over(remaining)

    def figures(self) -> dict[str, float]:
        return dict(zip(self._trainer.figure_names, self._acting.figures.tolist(), strict=True))

    def weights(self) -> Tree:
        return copy_tree(self._latest.result().parameters)

    def snapshot(self) -> Tree:
        progress = {"acting": self._acting._asdict(), "latest": self._latest.result()._asdict()}
        del progress["latest"]["parameters"]
        return copy_tree({**progress, **self._loose_ends()})

    def restore(self, weights: Tree, snapshot: Tree) -> None:
        self._latest.result()
        self._act_with(self._trainer.on_device(Progress(**snapshot["acting"])))
        latest = Progress(parameters=weights, **snapshot["latest"])
        self._latest = self._worker.submit(self._trainer.on_device, latest)
        fill_tree(self._loose_ends(), snapshot)

    def close(self) -> None:
        self._worker.shutdown()
        self.threads.close()

    @classmethod
    def _usual_lanes(cls, spec: Spec, agents: Sequence[int], settings: DeepSettings) -> int:
        seats = (_IMAGE_SEATS if spec.image_shape[0] else _SEATS)[settings.device]
        lanes = min(spec.most_lanes, max(8, seats // len(agents)))
        return min(lanes, usual_lanes(spec)) if spec.step_cost else lanes

    def _act_with(self, progress: Progress) -> None:
        self._acting = progress
        self._parameters = moved(progress.parameters, device_for(self.settings.device))

    def _hand_over(self, remaining: float) -> None:
        self._act_with(self._latest.result())
        full, fresh = self._window, self._spare_window
        fresh.follow(full)
        self._window, self._spare_window, self._slot = fresh, full, 1
        self._remaining[...] = remaining
        self._latest = self._worker.submit(self._trainer.improve, self._acting, full, remaining)

    def _loose_ends(self) -> Tree:
        return {"open": self._window.open_decisions(), "remaining": self._remaining}
