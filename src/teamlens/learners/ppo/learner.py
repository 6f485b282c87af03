"""PPO as a Learner.

One thread plays a window while another learns from the window before it. The acting policy is so
always exactly one update behind, which keeps a run repeatable; PPO's ratio corrects for the lag.
"""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from teamlens.core.arrays import Mask, Tree, copy_tree, fill_tree
from teamlens.core.batch import Batch, Decision
from teamlens.core.errors import TeamlensError
from teamlens.core.learner import Learner
from teamlens.core.policy import Policy
from teamlens.core.spec import Spec
from teamlens.core.streams import root_key
from teamlens.core.transitions import (
    NO_DECISION,
    carry_over,
    collect_step,
    empty_transitions,
    open_decisions,
)
from teamlens.learners.deep.devices import training_device
from teamlens.learners.ppo.policy import Actor, FrozenPolicy
from teamlens.learners.ppo.rollout import empty_choices, record_choices
from teamlens.learners.ppo.settings import PpoSettings
from teamlens.learners.ppo.trainer import Progress, Timeout, Trainer, Window
from teamlens.learners.ppo.update import FIGURES

_DEFAULT_SEATS = {"cpu": 1024, "gpu": 16384}
_MOST_BYTES = 8e9


class Ppo(Learner):
    """Proximal policy optimisation, with an entity-aware encoder."""

    settings_type = PpoSettings

    def __init__(
        self, spec: Spec, agents: Sequence[int], settings: PpoSettings, lanes: int, seed: int
    ) -> None:
        self.period = settings.horizon
        self._settings = settings
        self._edges = np.array(spec.head_edges)
        self._actor = Actor(spec, agents, settings)
        key = int(root_key(seed, f"ppo/{spec.agents[agents[0]].team}"))
        self._trainer = Trainer(self._actor, settings, key, training_device(settings.device))
        shape = (1 + settings.horizon, lanes, len(agents))
        self._window, self._spare_window = (
            Window(
                empty_transitions(settings.horizon, lanes, len(agents)),
                empty_choices(shape, self._actor.encoder.size, spec.head_edges),
            )
            for _ in range(2)
        )
        self._slot = 1
        self._worker = ThreadPoolExecutor(1, "teamlens-update")
        self._acting = self._trainer.begin()
        self._latest: Future[Progress] = self._worker.submit(lambda: self._acting)

    @classmethod
    def plan_lanes(cls, spec: Spec, agents: Sequence[int], settings: PpoSettings) -> int:
        training_device(settings.device)
        lanes = settings.lanes or max(8, _DEFAULT_SEATS[settings.device] // len(agents))
        needed = _bytes_needed(spec, Actor(spec, agents, settings), settings, lanes)
        if needed > _MOST_BYTES:
            raise TeamlensError(
                f"These settings need about {needed / 1e9:,.0f} GB, and the limit is "
                f"{_MOST_BYTES / 1e9:.0f}. Lower algo.lanes, algo.horizon or algo.width."
            )
        return lanes

    @classmethod
    def frozen(
        cls, spec: Spec, agents: Sequence[int], settings: PpoSettings, weights: Tree
    ) -> Policy:
        return FrozenPolicy(Actor(spec, agents, settings), weights)

    def act(self, batch: Batch, seats: Mask, memory: Tree, decision: Decision) -> None:
        actor, choices, slot = self._actor, self._window.choices, self._slot
        features, legal = choices.features[slot], choices.legal[slot]
        actor.encoder.encode(batch.observations, seats, features)
        batch.legal.take(actor.agents, axis=1, out=legal, mode="clip")
        predictions = actor.predict(self._acting.parameters, features, legal)
        actor.draw(predictions, batch, seats, decision)
        mean, spread = self._acting.return_scale
        values = mean + spread * predictions[..., -1]
        record_choices(choices, slot, decision, values, seats, actor.agents, self._edges)
        open_decisions(self._window.transitions, slot, seats, actor.agents)

    def learn(self, batch: Batch, decision: Decision, remaining: float) -> None:
        if batch.truncated.any():
            self._note_timeout(batch)
        collect_step(
            self._window.transitions, batch, self._actor.agents, self._settings.team_spirit
        )
        self._slot += 1
        if self._slot > self.period:
            self._hand_over(remaining)

    def figures(self) -> dict[str, float]:
        return dict(zip(FIGURES, self._acting.figures.tolist(), strict=True))

    def weights(self) -> Tree:
        return copy_tree(self._latest.result().parameters)

    def snapshot(self) -> Tree:
        progress = {"acting": self._acting._asdict(), "latest": self._latest.result()._asdict()}
        del progress["latest"]["parameters"]
        return copy_tree({**progress, "open": self._open_decisions()})

    def restore(self, weights: Tree, snapshot: Tree) -> None:
        self._acting = self._trainer.on_device(Progress(**snapshot["acting"]))
        latest = Progress(parameters=weights, **snapshot["latest"])
        self._latest = self._worker.submit(self._trainer.on_device, latest)
        fill_tree(self._open_decisions(), snapshot["open"])

    def close(self) -> None:
        self._worker.shutdown()

    def _note_timeout(self, batch: Batch) -> None:
        actor, window = self._actor, self._window
        truncated = batch.truncated[:, actor.agents]
        lanes = np.flatnonzero(truncated.any(axis=1))
        features = np.empty((len(lanes), *window.choices.features.shape[2:]), np.float32)
        actor.encoder.encode(batch.final_observations[lanes], batch.truncated[lanes], features)
        slots = np.where(truncated[lanes], window.transitions.open_slot[lanes], NO_DECISION)
        window.timeouts.append(Timeout(lanes, slots, features))

    def _hand_over(self, remaining: float) -> None:
        self._acting = self._latest.result()
        full, fresh = self._window, self._spare_window
        carry_over(
            full.transitions, fresh.transitions, zip(full.choices, fresh.choices, strict=True)
        )
        fresh.timeouts.clear()
        self._window, self._spare_window, self._slot = fresh, full, 1
        self._latest = self._worker.submit(self._trainer.improve, self._acting, full, remaining)

    def _open_decisions(self) -> Tree:
        """Between windows, slot 0 is all the experience that the learner holds."""
        transitions, choices = self._window.transitions, self._window.choices
        return {
            "successor": transitions.successor[0],
            "reward": transitions.reward[0],
            "open_slot": transitions.open_slot,
            **{name: column[0] for name, column in choices._asdict().items()},
        }


def _bytes_needed(spec: Spec, actor: Actor, settings: PpoSettings, lanes: int) -> float:
    """A rough count: each term is a size times the copies of it that exist at once."""
    seats = lanes * len(actor.agents)
    decisions = (1 + settings.horizon) * seats
    observations = 6 * seats * spec.observation_size
    windows = 2 * decisions * (actor.encoder.size + 16)
    activations = 3 * decisions / settings.minibatches * settings.width * settings.depth
    return 4 * (observations + windows + activations + 20 * actor.model.network.size)
