"""Tiny environments whose right answers are known."""

from typing import Literal

import numpy as np
from pydantic import Field

from benchmarks.calibration.games import CALIBRATION_GAMES
from teamlens.core.fields import Head
from teamlens.core.layout import Layout, Rows
from teamlens.core.settings import Settings
from teamlens.core.spec import Agent, Spec
from teamlens.envs.compiled import CompiledEnv


def agent(name, team="team", role="player", size=1, choices=(2,)):
    heads = [Head(name=f"head{i}", choices=[*map(str, range(n))]) for i, n in enumerate(choices)]
    return Agent(
        name=name,
        team=team,
        role=role,
        observation_shape=(size,),
        observation_bounds=(-100, 100),
        heads=heads,
        noop=(0,) * len(choices),
    )


class ToySettings(Settings):
    steps: int = Field(4, ge=1)


class Toy(CompiledEnv):
    """Agents see a constant unless a subclass says otherwise."""

    settings_type = ToySettings
    default_learner = "ppo"
    default_steps = 30_000
    agents = ()
    layout = None

    @classmethod
    def declare(cls, settings):
        return Spec(
            agents=cls.agents,
            time_limit=settings.steps,
            outcomes=("timeout", "ended"),
            layout=cls.layout,
        )

    def world_arrays(self):
        return {}

    def start(self, lanes):
        pass

    def observe(self, seats, observations):
        observations[seats] = 1


class Stations(Toy):
    """All see the same, and each is paid for its own action: only identity tells them apart."""

    agents = (
        agent("cook_0", role="cook", choices=(3,)),
        agent("cook_1", role="cook", choices=(3,)),
        agent("waiter", role="waiter", choices=(3,)),
    )

    def play(self, actions):
        self.batch.rewards[:] = self.batch.acting & (actions[..., 0] == np.arange(3))


class Gift(Toy):
    """Action 1 costs the giver 1 and pays the other 3."""

    agents = (agent("a"), agent("b"))

    def play(self, actions):
        gives = self.batch.acting * actions[..., 0]
        self.batch.rewards[:] = 3 * gives[:, ::-1] - gives


class Rivals(Toy):
    """Two teams with different, two-headed actions and an illegal favourite."""

    agents = (
        agent("<b>red</b>", team="Red Team", size=2, choices=(2, 3)),
        agent("blue", team="blue", size=3, choices=(4, 2)),
    )

    def start(self, lanes):
        self.batch.legal[:, 1, 3] = False

    def play(self, actions):
        self.batch.rewards[:] = self.batch.acting * actions.sum(axis=-1)


class CashOutSettings(ToySettings):
    ending: Literal["limit", "rules"] = "limit"


class CashOut(Toy):
    """Staying pays 1 a step and leaving pays 3 once. With one step per episode, staying is better
    only if that step ends by a time limit, after which the game would have gone on."""

    settings_type = CashOutSettings
    agents = (agent("a"),)

    def play(self, actions):
        batch, leaves = self.batch, actions[..., 0] == 1
        batch.rewards[:] = batch.acting * np.where(leaves, 3, 1)
        batch.terminated[:] = batch.acting & (leaves | (self.settings.ending == "rules"))
        batch.outcome[:] = batch.terminated[:, 0]


class Beacon(Toy):
    """Turn towards the nearer of two beacons. The layout puts the fields in odd places."""

    agents = (agent("a", size=9),)
    layout = Layout(
        own=Rows(name="own", start=6, width=3, heading=(2, 1)),
        others=(Rows(name="beacons", start=0, width=3, count=2, position=(1, 2)),),
    )

    def observe(self, seats, observations):
        lanes = np.flatnonzero(seats[:, 0])
        keys = self.batch.key[lanes, None] * np.arange(1, 11, 2, dtype=np.uint64) ** np.uint64(9)
        draws = (keys >> np.uint64(40)) / 2**24
        observations[lanes[:, None], 0, [1, 2, 4, 5]] = draws[:, :4] - 0.5
        observations[lanes, 0, 8] = np.cos(2 * np.pi * draws[:, 4])
        observations[lanes, 0, 7] = np.sin(2 * np.pi * draws[:, 4])

    def play(self, actions):
        seen = self.batch.observations[:, 0]
        first, second = seen[:, 1:3], seen[:, 4:6]
        first_is_nearer = (first**2).sum(axis=1) < (second**2).sum(axis=1)
        x, y = np.where(first_is_nearer[:, None], first, second).T
        rightwards = seen[:, 8] * y - seen[:, 7] * x > 0
        self.batch.rewards[:, 0] = self.batch.acting[:, 0] & (actions[:, 0, 0] == rightwards)


class Workshop(Toy):
    """A tool pays 6 if it is held and either twin uses it, the loner earns 2, and the tourist 0."""

    agents = tuple(map(agent, ("holder", "twin_0", "twin_1", "loner", "tourist")))

    def play(self, actions):
        holder, first, second, loner = (self.batch.acting * actions[..., 0]).T[:4]
        self.batch.rewards[:, 1] = 6 * holder * (first | second)
        self.batch.rewards[:, 3] = 2 * loner


class Handshake(Toy):
    """Any of six greetings pays, if both use the same."""

    agents = (agent("a", choices=(6,)), agent("b", choices=(6,)))

    def play(self, actions):
        self.batch.rewards[:] = self.batch.acting * (actions[:, 0] == actions[:, 1]) / 2


def coins(batch, sides):
    """One draw per episode."""
    return (batch.key >> np.uint64(20)).astype(np.int64) % sides


class Recall(Toy):
    """A cue shows at the first step only, and naming it pays at the last."""

    agents = (agent("a"),)

    def observe(self, seats, observations):
        shown = (self.batch.tick == 0) * (2 * coins(self.batch, 2) - 1)
        observations[seats] = shown[seats[:, 0], None]

    def play(self, actions):
        batch = self.batch
        ends = batch.acting[:, 0] & (batch.tick == self.settings.steps - 1)
        batch.rewards[:, 0] = ends & (actions[:, 0, 0] == coins(batch, 2))
        batch.terminated[:, 0] = ends


class Whisper(Toy):
    """Only the scout sees which of three doors pays, and only the runner's choice counts."""

    agents = (agent("scout", role="scout", size=3), agent("runner", size=3, choices=(3,)))

    def observe(self, seats, observations):
        observations[seats[:, 0], 0] = np.eye(3)[coins(self.batch, 3)[seats[:, 0]]]

    def play(self, actions):
        batch = self.batch
        ends = batch.acting[:, 0] & (batch.tick == 1)
        batch.rewards[:, 1] = ends & (actions[:, 1, 0] == coins(batch, 3))
        batch.terminated[:] = ends[:, None]


class TwoStep(Toy):
    """The first agent picks a room. One pays 7 whatever is done there; the other pays 8 if both
    then play 1, 1 if one does and 0 if neither (Rashid et al., 2018)."""

    agents = (agent("a", role="a", size=3), agent("b", role="b", size=3))

    def __init__(self, settings, lanes):
        super().__init__(settings, lanes)
        self.room = np.zeros(lanes, int)

    def world_arrays(self):
        return {"room": self.room}

    def start(self, lanes):
        self.room[lanes] = 0

    def observe(self, seats, observations):
        observations[seats[:, 0]] = np.eye(3)[self.room[seats[:, 0]], None]

    def play(self, actions):
        batch, ends = self.batch, self.batch.acting[:, 0] & (self.room > 0)
        risky = np.array([0, 1, 8])[actions[..., 0].sum(axis=1)]
        batch.rewards[:, 0] = ends * np.where(self.room == 1, 7, risky)
        batch.terminated[:] = ends[:, None]
        self.room[~ends] = 1 + actions[~ends, 0, 0]


class Assist(Toy):
    """The first agent may take 1 at once, or pass. A pass pays 5 at the end, and until then only
    the second agent sees that it was made."""

    agents = (agent("a", role="a", size=8), agent("b", role="b", size=8))

    def __init__(self, settings, lanes):
        super().__init__(settings, lanes)
        self.passed = np.zeros(lanes, int)

    def world_arrays(self):
        return {"passed": self.passed}

    def observe(self, seats, observations):
        observations[seats[:, 0]] = np.eye(8)[self.batch.tick[seats[:, 0]] % 7, None]
        observations[:, 1, 7] = self.passed * (self.batch.tick > 0)

    def play(self, actions):
        batch, playing = self.batch, self.batch.acting[:, 0]
        starts, ends = playing & (batch.tick == 0), playing & (batch.tick == 6)
        self.passed[starts] = actions[starts, 0, 0]
        batch.rewards[:, 0] = starts * (1 - self.passed) + 5 * ends * self.passed
        batch.terminated[:] = ends[:, None]


class Windfall(Toy):
    """The team's luck is decided beforehand, and only one agent sees it."""

    agents = (agent("seer", role="seer"), agent("other"))

    def observe(self, seats, observations):
        observations[seats[:, 0], 0, 0] = coins(self.batch, 2)[seats[:, 0]]

    def play(self, actions):
        self.batch.rewards[:] = self.batch.acting * coins(self.batch, 2)[:, None]
        self.batch.terminated[:] = self.batch.acting


class Clock(Toy):
    """Agents see the step count, so nothing is ever decided at a final observation."""

    agents = (agent("a"),)

    def observe(self, seats, observations):
        is_final = observations is self.batch.final_observations
        observations[seats] = (
            self.settings.steps if is_final else self.batch.tick[seats[:, 0], None]
        )

    def play(self, actions):
        self.batch.rewards[:] = self.batch.acting * actions[..., 0]


class Dial(Toy):
    """Each agent loses its distance from a mark that it sees. One dial has no upper limit, and the
    other agent also has a switch that pays."""

    agents = (
        agent("a").model_copy(
            update={
                "heads": (Head.continuous("x", 10, 20), Head.counted("switch", 2)),
                "noop": None,
            }
        ),
        agent("b", role="b").model_copy(
            update={"heads": (Head.counted("off", 1), Head.continuous("y", 0, None)), "noop": None}
        ),
    )

    def observe(self, seats, observations):
        observations[seats[:, 0]] = coins(self.batch, 100)[seats[:, 0], None, None] / 100

    def play(self, actions):
        batch, mark = self.batch, self.batch.observations[:, 0, 0]
        batch.rewards[:, 0] = actions[:, 0, 1] - 1 - abs(actions[:, 0, 0] - 10 - 10 * mark) / 10
        batch.rewards[:, 1] = -abs(actions[:, 1, 1] - 3 * mark) / 3
        batch.rewards[:] *= batch.acting
        batch.terminated[:] = batch.acting


class Gallery(Toy):
    """A dot stands in one of four quarters of a picture, and naming the quarter pays."""

    agents = tuple(
        agent(name, size=0, choices=(4,)).model_copy(update={"image_shape": (2, 20, 30)})
        for name in "ab"
    )

    def quarters(self):
        return np.stack([coins(self.batch, 4), coins(self.batch, 16) // 4], axis=1)

    def paint(self, seats, images):
        images[seats] = 0
        lanes, agents = np.nonzero(seats)
        rows, columns = np.divmod(self.quarters()[seats], 2)
        images[lanes, agents, 1, 19 * rows, 29 * columns] = 255

    def play(self, actions):
        self.batch.rewards[:] = self.batch.acting & (actions[..., 0] == self.quarters())
        self.batch.terminated[:] = self.batch.acting


TOYS = {kind.__name__.lower(): f"tests.toys:{kind.__name__}" for kind in Toy.__subclasses__()}
TOYS |= CALIBRATION_GAMES
