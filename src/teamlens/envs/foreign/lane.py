"""One lane of a foreign environment: plays its episodes, and writes them into the batch."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.batch import NO_EPISODE
from teamlens.core.errors import TeamlensError
from teamlens.core.seating import Seating
from teamlens.core.spec import Spec
from teamlens.core.translation import Translator
from teamlens.envs.foreign.chance import OwnChance
from teamlens.envs.foreign.games import Game, Name
from teamlens.envs.foreign.maker import Maker
from teamlens.envs.foreign.reading import checked_reward, enter_observation
from teamlens.envs.foreign.shared import Shared
from teamlens.envs.foreign.survey import close

TIMEOUT, ENDED, DRAW = "timeout", "ended", "draw"


def win_of(team: str) -> str:
    return f"{team} wins"


@dataclass(frozen=True)
class Plan:
    """How to run an environment."""

    maker: Maker
    spec: Spec
    bounds: Sequence[tuple[Array, Array]]
    """By seat."""
    stated_limit: int | None
    limit_was_chosen: bool
    repeats_when_reused: bool
    uses_global_chance: bool
    patience: float
    rendered: bool = False


class Deal(NamedTuple):
    """A lane plays its upcoming episode, then the one `stride` later, and so on up to `stop`."""

    seed: int
    is_test: bool
    stride: int
    stop: int


class Lane:
    def __init__(
        self,
        plan: Plan,
        shared: Shared,
        index: int,
        translators: Sequence[Translator],
        warnings: dict[str, str],
    ) -> None:
        self.game: Game | None = None
        self._plan, self._shared, self.index = plan, shared, index
        self._batch, self._ended = shared.batch, shared.batch.as_it_ended()
        self._translators, self._seating = translators, Seating(plan.spec)
        self._warnings, self._returns = warnings, np.zeros(len(translators))
        self._chance: OwnChance | None = None

    def reset(self, deal: Deal) -> None:
        self._deal = deal
        self._clear_results()
        self._begin(fresh=not self._plan.repeats_when_reused)

    def step(self) -> None:
        self._clear_results()
        if self._batch.episode[self.index] == NO_EPISODE:
            return
        with self._own_chance():
            goes_on = self._play()
        if not goes_on:
            self._batch.finished[self.index] = self._batch.episode[self.index]
            # Building an instance can cost as much as an episode, which only tests are worth.
            self._begin(fresh=self._deal.is_test and not self._plan.repeats_when_reused)

    def _begin(self, fresh: bool) -> None:
        batch, lane, deal = self._batch, self.index, self._deal
        episode = int(self._shared.upcoming[lane])
        batch.alive[lane] = batch.acting[lane] = False
        batch.episode[lane], batch.tick[lane] = episode if episode < deal.stop else NO_EPISODE, 0
        if episode >= deal.stop:
            return
        self._shared.upcoming[lane] += deal.stride
        entropy = np.random.SeedSequence([deal.seed, deal.is_test, episode])
        batch.key[lane], seed = entropy.generate_state(2, np.uint64)
        seed = int(seed) >> 33
        if fresh and self.game:
            close(self.game)
        if fresh or not self.game:
            with OwnChance(seed).in_place():
                self.game = self._plan.maker.make(self._plan.rendered)
        self._chance = OwnChance(seed) if self._plan.uses_global_chance else None
        self._seating.clear()
        self._returns[:] = batch.observations[lane] = 0
        with self._own_chance():
            self.game.reset(seed)
            if not self.game.playing:
                raise TeamlensError("no agent is in play after reset()")
            self._show(self.game)

    def _play(self) -> bool:
        """False if the episode has ended."""
        game, batch, lane, plan = self.game, self._batch, self.index, self._plan
        assert game
        seat_of, before = self._seating.seat_of, game.playing
        choices, _, amounts = (each[lane] for each in self._shared.decision)
        seats = {agent: seat_of(agent) for agent in game.acting}
        rewards, truncated = game.step(
            {a: self._translators[s].action(choices[s], amounts[s]) for a, s in seats.items()}
        )
        batch.tick[lane] += 1
        if game.hides_time_limit and batch.tick[lane] == plan.stated_limit and not game.playing:
            truncated = before
        playing = game.playing
        if playing and batch.tick[lane] >= plan.spec.time_limit:
            truncated, playing = [*truncated, *(each for each in playing if each in before)], []
            if not plan.limit_was_chosen:
                self._warnings["limit"] = (
                    f"An episode was stopped after {plan.spec.time_limit:,} steps. Set "
                    "spec.time_limit to choose its length."
                )
        left = [agent for agent in before if agent not in playing] if playing != before else []
        self._settle(game, rewards, left, truncated, playing)
        if playing:
            self._show(game)
        else:
            batch.outcome[lane] = plan.spec.outcomes.index(self._outcome(game, bool(truncated)))
        return bool(playing)

    def _settle(
        self,
        game: Game,
        rewards: Mapping[Name, Any],
        left: Sequence[Name],
        truncated: Sequence[Name],
        playing: Sequence[Name],
    ) -> None:
        batch, lane, seating = self._batch, self.index, self._seating
        for agent, reward in rewards.items():
            if str(agent) in seating.seats or agent in playing or not self._plan.spec.open_seats:
                batch.rewards[lane, seating.seat_of(agent)] = checked_reward(agent, reward)
        self._returns += batch.rewards[lane]
        for agent in left:
            seat = seating.seat_of(agent)
            (batch.truncated if agent in truncated else batch.terminated)[lane, seat] = True
            if agent in truncated:
                translator = self._translators[seat]
                enter_observation(translator, game, agent, self._ended, (lane, seat), acts=False)
            seating.vacate(agent)
        if truncated:
            self._enter_state(game, batch.final_state)

    def _show(self, game: Game) -> None:
        batch, lane, seat_of = self._batch, self.index, self._seating.seat_of
        alive, acting = batch.alive[lane], batch.acting[lane]
        alive[:] = acting[:] = False
        for agent in game.playing:
            alive[seat_of(agent)] = True
        for agent in game.acting:
            seat = seat_of(agent)
            acting[seat] = True
            enter_observation(self._translators[seat], game, agent, batch, (lane, seat), acts=True)
            if "bounds" not in self._warnings:
                self._check_bounds(agent, seat)
        self._enter_state(game, batch.state)

    def _check_bounds(self, agent: Name, seat: int) -> None:
        low, high = self._plan.bounds[seat]
        seen = self._batch.observations[self.index, seat, : len(low)]
        outside = (seen < low) | (seen > high)
        if outside.any():
            at = outside.argmax()
            self._warnings["bounds"] = (
                f"{agent} observed {seen[at]:g} where its space allows {low[at]:g} to "
                f"{high[at]:g}. Such values are used as they are."
            )

    def _enter_state(self, game: Game, states: Array) -> None:
        if states.size and not self._deal.is_test:
            state = np.ravel(game.env.state())
            if state.size != states.shape[1] or not np.isfinite(state).all():
                raise TeamlensError(
                    "state() has a wrong size, or holds NaN or infinity. spec.state=false does "
                    "without it"
                )
            states[self.index] = state

    def _outcome(self, game: Game, timed_out: bool) -> str:
        spec = self._plan.spec
        for info in game.infos.values():
            if isinstance(info, Mapping) and str(info.get("outcome")) in spec.outcomes:
                return str(info["outcome"])
        if timed_out or DRAW not in spec.outcomes or ENDED in spec.outcomes:
            return TIMEOUT if timed_out else ENDED
        means = {team: self._returns[seats].mean() for team, seats in spec.teams.items()}
        best = [team for team, mean in means.items() if mean == max(means.values())]
        return win_of(best[0]) if len(best) == 1 else DRAW

    def _clear_results(self) -> None:
        batch, lane = self._batch, self.index
        batch.rewards[lane] = batch.terminated[lane] = batch.truncated[lane] = 0
        batch.finished[lane] = NO_EPISODE

    def _own_chance(self) -> AbstractContextManager[None]:
        return self._chance.in_place() if self._chance else nullcontext()
