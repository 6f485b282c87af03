"""Places the sprites for each step of a game."""

import math
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from teamlens.core.drawing import Artwork, Stamp
from teamlens.envs.kaz.art import sprites
from teamlens.envs.kaz.art.field import draw_field
from teamlens.envs.kaz.world import ARROW_SIZE, KILLS, SWORD_SIZE, ZOMBIE_HEIGHT, ZOMBIE_WIDTH

if TYPE_CHECKING:
    from teamlens.envs.kaz.env import Kaz

_ARCHER_COLOURS = ("#f5a623", "#e8603c", "#e9d24a")
_KNIGHT_COLOURS = ("#4aaef0", "#b48cf2", "#5fd3d0")
_BURST_STEPS = 7
_STAIN_STEPS = 120


class _Kill(NamedTuple):
    step: int
    x: float
    y: float
    colour: str


class KazArtist:
    def __init__(self, env: "Kaz", lane: int) -> None:
        self._env, self._lane = env, lane
        archers, knights = cycle(_ARCHER_COLOURS), cycle(_KNIGHT_COLOURS)
        self._roles = [agent.role for agent in env.spec.agents]
        self._colours = [next(archers if role == "archer" else knights) for role in self._roles]
        self.artwork = Artwork(
            backdrop=draw_field(),
            sprites=self._draw_sprites(),
            steps_per_second=25,
            agent_colours=dict(zip(env.spec.names, self._colours, strict=True)),
        )
        self._step = -1
        self._zombies = env.worlds.zombies[lane, :0]
        self._kills: list[_Kill] = []

    def stamps(self) -> list[Stamp]:
        worlds, lane = self._env.worlds, self._lane
        zombies = worlds.zombies[lane, : worlds.status[lane]["zombies"]].copy()
        arrows = worlds.arrows[lane, : worlds.status[lane]["arrows"]]
        self._step += 1
        self._note_kills(zombies)
        self._zombies = zombies
        ages = [(kill, self._step - kill.step) for kill in self._kills]
        return [
            *(
                Stamp(
                    "stain",
                    kill.x,
                    kill.y,
                    77 * kill.step % 360,
                    math.ceil(4 - 4 * age / _STAIN_STEPS) / 5,
                )
                for kill, age in ages
            ),
            *(stamp for index in range(len(self._roles)) for stamp in self._player(index)),
            *(
                Stamp("zombie", *_zombie_centre(z), 180 + 9 * math.sin(z["age"] * 0.7))
                for z in zombies
            ),
            *(self._arrow(arrow) for arrow in arrows),
            *(
                Stamp(f"burst {kill.colour} {age}", kill.x, kill.y, 0, 1 - age / (_BURST_STEPS + 1))
                for kill, age in ages
                if age < _BURST_STEPS
            ),
        ]

    def _draw_sprites(self) -> dict[str, Any]:
        drawn = {"zombie": sprites.draw_zombie(), "stain": sprites.draw_stain()}
        for colour, role in dict(zip(self._colours, self._roles, strict=True)).items():
            is_archer = role == "archer"
            drawn[f"body {colour}"] = (sprites.draw_archer if is_archer else sprites.draw_knight)(
                colour
            )
            drawn[f"weapon {colour}"] = (sprites.draw_arrow if is_archer else sprites.draw_sword)(
                colour
            )
            drawn[f"grave {colour}"] = sprites.draw_grave(colour)
            for age in range(_BURST_STEPS):
                drawn[f"burst {colour} {age}"] = sprites.draw_burst(colour, age / _BURST_STEPS)
        return drawn

    def _note_kills(self, zombies: Any) -> None:
        """No two zombies are the same age, so those who are gone show by theirs."""
        gone = self._zombies[~np.isin(self._zombies["age"] + 1, zombies["age"])]
        killers = np.flatnonzero(self._env.batch.events[self._lane, :, KILLS])
        # When several players kill in one step, their colours may be swapped among the bursts.
        for zombie, killer in zip(gone, cycle(killers)):
            self._kills.append(_Kill(self._step, *_zombie_centre(zombie), self._colours[killer]))
        self._kills = [kill for kill in self._kills if self._step - kill.step < _STAIN_STEPS]

    def _player(self, index: int) -> list[Stamp]:
        player, colour = self._env.worlds.players[self._lane, index], self._colours[index]
        x, y = _centre(player["x"], player["y"], player["size"])
        if not player["alive"]:
            return [Stamp(f"grave {colour}", x, y)]
        body = Stamp(f"body {colour}", x, y, _angle(player["heading_x"], player["heading_y"]))
        if not player["swing"]:
            return [body]
        sword_x, sword_y = _centre(player["sword_x"], player["sword_y"], SWORD_SIZE)
        return [body, Stamp(f"weapon {colour}", sword_x, sword_y, _angle(sword_x - x, sword_y - y))]

    def _arrow(self, arrow: Any) -> Stamp:
        sprite = f"weapon {self._colours[arrow['archer']]}"
        angle = _angle(arrow["heading_x"], arrow["heading_y"])
        return Stamp(sprite, *_centre(arrow["x"], arrow["y"], ARROW_SIZE), angle)


def _centre(x: int, y: int, size: int) -> tuple[int, int]:
    return int(x + size // 2), int(y + size // 2)


def _zombie_centre(zombie: Any) -> tuple[int, int]:
    return int(zombie["x"]) + ZOMBIE_WIDTH // 2, int(zombie["y"]) + ZOMBIE_HEIGHT // 2


def _angle(x: float, y: float) -> float:
    return math.degrees(math.atan2(x, -y))
