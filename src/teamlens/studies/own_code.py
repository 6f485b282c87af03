"""Hands each of several runs the user's own code that it was trained with."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from teamlens.core.code import name_for
from teamlens.envs.opening import env_name, is_trusted
from teamlens.learners import LEARNERS
from teamlens.runs.manifest import Manifest
from teamlens.runs.recipes import each_learner, needs_code
from teamlens.runs.setup import Setup
from teamlens.studies.grid import environments


def hand_over_code(manifests: Sequence[Manifest], given: Setup) -> list[Setup]:
    """`given` may hold several environments and learners."""
    own_envs = [each.env.name for each in manifests if not is_trusted(each.env.name)]
    envs = _by_name("--env", own_envs, environments(given.env), env_name)
    own_learners = [
        [*dict.fromkeys(e.name for e in each.learners.values() if e.name not in LEARNERS.paths)]
        for each in manifests
    ]
    offered = [each for each in each_learner(given.algo or ()) if each not in LEARNERS.paths]
    learners = _by_name("--algo", [n for own in own_learners for n in own], offered, name_for)
    return [
        replace(given, env=envs.get(each.env.name), algo=[learners[n] for n in own] or None)
        for each, own in zip(manifests, own_learners, strict=True)
    ]


def _by_name(
    flag: str, names: Sequence[str], offered: Sequence[Any], name_of: Callable[[Any], str]
) -> dict[str, Any]:
    """Only where there is no other can code come under a new name."""
    wanted, found = [*dict.fromkeys(names)], {name_of(each): each for each in offered}
    if len(wanted) == len(offered) == 1:
        return {wanted[0]: offered[0]}
    if any(name not in found for name in wanted):
        raise needs_code(flag, *wanted)
    return found
