"""One lane of a foreign environment: plays its episodes, and writes them into the batch."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from teamlens.core.arrays import Array
from teamlens.core.batch import NO_EPISODE, Batch
from teamlens.core.errors import TeamlensError
from teamlens.core.seating import Seating
from teamlens.core.spec import Spec
from teamlens.core.translation import Translator
from teamlens.envs.foreign.chance import OwnChance
from teamlens.envs.foreign.games import Game, Name
from teamlens.envs.foreign.maker import Maker
from teamlens.envs.foreign.reading import (
    bounds_warning,
    checked_reward,
    checked_state,
    enter_observation,
)
from teamlens.envs.foreign.shared import Shared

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
    stated_limits: Collection[int | None]
    """The environment's own and the user's. An ending at either is a timeout."""
    limit_was_chosen: bool
    repeats_when_reused: bool
    seeds_itself: bool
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
            self.game.close()
        if fresh or not self.game:
            with OwnChance(seed).in_place():
                self.game = self._plan.maker.make(self._plan.rendered)
                # Lanes of such an environment would otherwise all start alike.
                for _ in range(lane * self._plan.seeds_itself):
                    self.game.reset(seed)
        self._chance = OwnChance(seed) if self._plan.uses_global_chance or deal.is_test else None
        self._seating.clear()
        self._returns[:] = batch.observations[lane] = 0
        with self._own_chance():
            self.game.begin(seed)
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
        if game.hides_time_limit and batch.tick[lane] in plan.stated_limits and not game.playing:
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
        # Newcomers are seated last, since they may need the seat of one who has just left.
        newcomers = [each for each in playing if str(each) not in seating.seats and each in rewards]
        for agent, reward in rewards.items():
            if str(agent) in seating.seats or not self._plan.spec.open_seats:
                batch.rewards[lane, seating.seat_of(agent)] = checked_reward(agent, reward)
        for agent in left:
            seat = seating.seat_of(agent)
            (batch.truncated if agent in truncated else batch.terminated)[lane, seat] = True
            if agent in truncated:
                self._enter(game, agent, self._ended, seat, acts=False)
            seating.vacate(agent)
        for agent in newcomers:
            batch.rewards[lane, seating.seat_of(agent)] += checked_reward(agent, rewards[agent])
        self._returns += batch.rewards[lane]
        if truncated and batch.state.size and not self._deal.is_test:
            batch.final_state[lane] = batch.state[lane]
            with suppress(TeamlensError):  # with its agents gone, a game may have no state
                batch.final_state[lane] = self._state(game)

    def _show(self, game: Game) -> None:
        batch, lane, seat_of = self._batch, self.index, self._seating.seat_of
        alive, acting = batch.alive[lane], batch.acting[lane]
        alive[:] = acting[:] = False
        for agent in game.playing:
            alive[seat_of(agent)] = True
        for agent in game.acting:
            seat = seat_of(agent)
            acting[seat] = True
            self._enter(game, agent, batch, seat, acts=True)
        if batch.state.size and not self._deal.is_test:
            batch.state[lane] = self._state(game)

    def _enter(self, game: Game, agent: Name, into: Batch, seat: int, acts: bool) -> None:
        place = self.index, seat
        warning = enter_observation(self._translators[seat], game, agent, into, place, acts)
        if "bounds" not in self._warnings and (
            warning := warning
            or bounds_warning(agent, into.observations[place], *self._plan.bounds[seat])
        ):
            self._warnings["bounds"] = warning

    def _state(self, game: Game) -> Array:
        return checked_state(game, self._plan.spec.state_size)

    def _outcome(self, game: Game, timed_out: bool) -> str:
        spec = self._plan.spec
        for info in game.infos.values():
            if isinstance(info, Mapping) and str(info.get("outcome")) in spec.outcomes:
                return str(info["outcome"])
        if ENDED in spec.outcomes:
            return TIMEOUT if timed_out else ENDED
        means = {team: self._returns[seats].mean() for team, seats in spec.teams.items()}
        best = [team for team, mean in means.items() if mean == max(means.values())]
        # On time, only a game in which one side's gain is another's loss has a winner.
        if timed_out and not (
            len(best) == 1 and 0 in np.round([sum(means.values()), self._returns.sum()], 6)
        ):
            return TIMEOUT
        return win_of(best[0]) if len(best) == 1 else DRAW

    def _clear_results(self) -> None:
        batch, lane = self._batch, self.index
        batch.rewards[lane] = batch.terminated[lane] = batch.truncated[lane] = 0
        batch.finished[lane] = NO_EPISODE

    def _own_chance(self) -> AbstractContextManager[None]:
        return self._chance.in_place() if self._chance else nullcontext()
