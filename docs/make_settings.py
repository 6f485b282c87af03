"""Writes settings.md, beside this file, from what `teamlens list` knows. Run by `make docs`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import fill

import teamlens
from teamlens.api.catalog import Listing, Setting
from teamlens.learners import LEARNERS
from teamlens.learners.deep.learner import DeepLearner
from teamlens.runs.wording import setting_text

PAGE = Path(__file__).with_name("settings.md")
_TITLES = ["Key", "Default", "Allowed", "Meaning"]
INTRODUCTION = """\
# Settings

Give a setting as `--set KEY=VALUE` or [in a TOML file](usage.md#settings). `teamlens list NAME`
shows those of one environment or learner. `make docs` writes this page from the code.

A learner's defaults are its general ones. The environment, the size of the job and a GPU may change
them, and a run's `run.json` records those that were used.

[Environments](#environments) · [Your own environment](#your-own-environment) ·
[Deep learners](#deep-learners) · [Classical learners](#classical-learners)"""


def page() -> str:
    listings = teamlens.list()
    learners = [each for each in listings if each.kind == "learner"]
    deep = [each for each in learners if issubclass(LEARNERS[each.name], DeepLearner)]
    parts = [
        INTRODUCTION,
        "## Environments",
        *_environments([each for each in listings if each.kind == "environment"]),
        "## Your own environment",
        "[Its page](environments.md#what-you-can-tell-us) gives the forms of these keys.",
        _settings_table(teamlens.list("spec")[0].settings),
        "## Deep learners",
        *_learners(deep),
        "## Classical learners",
        *_learners([each for each in learners if each not in deep]),
    ]
    return "\n\n".join(parts) + "\n"


def _environments(listings: Sequence[Listing]) -> Iterable[str]:
    yield _table(
        ["Name", "Default learner", "Default steps", "Scripts"],
        (
            [_code(e.name), _code(e.default_learner), f"{e.default_steps:,}", _code(*e.scripts)]
            for e in listings
        ),
    )
    common = [s for s in listings[0].settings if all(s in each.settings for each in listings)]
    yield "Every environment takes:"
    yield _settings_table(common)
    for listing in listings:
        if own := [each for each in listing.settings if each not in common]:
            yield f"### {listing.name}"
            yield _settings_table(own)


def _learners(listings: Sequence[Listing]) -> Iterable[str]:
    """Each setting once, in a table for the learners that have it."""
    holders: dict[tuple[str, str, str], dict[str, Setting]] = defaultdict(dict)
    for listing in listings:
        for each in listing.settings:
            holders[each.key, each.allowed, each.description][listing.name] = each
    groups = defaultdict(list)
    for by_learner in holders.values():
        setting = next(iter(by_learner.values()))
        groups[tuple(by_learner)].append(_row(setting, _defaults(by_learner)))
    everyone, narrow = [each.name for each in listings], []
    for names in sorted(groups, key=len, reverse=True):
        others = [name for name in everyone if name not in names]
        if len(names) == 1:
            narrow += [[_code(*names), *row] for row in groups[names]]
            continue
        whom = f"all but {_code(*others)}" if others else "all"
        if len(names) <= len(others) + 1:
            whom = _code(*names)
        yield fill(f"For {whom}:", 110, break_on_hyphens=False)
        yield _table(_TITLES, groups[names])
    if narrow:
        yield "For one learner:"
        yield _table(["Learner", *_TITLES], narrow)


def _defaults(by_learner: dict[str, Setting]) -> str:
    """The most common default, and then who departs from it."""
    texts = {name: _default(each) for name, each in by_learner.items()}
    usual, *rare = (text for text, _ in Counter(texts.values()).most_common())
    departures = (f"{t} for {_code(*(n for n in texts if texts[n] == t))}" for t in rare)
    return "; ".join([usual, *departures])


def _default(setting: Setting) -> str:
    value = setting.default
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "empty" if value in ("", ()) else _code(setting_text(value))


def _row(setting: Setting, default: str) -> list[str]:
    return [_code(setting.key), default, setting.allowed, setting.description]


def _settings_table(settings: Iterable[Setting]) -> str:
    return _table(_TITLES, (_row(each, _default(each)) for each in settings))


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in rows)
    return "\n".join([f"| {' | '.join(titles)} |", "|---" * len(titles) + "|", *lines])


def _code(*names: object) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
