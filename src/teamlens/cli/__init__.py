"""The command line: arguments in, words out."""

import gc
import sys
import warnings
from io import TextIOWrapper
from typing import Any

from teamlens.cli.app import app
from teamlens.core.errors import TeamlensError, TeamlensWarning

_format_any = warnings.formatwarning


def _format_warning(message: Any, category: type[Warning], *place: Any) -> str:
    is_ours = issubclass(category, TeamlensWarning)
    return f"Warning: {message}\n" if is_ours else _format_any(message, category, *place)


def main() -> None:
    gc.set_threshold(20_000)  # importing and compiling make many objects that stay
    warnings.formatwarning = _format_warning  # type: ignore[assignment]
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would otherwise refuse "≥"
    try:
        app(prog_name="teamlens")
    except (TeamlensError, OSError) as error:  # such as a full disk under the compile cache
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
