"""Environments, learners and their settings in the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from teamlens.cli.terminal import print_table
from teamlens.runs.wording import setting_text

if TYPE_CHECKING:
    from teamlens.api.catalog import Listing
    from teamlens.core.profile import Profile


_TAXONOMY = ["task", "states", "awareness", "knows", "observes"]


def print_catalog(listings: Sequence["Listing"]) -> None:
    games = ([each.name, each.summary] for each in listings if each.kind == "environment")
    print_table(["environment", ""], games)
    learners = ([each.name, *_taxonomy(each.profile)] for each in listings if each.profile)
    print_table(["learner", *_TAXONOMY], learners, tight=True)
    print("`teamlens list NAME` shows a learner's settings, or an environment's and the learners")
    print("that fit it. `teamlens list spec` shows the keys that describe your own.")


def print_listing(listing: "Listing") -> None:
    print(f"{listing.name}: {listing.summary}")
    if profile := listing.profile:
        facts = [
            f"{title}: {text}" for title, text in zip(_TAXONOMY, _taxonomy(profile), strict=True)
        ]
        facts += ["all must use it"] * profile.is_homogeneous
        print(f"{'; '.join(facts).capitalize()}.", *[f"{profile.paper}."] * bool(profile.paper))
    if listing.kind == "environment":
        print(f"Scripted policies: {', '.join(listing.scripts)}.")
        budget = f" for {listing.default_steps:,} steps" if listing.default_steps else ""
        print(f"Trains by default with {listing.default_learner}{budget}.")
        print(f"Learners that fit: {', '.join(listing.learners)}.")
    if listing.settings:
        rows = (
            [each.key, setting_text(each.default), each.allowed, each.description]
            for each in listing.settings
        )
        print_table(["key", "default", "allowed", ""], rows)


def _taxonomy(profile: "Profile") -> list[str]:
    states = "static" if profile.is_static else "dynamic"
    return [
        profile.task,
        states,
        profile.awareness,
        profile.knows or "–",
        ", ".join(profile.observes) or "–",
    ]
