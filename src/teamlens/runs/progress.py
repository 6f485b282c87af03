"""What a run tells its caller while it trains."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Progress:
    run: Path
    seed: int
    share: float
    """Of this seed's budget, from 0 to 1."""
    steps: int
    seconds: float
    returns: Mapping[str, float]
    """Each team's mean return in recent training episodes; empty until some have ended."""
    seeds: int = 1
    """How many are training together, from `seed` on."""
    period: str = ""
    """Such as "2 of 4", where a seed trains a policy for each period of a history."""


Listener: TypeAlias = Callable[[Progress], None]
Logger: TypeAlias = Callable[[dict[str, Any]], None]
"""Takes each row of a learning curve, with its `run`."""
