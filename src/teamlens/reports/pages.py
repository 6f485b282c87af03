"""Offline HTML pages: a run's report, and a replay alone."""

import base64
import io
from functools import cache
from importlib.resources import files
from itertools import cycle
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from teamlens.reports import figures, wording
from teamlens.runs.curve import curves_table
from teamlens.runs.entrants import Entrant
from teamlens.runs.replays import Replay
from teamlens.runs.scores import Evaluation


def report_page(
    entrant: Entrant, evaluation: Evaluation, replay: Replay | None, replay_seed: int | None
) -> str:
    assert entrant.run, "only a run has a report"
    manifest, positions = entrant.run.folder.manifest, entrant.run.positions
    curves = curves_table(entrant.run.checkpoints)
    palette = dict(zip(manifest.spec.names, cycle(figures.PALETTE)))
    learner_columns = [column for column in curves.columns if column.startswith("learner/")]
    return _render(
        "report.html",
        name=entrant.run.folder.path.resolve().name,
        manifest=manifest,
        positions=positions,
        evaluation=evaluation,
        contenders=wording.contenders(evaluation),
        replay=replay and _replay_data(replay),
        replay_seed=replay_seed,
        has_curves=len(curves) > 0,
        team_curves={
            team: figures.team_curve(curves, evaluation, team) for team in evaluation.teams
        },
        agent_curves=figures.agent_curves(
            curves, replay.artwork.agent_colours if replay else palette
        ),
        agent_bars=figures.agent_bars(evaluation),
        learner_curves={
            column.removeprefix("learner/"): figures.learner_curve(curves, column)
            for column in learner_columns
        },
        plotly=files("plotly").joinpath("package_data", "plotly.min.js").read_text("utf-8"),
    )


def replay_page(entrant: Entrant, replay: Replay) -> str:
    name = entrant.run.folder.path.resolve().name if entrant.run else entrant.name
    return _render("watch.html", name=name, env=entrant.env.name, replay=_replay_data(replay))


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("teamlens.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.globals["wording"] = wording
    return templates


def _replay_data(replay: Replay) -> dict[str, Any]:
    artwork = replay.artwork
    sprites = {name: index for index, name in enumerate(artwork.sprites)}
    return {
        "episode": replay.episode,
        "outcome": replay.outcome,
        "stepsPerSecond": artwork.steps_per_second,
        "size": artwork.backdrop.size,
        "backdrop": _data_uri(artwork.backdrop),
        "sprites": [_data_uri(image) for image in artwork.sprites.values()],
        "agents": [
            {"name": name, "colour": artwork.agent_colours[name]} for name in replay.spec.names
        ],
        "returns": replay.returns.round(2).tolist(),
        "frames": [
            [
                [sprites[s.sprite], round(s.x), round(s.y), round(s.angle), round(s.opacity, 2)]
                for s in frame
            ]
            for frame in replay.frames
        ],
    }


def _data_uri(image: Image.Image) -> str:
    png = io.BytesIO()
    image.save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
