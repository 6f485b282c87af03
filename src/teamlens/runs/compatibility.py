"""Whether a trained team can play in an environment."""

from bisect import bisect_right
from datetime import datetime, timedelta
from typing import Any

from teamlens.core.errors import TeamlensError
from teamlens.core.spec import Agent, Spec
from teamlens.core.translation import Translator
from teamlens.runs.manifest import Manifest


def check_fit(run: Manifest, offered: Spec) -> None:
    trained = run.spec
    if trained.names != offered.names:
        raise TeamlensError(
            f"The team was trained as {', '.join(trained.names)}, but this environment has "
            f"{', '.join(offered.names)}."
        )
    for seat, (before, now) in enumerate(zip(trained.agents, offered.agents, strict=True)):
        if _form(before) != _form(now):
            raise TeamlensError(
                f"{now.name} was trained on {_spaces(trained, seat)}, but this environment has "
                f"{_spaces(offered, seat)}."
            )
    if trained.history and offered.history and trained.features != offered.features:
        raise TeamlensError(
            f"The team was trained on {', '.join(trained.features)}, in that order, but this "
            f"environment has {', '.join(offered.features)}."
        )
    if trained.layout and offered.layout and trained.layout != offered.layout:
        raise TeamlensError(
            "This environment lays out its observations differently from the run's."
        )
    if run.views(trained) != run.views(offered):
        raise TeamlensError(
            "This environment has other discrete states than the run's tables were made for."
        )


def periods_by_episode(trained: Spec, offered: Spec) -> list[int]:
    """For each test episode: the last period whose policy has seen nothing after its start."""
    if not (trained.history and offered.history):
        return [trained.periods - 1]
    own, starts, cutoffs = trained.history.starts, offered.history.starts, []
    for end in trained.history.cutoffs:
        # A bar closes between its stamp and its end. Where both cut at one bar, either will do.
        stamp = own[bisect_right(own, end) - 1]
        cutoffs.append(stamp if stamp in starts and end in offered.history.cutoffs else end)
    if starts[0] < cutoffs[0]:
        first, seen = (datetime(1970, 1, 1) + timedelta(seconds=s) for s in (starts[0], cutoffs[0]))
        raise TeamlensError(
            f"The test would begin on {first:%Y-%m-%d}, and the run was trained on prices up to "
            f"{seen:%Y-%m-%d}. Set env.test_from={seen + timedelta(days=1):%Y-%m-%d} or later."
        )
    return [bisect_right(cutoffs, start) - 1 for start in starts]


def _form(agent: Agent) -> Any:
    seen = [(each.kind, each.path, each.at, each.sizes) for each in agent.observation_fields]
    heads = [(len(head.choices), head.limits) for head in agent.heads]
    return agent.observation_shape, agent.image_shape, seen, heads


def _spaces(spec: Spec, seat: int) -> str:
    shapes = " and ".join(str(field.shape) for field in spec.agents[seat].observation_fields)
    return f"observations of shape {shapes} and {Translator(spec, seat).action_space()}"
