"""The one exception that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class TeamlensError(Exception):
    """A fault that the user can put right. The message names the cause and the remedy."""


def unknown(kind: str, name: str, known: Iterable[str]) -> TeamlensError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return TeamlensError(f"Unknown {kind} {name!r}. Did you mean {by_lower_case[nearest[0]]!r}?")
    choices = ", ".join(by_lower_case.values()) or "there is none"
    return TeamlensError(f"Unknown {kind} {name!r}. Choices: {choices}.")
