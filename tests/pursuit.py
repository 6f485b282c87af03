"""Sets up and plays positions of `pursuit`."""

from teamlens.core.batch import empty_decision
from teamlens.core.env import Episodes
from teamlens.envs.pursuit.grid.samurai import SAMURAI_ACTIONS
from teamlens.runs.recipes import EnvRecipe


def recipe(name="pursuit", **settings):
    return EnvRecipe.checked(name, settings)


def started(lanes=1, split="test", seed=0, **settings):
    """One episode per lane, so that an ending stays in view."""
    env = recipe(**settings).build(lanes)
    env.reset(Episodes(seed, split, 0, lanes))
    return env


def position(drawing, lanes=1, **settings):
    """The Assassins take their marks in reading order."""
    rows = drawing.split()
    usual = {"assassins": drawing.count("A"), "stamina": 0, "exit_size": 0}
    usual["least_stamina"] = settings.get("stamina", 0)
    env = started(lanes, map="\n".join(rows) + "\n", **usual | settings)
    env.worlds.assassins.sort(axis=1, order="cell")
    return env


def play(env, *moves):
    decision = empty_decision(env.spec, env.lanes)
    decision.actions[:, : len(moves), 0] = [SAMURAI_ACTIONS.index(move) for move in moves]
    env.step(decision)
    return [env.places(lane) for lane in range(env.lanes)]


def ending(env):
    return env.spec.outcomes[env.batch.outcome[0]] if env.batch.finished[0] >= 0 else None


def events(env, name):
    return env.batch.events[..., env.spec.events.index(name)].squeeze(0).tolist()
