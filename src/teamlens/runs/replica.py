"""Seeds of a run while they train: the one loop of act, step and learn, and its state."""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from teamlens.core.arrays import Array, Tree, copy_tree, fill_tree
from teamlens.core.batch import Batch
from teamlens.core.env import Bound, Episodes, PolicyMaker
from teamlens.core.kernels import kernel
from teamlens.core.learner import BoundLearner, HintSettings, Learner, TeacherSettings
from teamlens.core.policy import Controller, Policy, seated
from teamlens.core.routines import Routine, joined, run
from teamlens.runs.checkpoint import Checkpoint, Position
from teamlens.runs.curve import Curve
from teamlens.runs.league import League
from teamlens.runs.manifest import Manifest
from teamlens.runs.recipes import LearnerRecipe
from teamlens.runs.taught_policy import Taught


class Pace(NamedTuple):
    """`spent` out of `budget`, and what each turn of the loop adds to it."""

    spent: float
    budget: float = 1.0
    per_turn: float = 0.0


class Replica:
    """One seed, or where the environment and the learners are bound, a run of them."""

    def __init__(
        self,
        manifest: Manifest,
        seeds: range,
        fixed: PolicyMaker | None = None,
        teachers: Mapping[str, PolicyMaker] = {},
    ) -> None:
        """`fixed` plays the agents for which the manifest has no learner."""
        self._manifest, self._seeds, spec = manifest, seeds, manifest.spec
        self.curve, self.is_bound = Curve(spec, manifest.lanes, len(seeds)), manifest.is_bound
        self._pace, self._remaining = np.zeros(len(Pace._fields)), np.ones(1)
        self._env = env = manifest.env.build(manifest.lanes * len(seeds))
        if not fixed and not teachers and all(views := manifest.views(spec)):
            env.limit_observations(max(view.reach for side in views for view in side or ()))
        if isinstance(env, Bound):
            env.reset_apart([Episodes(seed, "train", period=manifest.period) for seed in seeds])
        else:
            env.reset(Episodes(seeds[0], "train", period=manifest.period))
        self._learners = {side: self._learner(each) for side, each in manifest.learners.items()}
        offered = (learner.threads for learner in self._learners.values())
        env.unwrapped.threads = max(offered, key=lambda threads: threads.count)
        self._hints = {
            side: recipe.parsed.hint
            for side, recipe in manifest.learners.items()
            if spec.hint and isinstance(recipe.parsed, HintSettings)
        }
        self._hinted, self._league = env.batch._replace(rewards=env.batch.rewards.copy()), None
        if League.suits(spec, manifest.learners) and not teachers:
            self._league = League(spec, self._learners, manifest.learners)
        self._controller = Controller(
            self._league or self._lineup(fixed, teachers), spec, env.lanes
        )
        self._counted = np.ones(env.lanes, bool)
        self.period = math.lcm(*(learner.period for learner in self._learners.values()))
        """Unless it is bound, it can be saved only after a multiple of so many turns."""
        self._routine: Routine | None = None

    def play(self, turns: int, pace: Pace) -> None:
        """Each turn is one step in every lane."""
        self._pace[:], self._remaining[0] = pace, 1 - pace.spent / pace.budget
        self._routine = self._routine or self._bind()
        if self._routine:
            self._routine.repeat(turns)
            return
        env, hint_share = self._env, max(0.0, 2 * self._remaining[0] - 1)
        if self._league:
            self._league.begin_round(self._remaining[0])
        for _ in range(turns):
            decision = self._controller.decide(env.batch)
            env.step(decision)
            _advance(self._pace, self._remaining)
            for side, learner in self._learners.items():
                bonus = hint_share * self._hints.get(side, 0)
                batch = self._with_hint(bonus) if bonus else env.batch
                learner.learn(batch, decision, float(self._remaining[0]))
            if self._league:
                self._counted[:] = self._league.is_even_match(env.batch.finished)
            run(self.curve.adding(env.batch, decision, self._counted))

    def figures(self) -> dict[str, float | Array]:
        return {
            f"learner/{side}/{name}": value
            for side, learner in self._learners.items()
            for name, value in learner.figures().items()
        }

    def weights(self) -> Tree:
        # Sides go by index, since their names are users' text.
        return {str(index): each.weights() for index, each in enumerate(self._learners.values())}

    def checkpoint(self, position: Position) -> Checkpoint:
        state = {
            "env": self._env.snapshot(),
            "learners": {str(n): each.snapshot() for n, each in enumerate(self._learners.values())},
            "league": self._league.snapshot() if self._league else {},
            **copy_tree(self._loop_arrays()),
        }
        fingerprint = self._manifest.fingerprint(self._seeds)
        return Checkpoint(fingerprint, position, self.curve.table(), self.weights(), state)

    def restore(self, checkpoint: Checkpoint) -> None:
        """Before the first `play`."""
        state = checkpoint.state
        self.curve.restore(checkpoint.curve)
        self._env.restore(state["env"])
        for index, learner in enumerate(self._learners.values()):
            snapshot = state.get("learners", {}).get(str(index), {})
            learner.restore(checkpoint.weights[str(index)], snapshot)
        if self._league:
            self._league.restore(state["league"])
        fill_tree(self._loop_arrays(), state)

    def close(self) -> None:
        for learner in self._learners.values():
            learner.close()
        self._env.close()

    def _learner(self, recipe: LearnerRecipe) -> Learner:
        job = (
            self._manifest.spec,
            recipe.agents,
            recipe.parsed,
            self._manifest.lanes,
            self._seeds[0],
        )
        kind = recipe.kind
        return kind(*job, len(self._seeds)) if issubclass(kind, BoundLearner) else kind(*job)

    def _lineup(self, fixed: PolicyMaker | None, teachers: Mapping[str, PolicyMaker]) -> Policy:
        recipes = self._manifest.learners
        players: list[Policy] = [fixed(self._env)] if fixed else []
        for side, learner in self._learners.items():
            players.append(learner)
            if side in teachers and isinstance(settings := recipes[side].parsed, TeacherSettings):
                players[-1] = Taught(
                    learner, teachers[side](self._env), settings.teaching, self._remaining
                )
        return seated(
            len(self._env.spec.agents),
            players,
            [*[()] * bool(fixed), *(each.agents for each in recipes.values())],
        )

    def _bind(self) -> Routine | None:
        """The same turn as `play`'s, as one list of calls. None if any part of it needs Python."""
        env, decision = self._env, self._controller.decision
        learners = [each for each in self._learners.values() if isinstance(each, BoundLearner)]
        if not (self.is_bound and isinstance(env, Bound)):
            return None
        calls = joined(
            [
                self._controller.policy.acting(env.batch, np.ones_like(env.batch.alive), decision),
                env.stepping(decision),
                [partial(_advance, self._pace, self._remaining)],
                *(each.learning(env.batch, decision, self._remaining) for each in learners),
                self.curve.adding(env.batch, decision, self._counted),
            ]
        )
        return Routine(calls) if calls else None

    def _with_hint(self, bonus: float) -> Batch:
        batch, spec = self._env.batch, self._env.spec
        hints = batch.events[..., spec.events.index(spec.hint)]
        np.add(batch.rewards, bonus * hints, out=self._hinted.rewards)
        return self._hinted

    def _loop_arrays(self) -> Tree:
        return {
            "memory": self._controller.memory,
            "curve": self.curve.unfinished(self._env.keeps_episodes),
        }


@kernel
def _advance(pace: Array, remaining: Array) -> None:
    pace[0] += pace[2]
    remaining[0] = max(0.0, 1 - pace[0] / pace[1])
