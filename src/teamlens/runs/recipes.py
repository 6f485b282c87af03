"""A name with checked settings: all it takes to build an environment or a learner again.

A recipe read from a run folder runs no code that it names. The caller must hand that over again.
"""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

from pydantic import PrivateAttr

from teamlens.core.arrays import Tree
from teamlens.core.code import check_complete, import_named, name_for, names_code
from teamlens.core.env import Blueprint, Env
from teamlens.core.errors import TeamlensError
from teamlens.core.files import Input
from teamlens.core.learner import Learner
from teamlens.core.plain import PlainData
from teamlens.core.policy import Policy
from teamlens.core.settings import Settings, parse_settings
from teamlens.core.spec import Spec
from teamlens.envs.opening import env_name, is_trusted, open_environment
from teamlens.envs.request import EnvLike, Request
from teamlens.learners import LEARNERS

OneLearner: TypeAlias = str | type[Learner]
LearnerLike: TypeAlias = OneLearner | Sequence[OneLearner]
"""One for all, or one for each team or agent."""


class Recipe(PlainData):
    name: str
    settings: dict[str, Any]
    """Defaults included, so that a later change of default leaves a saved run as it was."""


class EnvRecipe(Recipe):
    facts: dict[str, Any] = {}  # noqa: RUF012 (Pydantic copies it)
    """The `spec.` keys of an environment that is not built in."""
    inputs: tuple[str, ...] = ()
    """The settings that name a copy in the run's folder."""
    _home: Path = PrivateAttr(Path())
    _originals: dict[str, str] = PrivateAttr({})
    _blueprint: Blueprint | None = PrivateAttr(None)

    @classmethod
    def checked(cls, source: EnvLike, values: Mapping[str, Any], **options: Any) -> Self:
        """`options` are the further fields of a `Request`."""
        request = Request(source, values, **options)
        opened = open_environment(request)
        copies = {key: each.place(key) for key, each in opened.blueprint.inputs.items()}
        settings = opened.settings | copies
        recipe = cls(
            name=env_name(source), settings=settings, facts=opened.facts, inputs=(*copies,)
        )
        recipe._originals = {key: opened.settings[key] for key in copies}
        return recipe._with(replace(opened.blueprint, one_at_a_time=request.for_callable))

    def again(self, source: EnvLike | None = None, workers: int | None = None) -> Self:
        """A saved recipe, ready to build, under the name that it had."""
        request = Request(source or self.source, self.values, self.facts, workers)
        return self._with(open_environment(request).blueprint)

    def kept_in(self, home: Path) -> None:
        self._home = home

    @property
    def values(self) -> dict[str, Any]:
        """The settings, with paths that can be opened."""
        return self.settings | {
            key: self._originals.get(key) or self._copy(key) for key in self.inputs
        }

    @property
    def task_facts(self) -> dict[str, Any]:
        """By key: those that say what the game is, and not how it was run."""
        unrelated = ("state", "step_cost", "timeout")
        return {f"spec.{key}": each for key, each in self.facts.items() if key not in unrelated}

    def _copy(self, key: str) -> str:
        file = self._home / self.settings[key]
        if (
            not file.is_file()
            or Input(file.read_bytes(), file.suffix).place(key) != self.settings[key]
        ):
            cause = "not what was copied in" if file.exists() else "missing"
            raise TeamlensError(f"{file} is damaged: it is {cause}. Restore it from a copy.")
        return str(file)

    def batched(self) -> Self:
        """For scripts and the random team, which can always play many episodes at once."""
        return self._with(replace(self.blueprint, one_at_a_time=False))

    @property
    def source(self) -> str:
        if not is_trusted(self.name):
            raise needs_code("--env", self.name)
        return self.name

    @property
    def blueprint(self) -> Blueprint:
        self._blueprint = self._blueprint or self.again().blueprint
        return self._blueprint

    @property
    def spec(self) -> Spec:
        return self.blueprint.spec

    def build(self, lanes: int) -> Env:
        return self.blueprint.build(lanes)

    def _with(self, blueprint: Blueprint) -> Self:
        recipe = self.model_copy()
        recipe._blueprint = blueprint
        return recipe


class LearnerRecipe(Recipe):
    agents: tuple[int, ...]
    """The seats that it plays."""
    _kind: type[Learner] | None = PrivateAttr(None)

    def with_settings(self, **changes: Any) -> Self:
        recipe = type(self)(name=self.name, settings=self.settings | changes, agents=self.agents)
        recipe._kind = self._kind
        return recipe

    def using(self, source: OneLearner | None) -> Self:
        """With the class that the caller has handed over, if any."""
        if source is None or self.name in LEARNERS.paths:
            return self
        recipe = self.model_copy()
        recipe._kind = learner_kind(source)
        return recipe

    @property
    def kind(self) -> type[Learner]:
        if self._kind is None and ":" in self.name:
            raise needs_code("--algo", self.name)
        return self._kind or LEARNERS[self.name]

    def frozen(self, spec: Spec, weights: Tree) -> Policy:
        return self.kind.frozen(spec, self.agents, self.parsed, weights)

    @cached_property
    def parsed(self) -> Settings:
        return parse_settings(self.kind.settings_type, self.settings, "algo.")


def learner_kind(source: OneLearner) -> type[Learner]:
    if isinstance(source, str) and not names_code(source):
        return LEARNERS[source]
    kind = import_named(source) if isinstance(source, str) else source
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise TeamlensError(f"{name_for(source)} is not a subclass of teamlens.kit.Learner.")
    check_complete(kind)
    return kind


def each_learner(algo: LearnerLike) -> list[OneLearner]:
    """`wolf-phc,minimax-q` names two."""
    if isinstance(algo, str):
        is_one_file = names_code(algo) and Path(algo.rpartition(":")[0]).is_file()
        names = [algo] if is_one_file else algo.split(",")
        return [
            each.strip() if ":" in each else each.strip().lower().replace("_", "-")
            for each in names
        ]
    return (
        [one for each in algo for one in each_learner(each)]
        if isinstance(algo, Sequence)
        else [algo]
    )


def needs_code(flag: str, *names: str) -> TeamlensError:
    return TeamlensError(
        "Training used your own code, which opening a run never starts by itself. If you trust it, "
        f"add `{flag} {shlex.quote(','.join(names))}` (in Python, {flag[2:]}=...)."
    )
