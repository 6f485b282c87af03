"""The exception and the warning that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class TeamlensError(Exception):
    """A fault that the user can put right. The message names the cause and the remedy."""


class TeamlensWarning(UserWarning):
    """Something that the user should know, and that does not stop the work."""


def unknown(kind: str, name: str, known: Iterable[str], prefix: str = "") -> TeamlensError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    name = name[:200]
    choices = {choice.lower(): prefix + choice for choice in known}
    nearest = get_close_matches(name.lower(), choices, n=1)
    advice = (
        f"Did you mean {choices[nearest[0]]!r}?"
        if nearest
        else f"Choices: {', '.join(choices.values()) or 'none'}."
    )
    return TeamlensError(f"Unknown {kind} {prefix + name!r}. {advice}")


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise TeamlensError(
            f'{purpose} needs the extra `{extra}`: pip install "teamlens[{extra}]"'
        ) from None
