"""Whether a trained team can play in an environment."""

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
    if trained.layout and offered.layout and trained.layout != offered.layout:
        raise TeamlensError(
            "This environment lays out its observations differently from the run's."
        )
    if run.views(trained) != run.views(offered):
        raise TeamlensError(
            "This environment has other discrete states than the run's tables were made for."
        )


def _form(agent: Agent) -> Any:
    seen = [(each.kind, each.path, each.at, each.sizes) for each in agent.observation_fields]
    heads = [(len(head.choices), head.limits) for head in agent.heads]
    return agent.observation_shape, agent.image_shape, seen, heads


def _spaces(spec: Spec, seat: int) -> str:
    shapes = " and ".join(str(field.shape) for field in spec.agents[seat].observation_fields)
    return f"observations of shape {shapes} and {Translator(spec, seat).action_space()}"
