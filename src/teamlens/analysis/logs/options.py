"""How to read a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class LogOptions:
    """Names match whatever their letter case."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """From our name to the file's, such as `{"episode": "run_id"}`."""
    features: Sequence[str] = ()
    """Further columns that were known before the action."""
    ignore: Sequence[str] = ()
    """Columns that only look like ours, such as `event_id`."""
    time: str | None = None
    """A column of timestamps, from which steps are counted."""
    tick: str | float | None = None
    """The length of a step, such as "5s"."""
    episode_by: str | None = None
    """A column, such as a shift, or a length of time, such as "1h"."""
    time_format: str | None = None
    """A strftime format, for timestamps that could be read in two ways."""

    def __post_init__(self) -> None:
        for option in ("features", "ignore"):
            given = getattr(self, option)
            entries = [given] if isinstance(given, str) else given or []
            names = (name.strip() for entry in entries for name in entry.split(","))
            object.__setattr__(self, option, tuple(filter(None, names)))
