"""Decides what each column of a log is for."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from textwrap import shorten

from teamlens.analysis.logs.options import LogOptions
from teamlens.core.errors import TeamlensError, unknown
from teamlens.core.tables.files import plain_name
from teamlens.core.tables.times import parse_duration

TIME = " time"
LABELS = ("episode", "agent", "action", "team", "role", "outcome", "seed", "context")
NAMED = (*LABELS, "step", "reward", "terminated", "truncated")
_PREFIXES = ("event_", "prob_", "feature_")
_LONGEST_LIST = 1000
FEATURE = " feature "
"""Marks a feature, whose own name could be any other column's."""


def header_names(options: LogOptions) -> set[str]:
    given = (*options.columns.values(), *options.features, options.time, options.episode_by)
    return {*NAMED, *(plain_name(name) for name in given if name)}


def choose_columns(path: Path, found: Sequence[str], options: LogOptions) -> dict[str, str]:
    """From our name to the file's, for each column that is used."""
    left_out = {_existing(path, name, found, "--ignore") for name in options.ignore}
    claimed = {
        plain_name(name or "") for name in (options.time, options.episode_by, *options.features)
    }
    chosen = {
        name: name
        for name in found
        if name not in left_out
        and (name in NAMED or (name.startswith(_PREFIXES) and name not in claimed))
    }
    for ours, theirs in options.columns.items():
        ours = plain_name(ours)
        if ours not in NAMED and not ours.startswith(_PREFIXES):
            raise unknown("log column", ours, NAMED)
        theirs = _existing(path, theirs, found, "--column")
        if chosen.get(theirs) == theirs:
            del chosen[theirs]
        chosen[ours] = theirs
    for name in [name for name in chosen if name.startswith("feature_")]:
        chosen[FEATURE + name] = chosen.pop(name)
    for name in options.features:
        chosen[FEATURE + plain_name(name)] = _existing(path, name, found, "--features")
    if options.time:
        chosen[TIME] = _existing(path, options.time, found, "--time")
        chosen.pop("step", None)
    if options.episode_by:
        chosen.pop("episode", None)
        if plain_name(options.episode_by) in found or not parse_duration(options.episode_by):
            chosen["episode"] = _existing(path, options.episode_by, found, "--episode-by")
    _check_required(path, chosen, found, options)
    return chosen


def _existing(path: Path, name: str, found: Sequence[str], flag: str) -> str:
    if plain_name(name) not in found:
        raise TeamlensError(f"{path} has no column {name!r} for {flag}. It has: {_listed(found)}.")
    return plain_name(name)


def _listed(found: Sequence[str]) -> str:
    return shorten(", ".join(found), _LONGEST_LIST)


def _check_required(
    path: Path, chosen: dict[str, str], found: Sequence[str], options: LogOptions
) -> None:
    derived = {"step": options.time, "episode": options.time and options.episode_by}
    for name in ("episode", "step", "agent", "action"):
        if name in chosen or derived.get(name):
            continue
        guess = get_close_matches(name, [each for each in found if each not in chosen.values()], 1)
        clock = (
            ", or use --time, --tick and --episode-by with timestamps" if name in derived else ""
        )
        raise TeamlensError(
            f"{path} has no column {name!r}. It has: {_listed(found)}. Name one with --column "
            f"{name}={guess[0] if guess else 'NAME'}{clock}."
        )
