"""`pursuit` as a Mesa model."""

import numpy as np
import pytest
import solara

import teamlens
from teamlens.mesa import Assassin, PursuitModel


def finished(model):
    model.run_model()
    return model


def test_the_model_plays_the_episode_that_evaluate_plays_and_collects_it():
    for rng in range(5):
        model = finished(PursuitModel("shortest-path", rng=rng, size=10))
        seed = int(np.random.default_rng(rng).integers(2**32 - 1))
        options = {"episodes": 1, "seed": seed, "settings": {"env.size": 10}}
        scores = teamlens.evaluate("shortest-path", "pursuit", **options)
        assert (model.steps, scores.outcomes[model.outcome]) == (scores.steps, 1)
        by_agent = model.datacollector.get_agent_vars_dataframe()
        assert by_agent["reward"].sum() == pytest.approx(scores.teams["assassins"].mean)
        assert not any(model.grid[cell].wall for cell in by_agent["cell"])
        last = model.datacollector.get_model_vars_dataframe().iloc[-1]
        assert last["collision"] == scores.measures["collisions"].mean
        assert model.samurai.cell.exit if model.outcome == "escape" else last["distance"] == 0
    with pytest.raises(teamlens.TeamlensError, match="has ended"):
        model.step()


def test_an_agent_of_your_own_chooses_its_moves():
    class Climber(Assassin):
        def step(self):
            self.action = "up" if self.model.steps < 3 else "fly"

    class Climbing(PursuitModel):
        assassin_type = Climber

    model = Climbing(map="......E\n.......\nA.....S\n", assassins=1, sight=1, repulsion=0)
    model.step()
    assert model.assassins[0].cell.coordinate == (0, 1)
    model.steps = 5
    with pytest.raises(teamlens.TeamlensError, match="Unknown action 'fly'"):
        model.step()


def test_the_page_renders_and_steps():
    import ipyvuetify

    from teamlens.mesa.page import CONTROLS, pursuit_page

    assert not solara.server.settings.telemetry.mixpanel_enable
    model = PursuitModel(rng=0)

    @solara.component
    def page():
        pursuit_page(model, CONTROLS)

    _, context = solara.render(solara.AppLayout(children=[page()]), handle_error=False)
    context.find(ipyvuetify.Btn, children=["Step"]).widget.click()
    assert model.steps == 1
    context.close()
