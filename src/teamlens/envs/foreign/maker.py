"""Makes instances of an environment, in whichever process it is sent to."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import gymnasium
import pettingzoo
from pettingzoo.env_registry.exceptions import PettingZooRegistryError

from teamlens.core.code import file_named, import_named, names_code
from teamlens.core.errors import TeamlensError, unknown
from teamlens.envs import ENVIRONMENTS
from teamlens.envs.foreign.games import Game, as_game


@dataclass(frozen=True)
class Maker:
    source: str | Callable[..., Any]
    """Code that is named by text is loaded only where the instances live."""
    arguments: Mapping[str, Any]
    file: tuple[Path, bytes] | None = None
    token: str = field(default_factory=lambda: uuid4().hex)

    def factory(self) -> Any:
        return import_named(self.source, self.file) if isinstance(self.source, str) else self.source

    def make(self, rendered: bool = False) -> Game:
        factory, arguments = self.factory(), deepcopy(dict(self.arguments))
        if rendered and _takes(factory, "render_mode"):
            arguments["render_mode"] = "rgb_array"
        return as_game(factory(**arguments))


def maker_for(source: Any, arguments: Mapping[str, Any]) -> Maker:
    if not isinstance(source, str):
        return Maker(source if callable(source) else partial(_copy_of, source), arguments)
    if source.startswith("gym:"):
        return Maker(partial(_make_gym, source.removeprefix("gym:")), arguments)
    if names_code(source):
        return Maker(source, arguments, file_named(source))
    return Maker(_registered(source), arguments)


def _copy_of(env: Any) -> Any:
    return deepcopy(env)


def _make_gym(name: str, **arguments: Any) -> Any:
    # Gymnasium imports the MODULE of MODULE:ID itself. Its checker expects a single agent.
    return gymnasium.make(name, disable_env_checker=True, **arguments)


def _registered(name: str) -> Callable[..., Any]:
    if name.startswith("mpe/"):
        try:
            importlib.import_module("mpe2")
        except ImportError:
            raise TeamlensError(f"{name} needs the package mpe2: `pip install mpe2`.") from None
    for kind in ("parallel", "aec"):
        try:
            return partial(pettingzoo.make, kind, pettingzoo.spec(kind, name))
        except (PettingZooRegistryError, ValueError):
            continue
    if "/" not in name:
        short = {each.split("/")[-1].rpartition("-v")[0]: each for each in pettingzoo.aec_registry}
        if full := short.get(name.replace("-v", "_v").rpartition("_v")[0] or name):
            raise TeamlensError(f"Unknown environment {name!r}. Did you mean {full!r}?")
    raise unknown("environment", name, pettingzoo.aec_registry if "/" in name else ENVIRONMENTS)


def _takes(factory: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(factory).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())
