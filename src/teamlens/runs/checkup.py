"""What we understand of an environment, and how it behaves in a few seconds of random play."""

import warnings
from contextlib import closing
from time import monotonic

import numpy as np

from teamlens.core.env import Episodes
from teamlens.core.errors import TeamlensWarning
from teamlens.core.machine import memory_in_use
from teamlens.core.plain import PlainData
from teamlens.core.policy import RandomPolicy
from teamlens.core.spec import Spec
from teamlens.core.translation import Translator
from teamlens.runs.manifest import Manifest
from teamlens.runs.playing import decisions
from teamlens.runs.tally import Tally

_SECONDS = 2.0


class AgentView(PlainData):
    name: str
    team: str
    role: str
    observation: str
    action: str
    noop: str | None


class Checkup(PlainData):
    env: str
    api: str
    agents: tuple[AgentView, ...]
    time_limit: int
    layout: tuple[str, ...]
    """The names of its groups of rows."""
    lanes: int
    workers: int
    steps_per_second: float
    memory_bytes: int
    """Of this process and its workers, with all lanes running and no learner."""
    episodes: int
    episode_steps: float | None
    random_returns: dict[str, float]
    """By team. Like `episode_steps`, over the episodes that happened to end in time."""
    remarks: tuple[str, ...]


def check_up(manifest: Manifest) -> Checkup:
    blueprint, spec, lanes = manifest.env.blueprint, manifest.spec, manifest.lanes
    tally, times = Tally(spec, lanes), []
    with closing(blueprint.build(lanes)) as env, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TeamlensWarning)
        for decision in decisions(env, RandomPolicy(spec), Episodes(0, "train")):
            env.step(decision)
            tally.add(env.batch)
            times.append(monotonic())
            if len(times) > 2 and times[-1] > times[0] + _SECONDS:
                break
        memory = memory_in_use()
    totals = tally.take_finished()
    ended, groups = len(totals.steps), (spec.layout.own, *spec.layout.others) if spec.layout else ()
    faults = [str(each.message) for each in caught if each.category is TeamlensWarning]
    return Checkup(
        env=manifest.env.name,
        api=blueprint.api,
        agents=tuple(_view(spec, seat) for seat in range(len(spec.agents))),
        time_limit=spec.time_limit,
        layout=tuple(rows.name for rows in groups),
        lanes=lanes,
        workers=min(blueprint.workers, lanes),
        steps_per_second=lanes * (len(times) - 1) / (times[-1] - times[0]),
        memory_bytes=memory,
        episodes=ended,
        episode_steps=float(totals.steps.mean()) if ended else None,
        random_returns={t: float(r.mean()) for t, r in totals.team_returns(spec).items() if ended},
        remarks=(*faults, *blueprint.remarks),
    )


def _view(spec: Spec, seat: int) -> AgentView:
    agent, translator = spec.agents[seat], Translator(spec, seat)
    parts = []
    for field in agent.observation_fields:
        size = "×".join(map(str, field.shape)) or "1"
        words = {"image": f"{size} image", "mask": f"{size} flags"}.get(
            field.kind, f"{size} {field.kind}"
        )
        if field.kind == "image" and field.picture_size != agent.image_shape[1:]:
            words += " read at {}×{}".format(*agent.image_shape[1:])
        parts.append(f"{'.'.join(map(str, field.path))}: {words}" if field.path else words)
    noop = None if agent.noop is None else np.array(agent.noop)
    return AgentView(
        name=agent.name,
        team=agent.team,
        role=agent.role,
        observation="; ".join(parts),
        action=str(translator.action_space()),
        noop=None if noop is None else str(translator.action(noop.astype(int), noop)),
    )
