"""A compiled environment: keepers run along a goal line, and one of them must catch each ball."""

import numpy as np
from pydantic import Field

from teamlens import kit


class KeepersSettings(kit.Settings):
    keepers: int = Field(2, ge=1, le=50, description="Agents on the line.")
    width: int = Field(12, ge=2, le=1000, description="Places on the line.")


class Keepers(kit.CompiledEnv):
    """A ball lands every four steps, too soon for one keeper to cover the whole line."""

    settings_type = KeepersSettings

    def __init__(self, settings, lanes):
        super().__init__(settings, lanes)
        self.places = np.zeros((lanes, settings.keepers), np.int64)

    @classmethod
    def declare(cls, settings):
        move = kit.Head(name="move", choices=("left", "stay", "right"))
        alike = {"team": "keepers", "observation_shape": (2,), "heads": (move,), "noop": (1,)}
        names = [f"keeper_{index}" for index in range(settings.keepers)]
        agents = [kit.Agent(name=name, role=name, **alike) for name in names]
        return kit.Spec(agents=agents, time_limit=40, events=("catch",))

    def world_arrays(self):
        return {"places": self.places}

    def start(self, lanes):
        self.places[lanes] = self.settings.width // 2

    def play(self, actions):
        play(self.places, actions, self.settings.width, self.batch)

    def observe(self, seats, observations):
        observe(self.places, seats, self.settings.width, self.batch, observations)


@kit.inlined
def ball(batch, lane, width):
    """Randomness is a function of the episode's key, so it needs no state."""
    return int(width * kit.uniform(kit.world_key(batch.key[lane]), batch.tick[lane] // 4))


@kit.kernel
def play(places, actions, width, batch):
    for lane in range(len(places)):
        is_landing = batch.tick[lane] % 4 == 3
        for keeper in range(places.shape[1]):
            if batch.acting[lane, keeper]:
                place = min(max(places[lane, keeper] + actions[lane, keeper, 0] - 1, 0), width - 1)
                places[lane, keeper] = place
                if is_landing and place == ball(batch, lane, width):
                    batch.rewards[lane, keeper] = batch.events[lane, keeper, 0] = 1
                    is_landing = False


@kit.kernel
def observe(places, seats, width, batch, observations):
    for lane, keeper in np.ndindex(seats.shape):
        if seats[lane, keeper]:
            observations[lane, keeper, 0] = places[lane, keeper]
            observations[lane, keeper, 1] = ball(batch, lane, width) - places[lane, keeper]
