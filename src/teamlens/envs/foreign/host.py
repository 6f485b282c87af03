"""What one worker does: it surveys an environment, or runs its share of the lanes."""

import io
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from teamlens.core.batch import Batch
from teamlens.core.errors import TeamlensError
from teamlens.core.spec import Spec
from teamlens.core.translation import Translator
from teamlens.core.workers.worker import Line
from teamlens.envs.foreign.faults import fault, moment
from teamlens.envs.foreign.games import Game
from teamlens.envs.foreign.lane import Deal, Lane, Plan
from teamlens.envs.foreign.maker import Maker
from teamlens.envs.foreign.shared import share
from teamlens.envs.foreign.survey import Survey, survey

_FILM_SIDE, _FILM_QUALITY = 480, 60


class Host:
    def __init__(self, line: Line | None) -> None:
        # Called as work goes on: with where it has got to, if the batch cannot tell.
        self._note: Callable[[str | None], None] = line.note if line else lambda where: None
        self._lanes: list[Lane] = []
        self._spare: list[Game] = []
        self._spare_token = ""

    def describe(self, error: Exception) -> str:
        return str(fault(error, "in a worker process (--workers 0 needs none)"))

    def survey(self, maker: Maker, is_exact: bool) -> Survey | None:
        """None if the name stands for a compiled environment, which needs no adapter."""
        self._note("while its code was loading")
        try:
            factory = maker.factory()
        except TeamlensError:
            raise
        except Exception as error:
            raise fault(error, "while its code was loading") from error
        compiled = sys.modules.get("teamlens.envs.compiled")
        if compiled and isinstance(factory, type) and issubclass(factory, compiled.CompiledEnv):
            return None
        return survey(maker, is_exact, self._note)

    def attach(self, plan: Plan, path: Path, lanes: int, own: Iterable[int]) -> None:
        spec, token = plan.spec, f"{plan.maker.token} {plan.rendered}"
        if token != self._spare_token:
            self.close()
        self._spec, self._spare_token = spec, token
        self._shared = shared = share(path, spec, lanes, create=False)
        self._warnings: dict[str, str] = {}
        translators = [Translator(spec, seat) for seat in range(len(spec.agents))]
        self._lanes = [Lane(plan, shared, index, translators, self._warnings) for index in own]
        for lane in self._lanes:
            lane.game = self._spare.pop() if self._spare else None

    def reset(self, deal: Deal) -> dict[str, str]:
        return self._for_each_lane(lambda lane: lane.reset(deal))

    def step(self) -> dict[str, str]:
        """Returns the warnings so far, by kind."""
        return self._for_each_lane(Lane.step)

    def render(self) -> tuple[bytes, float]:
        """The first lane as a WebP picture, and the pictures per second."""
        game = self._lanes[0].game
        assert game
        try:
            frame = None
            with suppress(NotImplementedError):
                frame = game.env.render()
            if not (isinstance(frame, np.ndarray) and frame.ndim in (2, 3)):
                raise TeamlensError("it must take render_mode='rgb_array' and then give a picture")
            picture = Image.fromarray(frame.astype(np.uint8)).convert("RGB")
        except Exception as error:
            raise fault(error, "in render()") from error
        factor = _FILM_SIDE / max(picture.size)
        size = (max(1, round(factor * picture.width)), max(1, round(factor * picture.height)))
        file = io.BytesIO()
        picture = picture.resize(size, Image.Resampling.BOX)
        picture.save(file, "WEBP", quality=_FILM_QUALITY, method=0)
        return file.getvalue(), getattr(game.env, "metadata", {}).get("render_fps") or 10

    def detach(self) -> None:
        """Instances are kept for the next job, since some take long to build."""
        self._spare += [lane.game for lane in self._lanes if lane.game]
        self._lanes = []
        del self._shared

    def close(self) -> None:
        games = [*self._spare, *(lane.game for lane in self._lanes if lane.game)]
        self._spare, self._lanes = [], []
        for game in games:
            game.close()

    def _for_each_lane(self, work: Callable[[Lane], None]) -> dict[str, str]:
        busy = self._shared.busy
        for lane in self._lanes:
            self._note(None)
            busy[lane.index] = True
            try:
                work(lane)
            except Exception as error:
                raise fault(
                    error, whereabouts(self._spec, self._shared.batch, lane.index)
                ) from error
            busy[lane.index] = False
        return self._warnings


def whereabouts(spec: Spec, batch: Batch, lane: int) -> str:
    acting = [name for name, acts in zip(spec.names, batch.acting[lane], strict=True) if acts]
    if batch.tick[lane] == 0 and not acting:
        return f"while starting episode {batch.episode[lane]}"
    return moment(int(batch.tick[lane]), acting, int(batch.episode[lane]))
