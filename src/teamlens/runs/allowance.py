"""Fits work into a budget of wall time."""

from contextlib import closing
from time import monotonic

from teamlens.core.batch import NO_EPISODE
from teamlens.core.env import Episodes, PolicyMaker
from teamlens.core.errors import TeamlensError
from teamlens.runs.playing import decisions, efficient_lanes
from teamlens.runs.recipes import EnvRecipe

USEFUL_EPISODES = 20
_QUICK_STEP = 1e-3
_PROBED_EPISODE = 2**50
"""Past any that is scored, so that how many are played does not depend on how they end."""
_PROBE_LANES, _LEAST_PROBE_STEPS, _PROBE_SHARE = 64, 8, 0.1


class Allowance:
    """Seconds that count down from its creation."""

    def __init__(self, seconds: float) -> None:
        if not seconds > 0:
            raise TeamlensError(f"budget cannot be {seconds}: it must be greater than 0.")
        self._end = monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self._end - monotonic())


def affordable_episodes(
    recipe: EnvRecipe, make_policy: PolicyMaker, wanted: int, seconds: float, stretch: float = 1
) -> int:
    """How many of `wanted` episodes fit into `seconds`, judged from a short trial. At least 2.

    To reach USEFUL_EPISODES it takes up to `stretch` times as long.
    """
    lanes = min(max(1, recipe.blueprint.workers), _probe_lanes(recipe))
    step_cost, length = _probe(recipe, make_policy, lanes, wanted, seconds)
    is_mostly_overhead = step_cost < _QUICK_STEP and lanes < _probe_lanes(recipe)
    if is_mostly_overhead and wanted * step_cost * length > seconds:
        step_cost, length = _probe(recipe, make_policy, _probe_lanes(recipe), wanted, seconds)
    fitting = seconds / max(step_cost * length, 1e-9)
    return int(min(wanted, max(2, fitting, min(USEFUL_EPISODES, stretch * fitting))))


def _probe(
    recipe: EnvRecipe, make_policy: PolicyMaker, lanes: int, wanted: int, seconds: float
) -> tuple[float, float]:
    """The seconds per step of one lane, and a cautious guess at an episode's steps."""
    costs, finished, longest = [], 0, recipe.spec.likely_steps
    step_cost, length, spent = 0.0, float(longest), 0.0
    with closing(recipe.build(lanes)) as env:
        last = monotonic()
        for decision in decisions(env, make_policy(env), Episodes(0, "test", _PROBED_EPISODE)):
            env.step(decision)
            costs.append(monotonic() - last)
            # The first step loads compiled code, so it says little.
            spent += costs[-1] if len(costs) > 1 else 0
            step_cost = spent / max(1, len(costs) - 1) / lanes
            finished += int((env.batch.finished != NO_EPISODE).sum())
            longest = min(max(longest, len(costs)), env.spec.time_limit)
            length = min(longest, len(costs) * lanes / max(finished, 1e-9))
            settled = wanted * step_cost * length <= seconds or (
                step_cost < _QUICK_STEP and lanes < _probe_lanes(recipe)
            )
            if (len(costs) >= _LEAST_PROBE_STEPS and settled) or spent > _PROBE_SHARE * seconds:
                break
            last = monotonic()
    return step_cost, length


def _probe_lanes(recipe: EnvRecipe) -> int:
    return min(_PROBE_LANES, efficient_lanes(recipe))
