"""The model in a browser: `solara run teamlens.mesa.page`."""

from typing import Any

import solara
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from mesa.visualization import Slider, SolaraViz, make_plot_component
from mesa.visualization.utils import update_counter
from solara.server.settings import telemetry

from teamlens.envs.pursuit import sprites
from teamlens.envs.pursuit.grid.env import Pursuit
from teamlens.envs.pursuit.grid.mapmaking import STYLES
from teamlens.envs.pursuit.grid.settings import PursuitSettings
from teamlens.mesa.model import PursuitModel

telemetry.mixpanel_enable = False  # or Solara's server would report on its users
_USUAL = PursuitSettings.model_validate({})
_FIRST_TEAM = "shortest-path"


def _select(label: str, value: str, values: Any) -> dict[str, Any]:
    return {"type": "Select", "label": label, "value": value, "values": list(values)}


CONTROLS = {
    "team": _select("Assassins", _FIRST_TEAM, ("random", *Pursuit.scripts)),
    "rng": Slider("Episode", 0, 0, 100),
    "assassins": Slider("How many", _USUAL.assassins, 1, 12),
    "size": Slider("Size", _USUAL.size, 6, 48),
    "density": Slider("Density", _USUAL.density, 0.0, 0.5, 0.05),
    "style": _select("Style", _USUAL.style, STYLES),
    "moves": _select("Moves", _USUAL.moves, ("turns", "simultaneous")),
}


def draw_field(model: PursuitModel) -> Any:
    update_counter.get()
    figure = Figure((5, 5), layout="constrained")
    axes = figure.subplots()
    terrain = model.grid.wall.data + 2 * model.grid.exit.data
    ground = ListedColormap([sprites.GROUND, sprites.WALL, sprites.EXIT])
    axes.imshow(terrain.T, cmap=ground, vmin=0, vmax=2, origin="lower")
    colours = [*sprites.assassin_colours(len(model.assassins)), sprites.SAMURAI]
    x, y = zip(*(agent.cell.coordinate for agent in (*model.assassins, model.samurai)), strict=True)
    axes.scatter(x, y, (240 / max(terrain.shape)) ** 2, colours)
    axes.set(xticks=[], yticks=[], title=model.outcome or "The Samurai is red")
    return solara.FigureMatplotlib(figure, format="png")


def pursuit_page(model: PursuitModel, controls: dict[str, Any]) -> Any:
    """Reset builds the model's class again from `controls`, so they should name its team."""
    plot = make_plot_component(["distance", "samurai_to_exit", "cornering"])
    return SolaraViz(
        model, components=[draw_field, plot], model_params=controls, name="Samurai and Assassins"
    )


@solara.component  # type: ignore[untyped-decorator]
def Page() -> None:  # noqa: N802 (Solara looks for this name)
    pursuit_page(solara.use_memo(lambda: PursuitModel(_FIRST_TEAM, rng=0), []), CONTROLS)
