"""Resolves a TEAM, which is a run, a script or a function, into something to play."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from teamlens.core.env import Env
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.policy import Policy, one_per_team
from teamlens.core.spec import Spec
from teamlens.envs import ENVIRONMENTS
from teamlens.runs.callables import Actor, CallablePolicy, import_named, names_code
from teamlens.runs.checkpoint import Checkpoint, Position
from teamlens.runs.folder import MANIFEST, SEED_PREFIX, RunFolder, resume_command
from teamlens.runs.recipes import EnvRecipe, SerialEnvRecipe

PolicyMaker: TypeAlias = Callable[[Env], Policy]
TeamLike: TypeAlias = str | PathLike[str] | Callable[..., Any] | Actor


@dataclass(frozen=True)
class RunSource:
    folder: RunFolder
    checkpoints: Mapping[int, Checkpoint]
    """By seed, as they were when the policies were read, without the state for training."""

    @property
    def positions(self) -> dict[int, Position]:
        return {seed: saved.position for seed, saved in self.checkpoints.items()}


@dataclass(frozen=True)
class Entrant:
    name: str
    env: EnvRecipe
    policies: Mapping[int | None, PolicyMaker]
    """By training seed. A script has the single key None."""
    run: RunSource | None = None

    def team_named(self, name: str | None) -> str:
        teams = self.env.spec.teams
        if name is not None and name not in teams:
            raise unknown("team", name, teams)
        return name or next(iter(teams))


def resolve_team(team: TeamLike, env: str | None, env_values: Mapping[str, Any]) -> Entrant:
    if not isinstance(team, str | PathLike) or (isinstance(team, str) and names_code(team)):
        return _resolve_callable(team, env, env_values)
    is_plain_name = isinstance(team, str) and Path(team).name == team
    if is_plain_name and env is not None:
        scripts = ENVIRONMENTS[env].baselines()
        if team in scripts:
            return Entrant(
                str(team), EnvRecipe.checked(env, env_values), {None: scripts[str(team)]}
            )
        if not Path(team).exists():
            raise unknown("run folder or scripted policy", str(team), scripts)
    if is_plain_name and not Path(team).exists():
        raise TeamlensError(
            f"There is no run folder {str(team)!r}. If you mean a scripted policy, name its "
            "environment with --env."
        )
    return resolve_run(Path(team), env, env_values)


def _resolve_callable(team: Any, env: str | None, env_values: Mapping[str, Any]) -> Entrant:
    if env is None:
        raise TeamlensError("A policy of your own needs an environment to play in: give --env.")
    recipe = SerialEnvRecipe.checked(env, env_values)
    policy = CallablePolicy(import_named(team) if isinstance(team, str) else team, recipe.spec)
    name = team if isinstance(team, str) else getattr(team, "__name__", type(team).__name__)
    return Entrant(name, recipe, {None: always(policy)})


def resolve_run(path: Path, env: str | None, env_values: Mapping[str, Any]) -> Entrant:
    folder, seeds = open_seeds(path)
    own = folder.manifest.env
    inherited = own.settings if env in (None, own.name) else {}
    recipe = EnvRecipe.checked(env or own.name, {**inherited, **env_values})
    _check_fit(folder.manifest.spec, recipe.spec)
    saved = read_checkpoints(folder, seeds)
    policies: dict[int | None, PolicyMaker] = {
        seed: always(trained_policy(folder, checkpoint)) for seed, checkpoint in saved.items()
    }
    return Entrant(str(path), recipe, policies, RunSource(folder, saved))


def open_seeds(path: Path) -> tuple[RunFolder, tuple[int, ...]]:
    """A run and its seeds; `RUN/seed-3` stands for that seed alone."""
    if not (path.name.startswith(SEED_PREFIX) and (path.parent / MANIFEST).exists()):
        folder = RunFolder.open(path)
        return folder, folder.manifest.seeds
    folder = RunFolder.open(path.parent)
    return folder, (known_seed(folder, path.name.removeprefix(SEED_PREFIX)),)


def known_seed(folder: RunFolder, seed: int | str) -> int:
    seeds = [str(each) for each in folder.manifest.seeds]
    if str(seed) not in seeds:
        raise TeamlensError(f"{folder.path} has no seed {seed}. Its seeds: {', '.join(seeds)}.")
    return int(seed)


def read_checkpoints(folder: RunFolder, seeds: Iterable[int]) -> dict[int, Checkpoint]:
    """Those of `seeds` that have begun, of which there must be one."""
    found = {seed: replace(saved, state={}) for seed in seeds if (saved := folder.checkpoint(seed))}
    if not found:
        raise TeamlensError(
            f"Training was stopped before it began. Start it with {resume_command(folder.path)}."
        )
    return found


def trained_policy(folder: RunFolder, checkpoint: Checkpoint) -> Policy:
    spec = folder.manifest.spec
    policies = [
        recipe.kind.frozen(spec, spec.teams[team], recipe.parsed, checkpoint.weights[str(index)])
        for index, (team, recipe) in enumerate(folder.manifest.learners.items())
    ]
    return one_per_team(spec, policies)


def always(policy: Policy) -> PolicyMaker:
    return lambda env: policy


def _check_fit(trained: Spec, offered: Spec) -> None:
    if trained.names != offered.names:
        raise TeamlensError(
            f"The team was trained as {', '.join(trained.names)}, but this environment has "
            f"{', '.join(offered.names)}."
        )
    for before, now in zip(trained.agents, offered.agents, strict=True):
        if (before.observation_shape, before.heads) != (now.observation_shape, now.heads):
            raise TeamlensError(
                f"{now.name} was trained on observations of shape {before.observation_shape} and "
                f"{before.action_space()}, but this environment has {now.observation_shape} and "
                f"{now.action_space()}."
            )
    if trained.layout != offered.layout:
        raise TeamlensError(
            "This environment lays out its observations differently from the run's."
        )
