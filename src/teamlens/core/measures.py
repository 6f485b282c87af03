"""What an environment wants reported about its episodes, beyond returns."""

from teamlens.core.plain import PlainData

STEPS = "steps"


class Measure(PlainData):
    """A number per episode, of which an evaluation gives the mean."""

    name: str
    meaning: str
    count: str
    """STEPS; an outcome, which counts 1; or else an event, summed over the agents."""
    scale: float = 1.0
    per: str | None = None
    """A count to divide by. Episodes in which it is 0 are left out."""
    when: str | None = None
    """An outcome. Episodes that end otherwise are left out."""


class Heatmap(PlainData):
    """A place to map besides the agents' own, given by two features."""

    name: str
    x: str
    y: str
    event: str | None = None
    """If set, only the decisions that led to this event count."""
