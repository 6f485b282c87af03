"""The exception and the warning that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class TeamlensError(Exception):
    """A fault that the user can put right. The message names the cause and the remedy."""


class TeamlensWarning(UserWarning):
    """Something that the user should know, and that does not stop the work."""


def unknown(kind: str, name: str, known: Iterable[str], prefix: str = "") -> TeamlensError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    choices = {choice.lower(): prefix + choice for choice in known}
    nearest = get_close_matches(name.lower(), choices, n=1)
    advice = (
        f"Did you mean {choices[nearest[0]]!r}?"
        if nearest
        else f"Choices: {', '.join(choices.values()) or 'none'}."
    )
    return TeamlensError(f"Unknown {kind} {prefix + name!r}. {advice}")
