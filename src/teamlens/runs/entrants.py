"""Resolves a TEAM, which is a run, a script or a function, into something to play."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from teamlens.core.arrays import Tree
from teamlens.core.code import import_named, names_code
from teamlens.core.env import Env, PolicyMaker
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.files import user_path
from teamlens.core.policy import Lineup, Policy
from teamlens.runs.callables import Actor, CallablePolicy
from teamlens.runs.checkpoint import Checkpoint, Position
from teamlens.runs.compatibility import check_fit, periods_by_episode
from teamlens.runs.folder import MANIFEST, RunFolder
from teamlens.runs.manifest import Manifest
from teamlens.runs.opening import open_seeds, read_checkpoints
from teamlens.runs.recipes import EnvRecipe
from teamlens.runs.setup import Setup

TeamLike: TypeAlias = str | PathLike[str] | Callable[..., Any] | Actor


@dataclass(frozen=True)
class RunSource:
    folder: RunFolder
    checkpoints: Mapping[int, Checkpoint]
    """By seed, as they were when the policies were read, without the state for training."""
    earlier: tuple[Mapping[int, Checkpoint], ...] = ()
    """The same for the periods before the last."""

    @property
    def positions(self) -> dict[int, Position]:
        """With the steps and seconds of all periods."""
        positions = {seed: saved.position for seed, saved in self.checkpoints.items()}
        for period in self.earlier:
            positions = {
                n: at.after(period[n].position) for n, at in positions.items() if n in period
            }
        return positions

    @cached_property
    def cohort_sizes(self) -> dict[int, int]:
        """By seed: how many trained together, and so share their seconds."""
        return {seed: len(each) for each in self.folder.manifest.cohorts for seed in each}

    @property
    def seconds(self) -> float:
        """Of learning, in all."""
        return sum(at.seconds / self.cohort_sizes.get(n, 1) for n, at in self.positions.items())


@dataclass(frozen=True)
class Entrant:
    name: str
    env: EnvRecipe
    policies: Mapping[int | None, PolicyMaker]
    """By training seed. A script has the single key None."""
    run: RunSource | None = None

    @property
    def is_trader(self) -> bool:
        return self.env.name == "market"

    def first(self, seeds: int) -> "Entrant":
        return replace(self, policies=dict(islice(self.policies.items(), seeds)))

    def team_named(self, name: str | None) -> str:
        teams = self.env.spec.teams
        if name is not None and name not in teams:
            raise unknown("team", name, teams)
        return name or next(iter(teams))


def resolve_team(team: TeamLike, setup: Setup) -> Entrant:
    setup = setup.for_team(team)
    if not isinstance(team, str | PathLike) or (isinstance(team, str) and names_code(team)):
        return _resolve_callable(team, setup)
    is_plain_name = isinstance(team, str) and Path(team).name == team
    if is_plain_name and setup.env is not None and not (user_path(team) / MANIFEST).exists():
        recipe = setup.recipe()
        scripts = recipe.blueprint.baselines
        if team in scripts:
            return Entrant(str(team), recipe, {None: scripts[str(team)]})
        if not user_path(team).exists():
            raise unknown("run folder or scripted policy", str(team), scripts)
    if is_plain_name and not user_path(team).exists():
        raise TeamlensError(
            f"There is no run folder {str(team)!r}. If you mean a scripted policy, name its "
            "environment with --env."
        )
    folder, seeds = open_seeds(user_path(team), setup.algo)
    return run_entrant(str(user_path(team)), folder, seeds, setup.recipe_after(folder.manifest.env))


def _resolve_callable(team: Any, setup: Setup) -> Entrant:
    if setup.env is None:
        raise TeamlensError("A policy of your own needs an environment to play in: give --env.")
    recipe = setup.recipe(for_callable=True)
    policy = CallablePolicy(import_named(team) if isinstance(team, str) else team, recipe.spec)
    name = team if isinstance(team, str) else getattr(team, "__name__", type(team).__name__)
    return Entrant(name, recipe, {None: always(policy)})


def run_entrant(name: str, folder: RunFolder, seeds: Iterable[int], recipe: EnvRecipe) -> Entrant:
    saved = read_checkpoints(folder, seeds)
    check_fit(folder.manifest, recipe.spec)
    earlier = [read_checkpoints(each, saved) for each in folder.periods[:-1]]
    turns = periods_by_episode(folder.manifest.spec, recipe.spec)
    policies: dict[int | None, PolicyMaker] = {
        seed: _LazyPolicy(
            folder.manifest, [each[seed].weights for each in (*earlier, saved)], turns
        )
        for seed in saved
        if all(seed in each for each in earlier)
    }
    return Entrant(name, recipe, policies, RunSource(folder, saved, tuple(earlier)))


@dataclass(frozen=True)
class _LazyPolicy:
    """A maker of one policy. Of a thousand seeds, most may never be asked to play."""

    manifest: Manifest
    weights: Sequence[Tree]
    """By period."""
    turns: Sequence[int]

    def __call__(self, env: Env) -> Policy:
        return self._policy

    def __reduce__(self) -> tuple[Any, ...]:
        return _LazyPolicy, (self.manifest, self.weights, self.turns)

    @cached_property
    def _policy(self) -> Policy:
        if len({*self.turns}) == 1:
            return self.manifest.policy(self.weights[self.turns[0]])
        seatings = [[period] * len(self.manifest.spec.agents) for period in self.turns]
        return Lineup([*map(self.manifest.policy, self.weights)], seatings)


def always(policy: Policy) -> PolicyMaker:
    return lambda env: policy
