"""Plays a fixed range of episodes to their ends, on every core."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import ContextVar
from dataclasses import replace
from itertools import pairwise
from math import prod
from typing import TypeVar

import numpy as np

from teamlens.core.batch import NO_EPISODE, Decision
from teamlens.core.env import Env, Episodes
from teamlens.core.learner import usual_lanes
from teamlens.core.machine import usable_cores
from teamlens.core.policy import Controller, Policy
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.tally import Tally, Totals, join_totals

# Enough work per step that threads seldom wait for the GIL, and little enough to stay in cache.
_OBSERVED_NUMBERS_PER_STEP = 2**20
_LEAST_EPISODES_PER_THREAD, _LEAST_SHARED_STEPS = 64, 4_000
_MOST_JOBS_AT_ONCE = 4
_has_own_core = ContextVar("has_own_core", default=False)

Item = TypeVar("Item")
Result = TypeVar("Result")


def play_episodes(
    recipe: EnvRecipe,
    make_policy: Callable[[Env], Policy],
    episodes: Episodes,
    lanes: int | None = None,
) -> Totals:
    """Totals in episode order. They do not depend on `lanes` or on the number of cores."""
    threads = max(1, min(usable_cores(), len(episodes) // _LEAST_EPISODES_PER_THREAD))
    is_brief = len(episodes) * recipe.spec.likely_steps < _LEAST_SHARED_STEPS
    threads = 1 if is_brief or _is_serial(recipe) or _has_own_core.get() else threads
    edges = np.linspace(episodes.first, episodes.stop, threads + 1).astype(int).tolist()
    lanes = lanes or efficient_lanes(recipe)
    abandoned = threading.Event()

    def play_share(first: int, stop: int) -> Totals:
        with closing(recipe.build(min(lanes, stop - first))) as env:
            tally, share = Tally(env.spec, env.lanes), replace(episodes, first=first, stop=stop)
            for decision in decisions(env, make_policy(env), share):
                env.step(decision)
                tally.add(env.batch)
                if abandoned.is_set():
                    break
        return tally.take_finished()

    if threads == 1:
        totals = play_share(*edges)
    else:
        with ThreadPoolExecutor(threads, "teamlens-play") as pool:
            try:
                shares = [pool.submit(play_share, *share) for share in pairwise(edges)]
                totals = join_totals([share.result() for share in shares])
            finally:
                abandoned.set()
    return totals.select(np.argsort(totals.episode))


def side_by_side(
    recipe: EnvRecipe, job: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Run jobs that play episodes, each on one core. Whole jobs make larger batches than the
    shares of one job would."""
    threads = 1 if _is_serial(recipe) else min(_MOST_JOBS_AT_ONCE, usable_cores())
    if threads == 1:
        return [job(item) for item in items]
    with ThreadPoolExecutor(threads, "teamlens-job", lambda: _has_own_core.set(True)) as pool:
        return list(pool.map(job, items))


def decisions(env: Env, policy: Policy, episodes: Episodes) -> Iterator[Decision]:
    """Yield the policy's next decision until every episode has ended. The caller steps `env`."""
    controller = Controller(policy, env.spec, env.lanes)
    env.reset(episodes)
    while env.batch.episode.max() != NO_EPISODE:
        yield controller.decide(env.batch)


def efficient_lanes(recipe: EnvRecipe) -> int:
    if recipe.blueprint.one_at_a_time:
        return 1
    spec = recipe.spec
    if spec.step_cost:
        return recipe.blueprint.most_test_lanes or max(usual_lanes(spec), recipe.blueprint.workers)
    per_lane = len(spec.agents) * (spec.observation_size + prod(spec.image_shape) // 4)
    return min(4096, spec.most_lanes, max(1, _OBSERVED_NUMBERS_PER_STEP // max(per_lane, 1)))


def _is_serial(recipe: EnvRecipe) -> bool:
    """Python environments gain nothing from threads, and their workers already use every core."""
    return recipe.blueprint.one_at_a_time or recipe.spec.step_cost > 0
