"""One seed of a run while it trains: the one loop of act, step and learn, and its state."""

import math

from teamlens.core.arrays import Tree, copy_tree, fill_tree
from teamlens.core.batch import Batch
from teamlens.core.env import Episodes, PolicyMaker
from teamlens.core.learner import HintSettings
from teamlens.core.policy import Controller, one_per_team
from teamlens.runs.checkpoint import Checkpoint, Position
from teamlens.runs.curve import Curve
from teamlens.runs.league import League
from teamlens.runs.manifest import Manifest
from teamlens.runs.tally import Tally, Totals


class Replica:
    def __init__(self, manifest: Manifest, seed: int, fixed: PolicyMaker | None = None) -> None:
        """`fixed` plays the teams for which the manifest has no learner."""
        spec, lanes = manifest.spec, manifest.lanes
        self.curve = Curve(spec, lanes)
        self._fingerprint = manifest.fingerprint(seed)
        self._env = manifest.env.build(lanes)
        if not fixed and all(views := manifest.views(spec)):
            self._env.limit_observations(max(view.reach for team in views for view in team or ()))
        self._env.reset(Episodes(seed, "train"))
        self._learners = {
            team: recipe.kind(spec, spec.teams[team], recipe.parsed, lanes, seed)
            for team, recipe in manifest.learners.items()
        }
        self._hints = {
            team: recipe.parsed.hint
            for team, recipe in manifest.learners.items()
            if spec.hint and isinstance(recipe.parsed, HintSettings)
        }
        self._league = None
        if League.suits(spec, manifest.learners):
            self._league = League(spec, self._learners, manifest.learners)
        players = [self._learners.get(team) or fixed(self._env) for team in spec.teams]  # type: ignore[misc]
        self._controller = Controller(self._league or one_per_team(spec, players), spec, lanes)
        self._tally = Tally(spec, lanes)
        self._period = math.lcm(*(learner.period for learner in self._learners.values()))
        self.steps_per_round = self._period * lanes

    def play_round(self, remaining: float) -> Totals:
        """Train up to the next point at which everything can be saved. Returns the episodes that
        ended, apart from those against past opponents."""
        env, hint_share = self._env, max(0.0, 2 * remaining - 1)
        if self._league:
            self._league.begin_round(remaining)
        for _ in range(self._period):
            decision = self._controller.decide(env.batch)
            env.step(decision)
            for team, learner in self._learners.items():
                bonus = hint_share * self._hints.get(team, 0)
                learner.learn(self._hinted(bonus) if bonus else env.batch, decision, remaining)
            self._tally.add(env.batch)
        ended = self._tally.take_finished()
        return ended.select(self._league.is_even_match(ended.episode)) if self._league else ended

    def figures(self) -> dict[str, float]:
        return {
            f"learner/{team}/{name}": value
            for team, learner in self._learners.items()
            for name, value in learner.figures().items()
        }

    def weights(self, team: str) -> Tree:
        return self._learners[team].weights()

    def checkpoint(self, position: Position) -> Checkpoint:
        # Teams go by index, since their names are users' text.
        learners = {str(index): learner for index, learner in enumerate(self._learners.values())}
        state = {
            "env": self._env.snapshot(),
            "learners": {index: learner.snapshot() for index, learner in learners.items()},
            "league": self._league.snapshot() if self._league else {},
            **copy_tree(self._loop_arrays()),
        }
        weights = {index: learner.weights() for index, learner in learners.items()}
        return Checkpoint(self._fingerprint, position, list(self.curve.rows), weights, state)

    def restore(self, checkpoint: Checkpoint) -> None:
        state = checkpoint.state
        self.curve.rows = list(checkpoint.curve)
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

    def _hinted(self, bonus: float) -> Batch:
        batch, spec = self._env.batch, self._env.spec
        hints = batch.events[..., spec.events.index(spec.hint)]
        return batch._replace(rewards=batch.rewards + bonus * hints)

    def _loop_arrays(self) -> Tree:
        return {
            "memory": self._controller.memory,
            "episodes": self._tally.running() if self._env.keeps_episodes else {},
            "curve": self.curve.unfinished_row(),
        }
