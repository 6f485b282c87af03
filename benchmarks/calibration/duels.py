"""Exploitability on rock-paper-scissors, where the best response is known."""

import numpy as np

from teamlens.analysis.arena import Arena
from teamlens.analysis.findings import judge
from teamlens.analysis.questions.exploitability import Search, measure_exploitability
from teamlens.core.env import Episodes
from teamlens.core.fields import Head
from teamlens.core.policy import Policy, draw_actions
from teamlens.core.settings import Settings
from teamlens.core.spec import Agent, Spec
from teamlens.envs.compiled import CompiledEnv
from teamlens.runs.entrants import always
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.training import plan_run

ROUNDS = 4
UNIFORM, BIASED = (1 / 3, 1 / 3, 1 / 3), (0.5, 0.25, 0.25)
_PAYOFF = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
_SEARCH = {
    "lanes": 128,
    "horizon": 4,
    "minibatches": 4,
    "width": 4,
    "depth": 1,
    "lr": 0.2,
    "gamma": 0,
    "clip": 1,
}
_SEARCH_STEPS = 4096


class RockPaperScissors(CompiledEnv):
    settings_type = Settings
    default_learner = "ppo"
    default_steps = _SEARCH_STEPS
    checks_for_nan = False

    @classmethod
    def declare(cls, settings):
        heads = [Head(name="hand", choices=("rock", "paper", "scissors"))]
        space = {"observation_shape": (1,), "observation_bounds": (0, 1), "heads": heads}
        agents = [Agent(name=name, team=name, role="player", **space) for name in ("left", "right")]
        return Spec(agents=agents, time_limit=ROUNDS, outcomes=("over",))

    def world_arrays(self):
        return {}

    def start(self, lanes):
        pass

    def play(self, actions):
        won = _PAYOFF[actions[:, 0, 0], actions[:, 1, 0]]
        self.batch.rewards[:] = self.batch.acting * won[:, None] * [1, -1]

    def observe(self, seats, observations):
        observations[:] = 1


class Mixing(Policy):
    def __init__(self, left, right):
        self._chances = np.array([left, right], np.float32)

    def act(self, batch, seats, memory, decision):
        np.copyto(decision.probabilities, self._chances, where=seats[..., None])
        draw_actions(batch, seats, np.array([0, 3]), decision)


def exploit(left, seed):
    """`left` plays against a uniform `right`."""
    manifest = plan_run(EnvRecipe.checked("duel", {}), None, _SEARCH, None, 0, 1)
    arena = Arena(
        manifest.env, "left", always(Mixing(left, UNIFORM)), Episodes(seed, "test", 0, 200)
    )
    return judge({"": measure_exploitability(arena, Search(manifest, _SEARCH_STEPS))})[""]


def replicate(left, replications):
    findings = [exploit(left, seed) for seed in range(replications)]
    truth = ROUNDS * (_PAYOFF @ left).max()
    return {
        "found": np.mean([each.verdict == "detected" for each in findings]),
        # The search gives a lower bound, so the interval only must not claim too much.
        "covered": np.mean([each.low <= truth for each in findings]),
    }
