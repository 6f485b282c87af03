"""From whatever a user names as an environment, with its settings, to a blueprint."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any

import numpy as np

from teamlens.core.code import check_complete, import_named, name_for
from teamlens.core.errors import TeamlensError
from teamlens.core.settings import parse_settings, plain_key
from teamlens.envs import ENVIRONMENTS
from teamlens.envs.compiled import CompiledEnv
from teamlens.envs.foreign.stock import STOCK_GYM_MODULES
from teamlens.envs.messages import MessageSettings, with_messages
from teamlens.envs.request import Opened, Request

MATRIX = "matrix"


def is_trusted(name: str) -> bool:
    """Whether the name alone picks the code, with no say for whoever wrote it."""
    parts = name.split(":")
    return len(parts) == 1 or (
        len(parts) == 3 and parts[0] == "gym" and parts[1] in STOCK_GYM_MODULES
    )


def is_matrix(source: Any) -> bool:
    """Whether it is a matrix game's file or payoffs."""
    is_file = isinstance(source, str | PathLike) and fspath(source).lower().endswith(".nfg")
    return is_file or isinstance(source, list | tuple | np.ndarray)


def env_name(source: Any) -> str:
    """What a run records."""
    return MATRIX if is_matrix(source) else name_for(source)


def open_environment(request: Request) -> Opened:
    talk = {key: value for key, value in request.values.items() if plain_key(key) == "messages"}
    symbols = parse_settings(MessageSettings, talk, request.prefix).messages
    values = {key: value for key, value in request.values.items() if key not in talk}
    opened = _open_plain(request, values)
    if not symbols:
        return opened
    settings = opened.settings | {"messages": symbols}
    return Opened(with_messages(opened.blueprint, symbols), settings, opened.facts)


def _open_plain(request: Request, values: Mapping[str, Any]) -> Opened:
    source = request.source
    if is_matrix(source):
        from teamlens.envs.games.own_matrix import matrix_settings

        own = matrix_settings(source)
        source, values = MATRIX, {**own, **values, "payoffs": own["payoffs"]}
    if isinstance(source, str) and source in ENVIRONMENTS.paths:
        source = ENVIRONMENTS[source]
    if not (isinstance(source, type) and issubclass(source, CompiledEnv)):
        from teamlens.envs.foreign.opening import open_foreign

        if opened := open_foreign(request, values):
            return opened
        source = import_named(str(source))
    assert isinstance(source, type) and issubclass(source, CompiledEnv)
    check_complete(source)
    if request.facts:
        raise TeamlensError(
            f"spec.{next(iter(request.facts))} describes a PettingZoo or Gymnasium environment. "
            f"{name_for(request.source)} declares its own spec."
        )
    settings = parse_settings(source.settings_type, values, request.prefix)
    return Opened(source.blueprint(settings), settings.model_dump(mode="json"), {})
