"""Resolves a TEAM, which is a run, a script or a function, into something to play."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from teamlens.core.arrays import Tree
from teamlens.core.code import import_named, names_code
from teamlens.core.env import Env, PolicyMaker
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.policy import Lineup, Policy
from teamlens.core.settings import plain_key
from teamlens.envs import ENVIRONMENTS
from teamlens.envs.opening import env_name, is_matrix, is_trusted
from teamlens.envs.request import EnvLike
from teamlens.runs.callables import Actor, CallablePolicy
from teamlens.runs.checkpoint import Checkpoint, Position
from teamlens.runs.fit import check_fit, periods_by_episode
from teamlens.runs.folder import MANIFEST, SEED_PREFIX, RunFolder, resume_command
from teamlens.runs.keys import Sections, gather_keys, overridden
from teamlens.runs.manifest import Manifest
from teamlens.runs.recipes import EnvRecipe, LearnerLike
from teamlens.runs.wording import seeds_text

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
    def company(self) -> dict[int, int]:
        """By seed: how many trained together, and so share their seconds."""
        return {seed: len(each) for each in self.folder.manifest.cohorts for seed in each}

    @property
    def seconds(self) -> float:
        """Of learning, in all."""
        return sum(at.seconds / self.company.get(n, 1) for n, at in self.positions.items())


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


@dataclass(frozen=True, kw_only=True)
class FreshRun:
    """A run that this process trained, with the code that the caller gave for it then."""

    env: EnvLike | None = field(default=None, repr=False, compare=False)
    algo: LearnerLike | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Setup:
    """What the caller said about where a team plays, beyond what a run knows itself."""

    env: EnvLike | None = None
    settings: Mapping[str, Any] | None = None
    algo: LearnerLike | None = None
    workers: int | None = None

    @cached_property
    def keys(self) -> Sections:
        return gather_keys(self.settings, ["env", "spec"])

    def for_team(self, team: object) -> "Setup":
        if not isinstance(team, FreshRun):
            return self
        env = team.env if self.env is None else self.env
        return replace(self, env=env, algo=self.algo or team.algo)

    def recipe(self, for_callable: bool = False) -> EnvRecipe:
        assert self.env is not None
        options = {"facts": self.keys["spec"], "workers": self.workers}
        return EnvRecipe.checked(self.env, self.keys["env"], for_callable=for_callable, **options)

    def recipe_after(self, own: EnvRecipe) -> EnvRecipe:
        """A run's own environment keeps its settings. Another gets only its messages."""
        source = own.source if self.env is None else self.env
        # The same code may come under another name, such as a file's where it was a function's.
        names = own.name, env_name(source)
        is_own = not is_matrix(source) and (names[0] == names[1] or not any(map(is_trusted, names)))
        inherited = {k: v for k, v in own.values.items() if is_own or k == "messages"}
        if isinstance(source, str) and source in ENVIRONMENTS.paths:
            given = [*map(plain_key, self.keys["env"])]
            for key in ENVIRONMENTS[source].settings_type.displaced_by(given):
                inherited.pop(key, None)
        facts = overridden(own.facts if is_own else {}, self.keys["spec"])
        values = overridden(inherited, self.keys["env"])
        return EnvRecipe.checked(source, values, facts=facts, workers=self.workers)


def resolve_team(team: TeamLike, setup: Setup) -> Entrant:
    setup = setup.for_team(team)
    if not isinstance(team, str | PathLike) or (isinstance(team, str) and names_code(team)):
        return _resolve_callable(team, setup)
    is_plain_name = isinstance(team, str) and Path(team).name == team
    if is_plain_name and setup.env is not None and not (Path(team) / MANIFEST).exists():
        recipe = setup.recipe()
        scripts = recipe.blueprint.baselines
        if team in scripts:
            return Entrant(str(team), recipe, {None: scripts[str(team)]})
        if not Path(team).exists():
            raise unknown("run folder or scripted policy", str(team), scripts)
    if is_plain_name and not Path(team).exists():
        raise TeamlensError(
            f"There is no run folder {str(team)!r}. If you mean a scripted policy, name its "
            "environment with --env."
        )
    folder, seeds = open_seeds(Path(team), setup.algo)
    return run_entrant(str(Path(team)), folder, seeds, setup.recipe_after(folder.manifest.env))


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
        seed: _Thawing(folder.manifest, [each[seed].weights for each in (*earlier, saved)], turns)
        for seed in saved
        if all(seed in each for each in earlier)
    }
    return Entrant(name, recipe, policies, RunSource(folder, saved, tuple(earlier)))


def is_one_seed(path: Path) -> bool:
    return path.name.startswith(SEED_PREFIX) and (path.parent / MANIFEST).exists()


def open_seeds(path: Path, algo: LearnerLike | None) -> tuple[RunFolder, tuple[int, ...]]:
    """A run and its seeds; `RUN/seed-3` stands for that seed alone."""
    folder = RunFolder.open(path.parent if is_one_seed(path) else path)
    folder.manifest = folder.manifest.using(algo)
    if is_one_seed(path):
        return folder, (known_seed(folder, path.name.removeprefix(SEED_PREFIX)),)
    return folder, folder.manifest.seeds


def open_seed(
    run: str | PathLike[str], seed: int | None, algo: LearnerLike | None
) -> tuple[Manifest, int, Tree]:
    """A run's `seed`, by default its first, with the weights of its last period."""
    folder, seeds = open_seeds(Path(run), Setup(algo=algo).for_team(run).algo)
    chosen = seeds[0] if seed is None else known_seed(folder, seed)
    return folder.manifest, chosen, read_checkpoints(folder, [chosen])[chosen].weights


def known_seed(folder: RunFolder, seed: int | str) -> int:
    if str(seed) not in map(str, seeds := folder.manifest.seeds):
        raise TeamlensError(f"{folder.path} has no seed {seed}. Its seeds: {seeds_text(seeds)}.")
    return int(seed)


def read_checkpoints(folder: RunFolder, seeds: Iterable[int]) -> dict[int, Checkpoint]:
    """Those of `seeds` that have begun, of which there must be one."""
    if not (found := folder.checkpoints(seeds)):
        raise TeamlensError(
            f"Training was stopped before it began. Start it with {resume_command(folder.path)}."
        )
    return found


@dataclass(frozen=True)
class _Thawing:
    """A maker of one policy. Of a thousand seeds, most may never be asked to play."""

    manifest: Manifest
    weights: Sequence[Tree]
    """By period."""
    turns: Sequence[int]

    def __call__(self, env: Env) -> Policy:
        return self._policy

    def __reduce__(self) -> tuple[Any, ...]:
        return _Thawing, (self.manifest, self.weights, self.turns)

    @cached_property
    def _policy(self) -> Policy:
        if len({*self.turns}) == 1:
            return self.manifest.policy(self.weights[self.turns[0]])
        seatings = [[period] * len(self.manifest.spec.agents) for period in self.turns]
        return Lineup([*map(self.manifest.policy, self.weights)], seatings)


def always(policy: Policy) -> PolicyMaker:
    return lambda env: policy
