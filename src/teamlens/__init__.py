"""Train teams of reinforcement-learning agents in seconds, and test whether they coordinate."""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from teamlens.api.analysing import diagnose, explain
    from teamlens.api.catalog import list_names
    from teamlens.api.checking import check
    from teamlens.api.comparing import compare
    from teamlens.api.exporting import export
    from teamlens.api.playing import evaluate, load, parallel_env
    from teamlens.api.reading import read_prices
    from teamlens.api.showing import report, watch
    from teamlens.api.solving import solve
    from teamlens.api.studying import Study, study
    from teamlens.api.tournaments import tournament
    from teamlens.api.training import Run, resume, train
    from teamlens.api.tuning import tune
    from teamlens.core.errors import TeamlensError, TeamlensWarning

    list = list_names

# `list` is left out, so that `import *` does not hide the built-in.
__all__ = [
    "Run",
    "Study",
    "TeamlensError",
    "TeamlensWarning",
    "check",
    "compare",
    "diagnose",
    "evaluate",
    "explain",
    "export",
    "load",
    "parallel_env",
    "read_prices",
    "report",
    "resume",
    "solve",
    "study",
    "tournament",
    "train",
    "tune",
    "watch",
]

# Each is imported on first use, which keeps `teamlens --help` quick.
_HOMES = {
    "Run": ("api.training", "Run"),
    "TeamlensError": ("core.errors", "TeamlensError"),
    "TeamlensWarning": ("core.errors", "TeamlensWarning"),
    "check": ("api.checking", "check"),
    "diagnose": ("api.analysing", "diagnose"),
    "explain": ("api.analysing", "explain"),
    "evaluate": ("api.playing", "evaluate"),
    "export": ("api.exporting", "export"),
    "list": ("api.catalog", "list_names"),
    "load": ("api.playing", "load"),
    "parallel_env": ("api.playing", "parallel_env"),
    "read_prices": ("api.reading", "read_prices"),
    "report": ("api.showing", "report"),
    "resume": ("api.training", "resume"),
    "solve": ("api.solving", "solve"),
    "tournament": ("api.tournaments", "tournament"),
    "tune": ("api.tuning", "tune"),
    "study": ("api.studying", "study"),
    "Study": ("api.studying", "Study"),
    "compare": ("api.comparing", "compare"),
    "train": ("api.training", "train"),
    "watch": ("api.showing", "watch"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'teamlens' has no attribute {name!r}")
        module, attribute = _HOMES[name]
        return getattr(import_module(f"teamlens.{module}"), attribute)

    def __dir__() -> Iterable[str]:
        return sorted(_HOMES)
